#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "engine/job_types.hpp"
#include "prefetch.hpp"
#include "rules/claiming.hpp"
#include "rules/ending.hpp"

namespace tickwork::detail {

struct Engine;

enum class StopReason : std::uint8_t { none, cancelled, timed_out, shutdown, claim_lost };

/// One attempt on this node, from its claim until its ending is stored.
struct Execution : Pooled {
  Execution(Claim claimed, const JobBody& job_body, SteadyTime now)
      : claim{std::move(claimed)}, body{job_body}, since{now} {}

  /// Tells the listeners, runs the job, and fills in `ending`.
  void run(Engine& engine);
  /// It goes from core to core, and would stall each on its first write.
  void prefetch() const { prefetch_to_write(this, sizeof(Execution) + cache_line - 1); }

  Claim claim;
  const JobBody& body;
  Ending ending;
  /// Made by the thread that runs it, and dropped there.
  std::stop_source stop{std::nostopstate};
  std::atomic<StopReason> stop_reason = StopReason::none;

  // Under the pool's lock.
  /// When it was queued; then when it started, if it has a time-out; then when it was asked to stop.
  SteadyTime since;
  bool reported_as_ignoring_stop = false;
};

using Executions = std::vector<std::unique_ptr<Execution>>;

}  // namespace tickwork::detail
