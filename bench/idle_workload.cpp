// What a started scheduler costs while n triggers wait and none is due.

#include <sys/resource.h>

#include <fstream>
#include <iostream>
#include <thread>

#include "load.hpp"

namespace tickwork::bench {
namespace {

/// How often the process's other threads have gone to sleep, and so been woken.
long sleeps_of_other_threads() {
  rusage process{};
  rusage thread{};
  getrusage(RUSAGE_SELF, &process);
  getrusage(RUSAGE_THREAD, &thread);
  return process.ru_nvcsw - thread.ru_nvcsw;
}

/// To files and pipes.
std::uint64_t bytes_written() {
  std::ifstream counts{"/proc/self/io"};
  std::string name;
  std::uint64_t count = 0;
  while (counts >> name >> count && name != "wchar:") continue;
  require(name == "wchar:", "this kernel does not count what a process writes");
  return count;
}

/// It runs a job first, so that it has all its kinds of thread.
JobData watch_idle_scheduler(std::shared_ptr<JobStore> store, std::chrono::seconds span) {
  Countdown first{1};
  Scheduler scheduler{std::move(store), silent_options()};
  scheduler.register_job("0", [&](JobExecutionContext&) { first.count(); });
  scheduler.add_listener(std::make_shared<JobListener>());
  scheduler.start();
  scheduler.schedule_job({.key = "first", .type = "0"}, SimpleTrigger::after(0s));
  first.wait();
  std::this_thread::sleep_for(1s);

  const std::uint64_t written = bytes_written();
  const long sleeps = sleeps_of_other_threads();
  const double cpu = cpu_seconds();
  std::this_thread::sleep_for(span);
  const auto seconds = static_cast<double>(span.count());
  return {{"value", static_cast<double>(sleeps_of_other_threads() - sleeps) / seconds},
          {"unit", "wakes/s"},
          {"cpu_us_per_s", (cpu_seconds() - cpu) * 1e6 / seconds},
          {"bytes_written", bytes_written() - written},
          {"resident_kb", resident_bytes() >> 10U}};
}

}  // namespace

JobData run_idle_workload(const Request& request) {
  Load load{request};
  load.fill();
  const std::size_t seconds = request.number("seconds", 10);
  if (request.subject == "ram") return watch_idle_scheduler(load.scheduler().store(), std::chrono::seconds{seconds});
  return parse_json(output_of({own_program(), "stay-idle", load.store().url, std::to_string(seconds)})).as<JobData>();
}

void stay_idle(const std::string& url, std::chrono::seconds span) {
  std::cout << to_json(watch_idle_scheduler(open_store(url), span)) << '\n';
}

}  // namespace tickwork::bench
