#pragma once

/// What follows when an attempt ends: history, saved data, a retry or follow-ups, and the trigger's next step.

#include "rules/workspace.hpp"

namespace tickwork::detail {

enum class Unschedule : std::uint8_t { nothing, trigger, all_triggers };

/// What a node has to say of an attempt that it claimed.
struct Ending {
  /// None if it never started.
  std::optional<Outcome> outcome;
  Unschedule unschedule = Unschedule::nothing;
  bool do_not_retry = false;
  TimePoint start_time;
  TimePoint end_time;
  /// Those of "error" and "result" that it has.
  JobData details{};
  JobData saved{};
  std::optional<Duration> retry_after{};
};

/// Notes what ending this claim will read.
void expect_ending(Workspace& workspace, const FiringRecord& claim);
/// `claim` is the firing as it was claimed. If the claim has been taken since, nothing changes but a report.
void end_attempt(Workspace& workspace, const FiringRecord& claim, const Ending& ending);

/// Removes a node, and ends each of its claims as interrupted. Returns how many it had.
std::size_t remove_node(Workspace& workspace, const RecordKey& node);

/// Makes a failed firing owed again.
void retry_failure(Workspace& workspace, const RecordKey& fire_id);

}  // namespace tickwork::detail
