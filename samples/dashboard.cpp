// Two lines serve the dashboard. Open the link that this prints; Ctrl-C stops it.

#include <iostream>
#include <thread>
#include <tickwork/dashboard.hpp>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

int main() {
  tickwork::Scheduler scheduler{tickwork::open_store("ram:")};
  scheduler.register_job("work", [](tickwork::JobExecutionContext&) { std::this_thread::sleep_for(800ms); });
  scheduler.register_job("flaky", [](tickwork::JobExecutionContext&) { throw std::runtime_error{"no answer"}; });
  scheduler.declare({.key = "poll-orders", .type = "work"}, tickwork::SimpleTrigger::every(3s));
  scheduler.declare({.key = "fetch-rates", .type = "flaky"}, tickwork::SimpleTrigger::every(1min));
  scheduler.declare({.key = "report", .type = "work"}, tickwork::CronTrigger{"30 2 * * *", "Europe/Berlin"});

  const tickwork::Dashboard dashboard{scheduler, {.port = 0, .writable = true}};  // 0 is any free port
  std::cout << dashboard.link() << std::endl;

  scheduler.run();
}
