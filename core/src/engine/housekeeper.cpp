#include "engine/housekeeper.hpp"

#include <fmt/core.h>

#include "engine/engine.hpp"
#include "rules/ending.hpp"
#include "rules/requests.hpp"

namespace tickwork::detail {

bool Housekeeper::tidy(Workspace& workspace, const JobTypes::Snapshot& types, bool pool_is_full) {
  const std::vector<const NodeRecord*> nodes = clear_up_dead_nodes(workspace);
  if (workspace.clock_is_trusted()) check_backlog(workspace, types, pool_is_full, nodes);
  return take_requests(workspace);
}

std::vector<const NodeRecord*> Housekeeper::clear_up_dead_nodes(Workspace& workspace) {
  const SteadyTime now = engine_.clock.steady_now();
  // While this node was not looking, the store may have been down for the others.
  const Duration longest_gap = std::max(engine_.options.lease.get() / 2, 2 * engine_.options.poll_interval.get());
  if (now - std::exchange(last_round_, now) > longest_gap) heartbeats_.clear();

  const auto nodes = workspace.scan_all<NodeRecord>({});
  // A silence counts from after the read that began it, to before the read that ends it, however slow they were.
  const SteadyTime seen = engine_.clock.steady_now();
  std::map<RecordKey, Heartbeat> heartbeats;
  const auto lives = [&](const Record& node, std::uint64_t sequence, Duration lease) {
    if (const auto present = engine_.store->is_present(node.key())) return *present;
    const auto known = heartbeats_.find(node.key());
    const bool silent = known != heartbeats_.end() && known->second.sequence == sequence;
    const Heartbeat heartbeat = silent ? known->second : Heartbeat{sequence, seen};
    heartbeats.emplace(node.key(), heartbeat);
    return now - heartbeat.first_seen < lease;
  };
  const auto clear_up = [&](const Record& node) {
    if (const std::size_t claims = remove_node(workspace, node.key())) {
      workspace.report(Problem::Kind::node_died,
                       fmt::format("{} died with {} firing{} claimed", label(RecordKind::node, node.key()), claims,
                                   claims == 1 ? "" : "s"));
    }
  };

  std::vector<const NodeRecord*> living;
  for (const NodeRecord* node : nodes.records) {
    if (node->key() == engine_.node_id) continue;
    if (lives(*node, node->sequence, node->lease)) {
      living.push_back(node);
    } else {
      clear_up(*node);
    }
  }
  // A live node mends its own record with its next heartbeat.
  for (const Record* node : nodes.damaged) {
    if (node->key() != engine_.node_id && !lives(*node, 0, engine_.options.lease.get())) clear_up(*node);
  }
  heartbeats_ = std::move(heartbeats);
  return living;
}

void Housekeeper::check_backlog(Workspace& workspace, const JobTypes::Snapshot& types, bool pool_is_full,
                                const std::vector<const NodeRecord*>& nodes) {
  const TimePoint now = workspace.now();
  std::optional<TimePoint> oldest;
  for (const Backlog& backlog : workspace.transaction().backlog(now, 1)) {
    const auto runs_it = [&](const NodeRecord* node) { return std::ranges::count(node->types, backlog.type) > 0; };
    if (types.find(RecordKey{backlog.type})) {
      oldest = std::min(oldest.value_or(now), backlog.oldest);
    } else if (std::ranges::none_of(nodes, runs_it) && unknown_types_.insert(backlog.type).second) {
      reports_.emplace_back(Problem{
          Problem::Kind::unknown_type,
          fmt::format("jobs of type \"{}\" are due, but no node has registered that type; they wait", backlog.type),
          now});
    }
  }

  constexpr Duration late = std::chrono::seconds{5};
  if (!oldest || now - *oldest < late) {
    overloaded_ = false;
  } else if (pool_is_full && !std::exchange(overloaded_, true)) {
    reports_.emplace_back(
        Problem{Problem::Kind::overloaded,
                fmt::format("all {} threads are busy, and work has been due for {}", engine_.options.threads,
                            format_duration(std::chrono::floor<std::chrono::seconds>(now - *oldest))),
                now});
  }
}

}  // namespace tickwork::detail
