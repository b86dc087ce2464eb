#pragma once

#include <map>
#include <set>

#include "engine/job_types.hpp"
#include "rules/workspace.hpp"

namespace tickwork::detail {

struct Engine;

/// What a node does once a poll, beside its own firings: clear up after dead nodes, empty the inbox, and notice work
/// that no one is taking.
class Housekeeper {
 public:
  explicit Housekeeper(Engine& engine) : engine_{engine} {}

  /// Returns whether it left work for another round at once.
  bool tidy(Workspace& workspace, const JobTypes::Snapshot& types, bool pool_is_full);
  /// Reports that do not depend on the commit.
  Events take_reports() { return std::exchange(reports_, {}); }
  /// After a failure to reach the store, which may have silenced the other nodes too.
  void forget_heartbeats() { heartbeats_.clear(); }
  /// Whether there are other nodes whose leases it is timing.
  bool is_timing_leases() const { return !heartbeats_.empty(); }

 private:
  /// Leases are timed on this node's own steady clock, so no step of any wall clock can end one.
  struct Heartbeat {
    std::uint64_t sequence;
    SteadyTime first_seen;
  };

  /// Returns the nodes that live.
  std::vector<const NodeRecord*> clear_up_dead_nodes(Workspace& workspace);
  void check_backlog(Workspace& workspace, const JobTypes::Snapshot& types, bool pool_is_full,
                     const std::vector<const NodeRecord*>& nodes);

  Engine& engine_;
  std::map<RecordKey, Heartbeat> heartbeats_;
  SteadyTime last_round_;
  std::set<std::string> unknown_types_;
  bool overloaded_ = false;
  Events reports_;
};

}  // namespace tickwork::detail
