#pragma once

/// Turning due work into claims.

#include <set>

#include "rules/slots.hpp"
#include "rules/workspace.hpp"

namespace tickwork::detail {

/// All that a node needs to run one attempt.
struct Claim {
  Ref<const FiringRecord> firing;
  JobData data;
  std::optional<AnyDuration> timeout;
  IfRunning if_running;
  bool saves_data;
  /// Whether other work may be waiting for its end.
  bool is_awaited;
};

using RecordIds = std::set<std::pair<RecordKind, RecordKey>>;

struct ClaimRequest {
  const RecordKey& node;
  std::span<const RecordKey> types;
  /// How many claims the node can take, and how many of them would start at once.
  std::size_t room;
  std::size_t free_threads;
  /// How much to look at beyond `room`, since work that is blocked needs no thread.
  std::size_t look_ahead;
  /// Records that this node has found it cannot use.
  const RecordIds& set_aside;
};

struct ClaimResult {
  std::vector<Claim> claims;
  /// When to ask again. None if nothing is to come, or if what is due waits for room.
  std::optional<TimePoint> next;
  /// Whether something that is due was left for want of room.
  bool out_of_room = false;
  /// How many were parked or skipped.
  std::size_t passed_over = 0;
  /// Records that cannot be used here, and why.
  std::vector<std::pair<RecordId, std::string>> unusable;
};

ClaimResult claim_due_work(Workspace& workspace, const ClaimRequest& request);

/// Makes the firing that is owed for `taken`.
FiringRecord& add_firing(Workspace& workspace, const JobRecord& job, TriggerRecord& trigger, const TakenSlots& taken,
                         std::optional<TimePoint> previous);

/// Those of all nodes, in the order of their fire ids.
std::vector<const FiringRecord*> claimed_firings(Workspace& workspace);
/// Asks the node that has claimed it to set the run's stop token.
void request_stop(Workspace& workspace, const FiringRecord& firing);

}  // namespace tickwork::detail
