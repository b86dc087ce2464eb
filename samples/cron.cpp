// Cron triggers: three dialects, previews across a change of the clocks, a bad expression, and a run.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono;
using tickwork::CronTrigger;

int main() {
  // Berlin's clocks skip from 02:00 to 03:00 on 28 March 2027.
  const sys_days from = 2027y / March / 27;
  for (const char* expression : {"0 30 2 * * ?", "0 0 9 * * MON-FRI", "0 0 1 * *"}) {
    const CronTrigger trigger{expression, "Europe/Berlin"};
    std::cout << expression << ": " << trigger.describe() << '\n';
    for (const auto time : trigger.next_times(from, 3)) std::cout << "  " << tickwork::format_time(time) << '\n';
  }

  try {
    const CronTrigger mistaken{"0 0 25 * * ?"};
  } catch (const tickwork::InvalidArgument& error) {
    std::cout << error.what() << '\n';
  }

  tickwork::Scheduler scheduler{tickwork::open_store("ram:")};
  scheduler.register_job("tick", [](tickwork::JobExecutionContext& context) {
    std::cout << "tick\n";
    context.scheduler().shutdown();
  });
  scheduler.schedule_job({.key = "each-second", .type = "tick"}, CronTrigger{"* * * * * ?"}.times(1));
  scheduler.run();
}
