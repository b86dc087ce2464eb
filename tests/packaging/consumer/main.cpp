#include <iostream>
#include <tickwork/tickwork.hpp>

struct Report : tickwork::Job {
  void execute(tickwork::JobExecutionContext& context) override {
    std::cout << "report for " << context.data().get<std::string>("region") << '\n';
  }
};

int main() {
  tickwork::Scheduler scheduler{tickwork::open_store("sqlite:jobs.db"), {.threads = 4}};
  scheduler.register_job<Report>("report");
  scheduler.add_listener(std::make_shared<tickwork::AuditListener>("audit.jsonl"));
  scheduler.declare({.key = "nightly", .type = "report", .data = {{"region", "eu"}}},
                    tickwork::CronTrigger{"0 30 2 * * ?", "Europe/Berlin"});
  scheduler.run();  // until SIGINT or SIGTERM; start() returns at once and installs no handler
}
