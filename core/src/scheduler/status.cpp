// Scheduler: status, health and metrics.

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "rules/pausing.hpp"
#include "scheduler/nodes.hpp"

namespace tickwork {

std::vector<NodeInfo> detail::describe_nodes(Workspace& workspace, JobStore& store) {
  std::vector<NodeInfo> nodes;
  for (const NodeRecord* node : workspace.scan_all<NodeRecord>({}).records) {
    const auto claims = workspace.scan_all<FiringRecord>({.by = Scan::By::owner, .value = node->key()});
    nodes.push_back({.id = std::string{node->key().name()},
                     .scheduler_name = node->scheduler_name,
                     .types = node->types,
                     .threads = node->threads,
                     .claimed = claims.records.size(),
                     .alive = store.is_present(node->key()).value_or(workspace.now() - node->last_seen < node->lease),
                     .standby = node->standby,
                     .start_time = node->start_time,
                     .last_seen = node->last_seen});
  }
  return nodes;
}

Status Scheduler::status() const {
  return engine_->committer.read([&](detail::Workspace& workspace) {
    Transaction& transaction = workspace.transaction();
    const auto* pause = workspace.find_readable<PauseRecord>(detail::pause_summary_key());
    Status status{.now = workspace.now(),
                  .jobs = transaction.count(RecordKind::job),
                  .triggers = transaction.count(RecordKind::trigger),
                  .firings = transaction.count(RecordKind::firing),
                  .failed_firings = transaction.count(RecordKind::failure),
                  .rejected_requests = transaction.count(RecordKind::rejection),
                  .all_paused = pause && pause->all,
                  .nodes = describe_nodes(workspace, *store()),
                  .backlog = transaction.backlog(workspace.now(), Status::backlog_count_limit)};
    for (Backlog& backlog : status.backlog) {
      backlog.count = std::min(backlog.count, Status::backlog_count_limit);
      status.lateness = std::max(status.lateness, status.now - backlog.oldest);
    }
    return status;
  });
}

Health Scheduler::health() const {
  Health health;
  std::unique_lock lock{engine_->metrics_mutex};
  if (engine_->outage) health.problems.push_back(*engine_->outage);
  lock.unlock();
  // A store that is known to be down is not asked again, so that the answer comes at once.
  if (!health.ok()) return health;
  try {
    engine_->committer.read([&](detail::Workspace& workspace) {
      if (auto why = engine_->clock_guard.distrust()) return health.problems.push_back(std::move(*why));
      for (const Backlog& backlog : workspace.transaction().backlog(workspace.now(), 1)) {
        const Duration lateness = workspace.now() - backlog.oldest;
        if (lateness <= engine_->options.misfire_threshold.get()) continue;
        health.problems.push_back(fmt::format("jobs of type \"{}\" have been due for {}", backlog.type,
                                              format_duration(std::chrono::floor<std::chrono::seconds>(lateness))));
      }
    });
  } catch (const StoreError& error) {
    health.problems.emplace_back(error.what());
  }
  return health;
}

Metrics Scheduler::metrics() const {
  const std::size_t busy = engine_->thread.busy_threads();
  const std::lock_guard lock{engine_->metrics_mutex};
  Metrics metrics = engine_->metrics;
  metrics.threads = engine_->options.threads;
  metrics.busy_threads = busy;
  return metrics;
}

}  // namespace tickwork
