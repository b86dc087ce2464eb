// A shop cancels unpaid orders after a time-out, and prints a report every second. Its process is killed in the middle
// of a job and started again. Nothing is lost, and the audit trail shows all of it.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <syncstream>
#include <thread>
#include <tickwork/audit_listener.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/json.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

using namespace std::chrono_literals;
using tickwork::JobExecutionContext;

/// Whole lines, at once, from any thread.
std::osyncstream say() { return std::osyncstream{std::cout}; }

struct CancelOrder : tickwork::Job {
  void execute(JobExecutionContext& context) override {
    if (context.data().get_or("fatal", false) && context.attempt() == 1) {
      say() << "   " << context.job_key() << " timed out: cancelling it... kill -9\n";
      ::kill(::getpid(), SIGKILL);
    }
    say() << "   " << context.job_key() << " timed out: cancelled (attempt " << context.attempt() << ")\n";
  }
};

struct Report : tickwork::Job {
  void execute(JobExecutionContext& context) override {
    const auto slots = context.slot_count();
    say() << "   sales report" << (slots > 1 ? ", once for " + std::to_string(slots) + " missed slots" : "") << '\n';
  }
};

/// What the shop does at every start.
void open_shop(tickwork::Scheduler& scheduler) {
  scheduler.register_job<CancelOrder>("cancel-order");
  scheduler.register_job<Report>("report");
  scheduler.add_listener(std::make_shared<tickwork::AuditListener>("audit.jsonl"));
  scheduler.declare({.key = "sales", .type = "report"}, tickwork::CronTrigger{"* * * * * ?", "UTC"});
}

void first_life() {
  tickwork::Scheduler scheduler{tickwork::open_store("sqlite:shop.db"), {.threads = 1}};
  open_shop(scheduler);
  const auto take_order = [&](const char* order, std::chrono::milliseconds time_out, tickwork::JobData data = {}) {
    scheduler.schedule_job({.key = order, .type = "cancel-order", .data = std::move(data)},
                           tickwork::SimpleTrigger::after(time_out));
    say() << "   " << order << " must be paid within " << tickwork::format_duration(time_out) << '\n';
  };
  take_order("order-1", 500ms);
  take_order("order-2", 1s);
  take_order("order-3", 1500ms, {{"fatal", true}});
  take_order("order-4", 3s);
  scheduler.delete_job("order-2");
  say() << "   order-2 is paid, so its time-out is deleted\n";
  scheduler.run();
}

void second_life() {
  tickwork::Scheduler scheduler{tickwork::open_store("sqlite:shop.db"), {.threads = 1}};
  open_shop(scheduler);
  scheduler.start();
  do {
    std::this_thread::sleep_for(1s);
  } while (scheduler.status().jobs > 1);  // until only the report is left
}

void print_trail() {
  std::ifstream trail{"audit.jsonl"};
  std::string last_run;
  for (std::string line; std::getline(trail, line);) {
    const auto members = tickwork::parse_json(line).as<tickwork::JobData>();
    const auto text = [&](const char* name) { return members.get_or<std::string>(name, ""); };
    if (text("event") == "run_ended") last_run = line;
    std::cout << "   " << text("time").substr(11, 8) << "  " << std::left << std::setw(24) << text("event")
              << std::setw(9) << text("job") << text("outcome") << text("kind") << '\n';
  }
  std::cout << "   Each is a line of JSON, such as:\n" << last_run << '\n';
}

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "tickwork-demo-XXXXXX";
  if (!::mkdtemp(folder.data())) throw std::runtime_error{"cannot make " + folder};
  std::filesystem::current_path(folder);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // a killed process flushes nothing

  say() << "1. The shop starts, with its schedule in SQLite.\n";
  const pid_t shop = ::fork();
  if (shop == 0) {
    first_life();
    return 0;
  }
  int status = 0;
  if (shop < 0 || ::waitpid(shop, &status, 0) < 0 || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL) return 1;

  say() << "2. It is down for 3 seconds. Reports and a time-out fall due.\n";
  std::this_thread::sleep_for(3s);

  say() << "3. It starts again, and catches up.\n";
  second_life();

  say() << "4. The audit trail (UTC):\n";
  print_trail();
  std::filesystem::remove_all(folder);
}
