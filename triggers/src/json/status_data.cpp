#include <tickwork/status_data.hpp>

namespace tickwork {

JobData to_data(const Status& status) {
  Value::Array nodes;
  for (const NodeInfo& node : status.nodes) {
    nodes.emplace_back(JobData{{"id", node.id},
                               {"scheduler", node.scheduler_name},
                               {"types", node.types},
                               {"threads", node.threads},
                               {"claimed", node.claimed},
                               {"alive", node.alive},
                               {"standby", node.standby},
                               {"start_time", format_time(node.start_time)},
                               {"last_seen", format_time(node.last_seen)}});
  }
  Value::Array backlog;
  for (const Backlog& due : status.backlog) {
    backlog.emplace_back(JobData{{"type", due.type}, {"count", due.count}, {"oldest", format_time(due.oldest)}});
  }
  return {{"now", format_time(status.now)},
          {"jobs", status.jobs},
          {"triggers", status.triggers},
          {"firings", status.firings},
          {"failed_firings", status.failed_firings},
          {"rejected_requests", status.rejected_requests},
          {"all_paused", status.all_paused},
          {"nodes", std::move(nodes)},
          {"backlog", std::move(backlog)},
          {"lateness_seconds", std::chrono::duration<double>{status.lateness}.count()}};
}

}  // namespace tickwork
