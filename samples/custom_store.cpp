// A scheduler on a store of your own: see map_store.hpp. Every firing rule comes with the scheduler.

#include <iostream>
#include <tickwork/tickwork.hpp>

#include "map_store.hpp"

using namespace std::chrono;

int main() {
  const auto clock = std::make_shared<tickwork::ManualClock>(sys_days{2027y / March / 1});
  tickwork::Scheduler scheduler{std::make_shared<sample::MapStore>(), {.clock = clock}};
  scheduler.register_job("sync", [](tickwork::JobExecutionContext& /*context*/) {});
  scheduler.schedule_job({.key = "inventory", .type = "sync"}, tickwork::SimpleTrigger::every(15min).times(3));
  scheduler.start();
  clock->advance(1h);

  for (const tickwork::JobRun& run : scheduler.history({.oldest_first = true})) {
    std::cout << tickwork::format_time(run.start_time) << ' ' << run.job << ' ' << to_string(run.outcome) << '\n';
  }
}
