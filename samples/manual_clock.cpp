// Testing your schedules: a year passes in a moment, with no sleeping.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono;

// The code under test.
void declare_schedules(tickwork::Scheduler& scheduler) {
  scheduler.declare({.key = "backup", .type = "backup"}, tickwork::CronTrigger{"30 2 * * *", "America/New_York"});
}

int main() {
  const auto clock = std::make_shared<tickwork::ManualClock>(sys_days{2027y / January / 1});
  tickwork::Scheduler scheduler{tickwork::open_store("ram:"), {.clock = clock}};

  std::vector<std::uint64_t> runs;
  scheduler.register_job("backup", [&](tickwork::JobExecutionContext& context) {
    clock->sleep_for(20min);  // stands for the work
    runs.push_back(context.slot_count());
  });
  declare_schedules(scheduler);
  scheduler.start();

  // advance() returns when all that was due has run.
  clock->advance(days{365});
  std::cout << "backups in a year, with both changes of the clocks: " << runs.size() << '\n';

  runs.clear();
  clock->suspend(days{3});
  clock->advance(1h);
  std::cout << "after three days asleep: " << runs.size() << " backup, for " << runs.at(0) << " slots\n";

  scheduler.pause_job("backup");
  std::cout << "why not now: " << to_string(scheduler.explain("backup").reason) << '\n';
}
