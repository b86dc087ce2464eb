#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <tickwork/clock.hpp>
#include <tickwork/time.hpp>

namespace spdlog {
class logger;
}

namespace tickwork {

struct SchedulerOptions {
  /// Marks what this scheduler declares, so that prune() leaves other programs' declarations alone. Nodes that run
  /// the same program use the same name.
  std::string name = "tickwork";
  /// How many jobs run at once.
  std::size_t threads = 10;
  /// Null is the system clock. See ManualClock.
  std::shared_ptr<Clock> clock{};
  /// Runs the jobs, `threads` at a time, in place of a pool of the scheduler's own.
  Executor executor{};
  /// Gets every Problem, and failed runs where no JobListener hears of them. Null writes to standard error.
  std::shared_ptr<spdlog::logger> logger{};

  /// A slot that is later than this is missed: see MisfirePolicy.
  AnyDuration misfire_threshold = std::chrono::seconds{60};
  /// How many runs the history keeps, and how many failed firings are kept apart from it. The oldest go first.
  /// A scheduler that is left at a default keeps more, if the last one to start with another limit asked for more.
  std::size_t history_limit = 100'000;
  std::size_t failure_limit = 10'000;

  /// How soon a change by another process is noticed at the latest. Due work never waits for it.
  AnyDuration poll_interval = std::chrono::milliseconds{900};
  /// On PostgreSQL and Redis: how often a node shows that it lives, and how long its silence lasts before its firings
  /// run elsewhere. The lease must be at least three heartbeats. On every store, it is also how long a shutdown keeps
  /// trying to store outcomes during an outage.
  AnyDuration heartbeat = std::chrono::seconds{5};
  AnyDuration lease = std::chrono::seconds{30};

  /// Claims, anchors and prunes nothing while the clock reads before 2020, as after a boot with no battery.
  bool distrust_early_clock = true;
  /// Likewise for 2 minutes after the clock steps more than 3 hours ahead.
  bool distrust_clock_jumps = true;
};

}  // namespace tickwork
