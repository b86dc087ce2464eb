// Retries with backoff, and follow-ups that run when a firing has ended for good.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono;
using tickwork::FollowUp;
using tickwork::JobExecutionContext;

void upload(JobExecutionContext& context) {
  std::cout << tickwork::format_time(context.fire_time()) << ' ' << context.job_key() << ", attempt "
            << context.attempt() << '\n';
  if (context.attempt() <= context.data().get<int>("outages")) throw std::runtime_error{"the server is down"};
  context.set_result("receipt 42");
}

void notify(JobExecutionContext& context) {
  const auto previous = context.data().get<tickwork::JobData>("previous");
  std::cout << "  " << context.job_key() << ": " << previous.get<std::string>(context.data().get<std::string>("quote"))
            << '\n';
}

int main() {
  const auto clock = std::make_shared<tickwork::ManualClock>(sys_days{2027y / March / 1});
  tickwork::Scheduler scheduler{tickwork::open_store("ram:"), {.clock = clock}};
  scheduler.register_job("upload", upload);
  scheduler.register_job("notify", notify);
  scheduler.add_job({.key = "confirm", .type = "notify", .data = {{"quote", "result"}}});
  scheduler.add_job({.key = "alert", .type = "notify", .data = {{"quote", "error"}}});
  scheduler.start();

  for (const auto& [name, outages] : {std::pair{"orders", 2}, {"stock", 9}}) {
    scheduler.schedule_job({.key = name,
                            .type = "upload",
                            .data = {{"outages", outages}},
                            .retry = tickwork::RetryPolicy{.attempts = 3, .delay = 10s, .jitter = 0},
                            .follow_ups = {{"confirm", FollowUp::On::success}, {"alert", FollowUp::On::failure}}},
                           tickwork::SimpleTrigger::after(0s));
    clock->advance(1h);
  }

  // Scheduler::retry(fire_id) would run one of these again.
  for (const auto& failed : scheduler.get_failed_firings().items) {
    std::cout << "kept as failed: " << failed.last_run.job << '\n';
  }
}
