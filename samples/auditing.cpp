// An audit trail of everything in audit.jsonl, and a listener of your own for one group of jobs.

#include <fstream>
#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

struct Pager : tickwork::JobListener {
  void job_was_executed(const tickwork::JobRun& run) override {
    if (run.outcome != tickwork::Outcome::succeeded) std::cout << "page: " << run.job << ": " << run.error << '\n';
  }
};

int main() {
  tickwork::Scheduler scheduler{tickwork::open_store("ram:")};
  scheduler.add_listener(std::make_shared<tickwork::AuditListener>("audit.jsonl"));
  scheduler.add_listener(std::make_shared<Pager>(), tickwork::Matcher::group("billing"));

  scheduler.register_job("charge", [](tickwork::JobExecutionContext& context) {
    context.scheduler().shutdown();
    throw tickwork::DoNotRetry{"the card has expired"};
  });
  // The card number stays out of the trail, like all job data.
  scheduler.schedule_job({.key = {"order-7", "billing"}, .type = "charge", .data = {{"card", "4111 1111 1111 1111"}}},
                         tickwork::SimpleTrigger::after(0s));
  scheduler.run();

  std::cout << std::ifstream{"audit.jsonl"}.rdbuf();
}
