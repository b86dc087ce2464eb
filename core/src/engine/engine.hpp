#pragma once

#include <map>
#include <set>
#include <tickwork/quartz_scheduler_thread.hpp>
#include <tickwork/scheduler.hpp>

#include "engine/audience.hpp"
#include "engine/clock_guard.hpp"
#include "engine/committer.hpp"
#include "engine/job_types.hpp"
#include "engine/waker.hpp"

namespace tickwork::detail {

/// The parts behind one Scheduler. Each is thread-safe by itself.
struct Engine {
  /// `fixed_origin`, unless zero, stands in for a random one, so that a simulation can be replayed.
  Engine(Scheduler& owner, std::shared_ptr<JobStore> job_store, SchedulerOptions settings,
         std::uint64_t fixed_origin = 0);

  /// Commits what `body` does, tells the listeners on this thread, and gives what `body` returned.
  template <class Body>
  auto write(const Body& body, Guess guess = Guess::time) {
    using Result = std::invoke_result_t<Body, Workspace&>;
    if constexpr (std::is_void_v<Result>) {
      Committer::Write change{std::ref(body), !audience.empty(), false, guess};
      committer.write(change);
      for (const Event& event : change.events) audience.tell(event);
    } else {
      Result result{};
      write([&](Workspace& workspace) { result = body(workspace); }, guess);
      return result;
    }
  }

  /// Tells the listeners that the scheduler starts, and what its operator should know.
  void announce_start();

  Scheduler& scheduler;
  const std::shared_ptr<JobStore> store;
  const SchedulerOptions options;
  Clock& clock = *options.clock;
  /// Tells this scheduler's hints from others'.
  const std::uint64_t origin;
  const RecordKey node_id;

  ClockGuard clock_guard{options};
  Waker waker;
  Committer committer{*store, options, clock_guard, waker, origin};
  Audience audience{options.logger, clock_guard};
  JobTypes job_types;

  std::mutex declared_mutex;
  /// The jobs that this object has declared, each with its triggers.
  std::map<RecordKey, std::set<RecordKey>> declared;

  std::mutex metrics_mutex;
  Metrics metrics;
  /// Set while the scheduler thread cannot reach the store.
  std::optional<std::string> outage;

  QuartzSchedulerThread thread{*this};
};

}  // namespace tickwork::detail
