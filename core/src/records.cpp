#include <tickwork/records.hpp>

namespace tickwork {
namespace {

const RecordKey no_gate;

}  // namespace

JobDefinition::JobDefinition(JobDetail job, RecordKey declarer)
    : detail{std::move(job)}, type{detail.type}, declared_by{std::move(declarer)} {
  detail.key = {};
  detail.data = {};
}

JobDetail JobRecord::to_detail() const {
  JobDetail detail = definition->detail;
  detail.key = key().to_key();
  detail.data = data;
  return detail;
}

std::optional<Place> TriggerRecord::place() const {
  if (paused || waits_for_run || !next) return std::nullopt;
  return Place{definition->type, parked ? gate : no_gate, definition->handling.priority, *next};
}

RecordKey TriggerRecord::calendar() const {
  const std::string& name = definition->timing.calendar;
  return name.empty() ? RecordKey{} : RecordKey{name};
}

Trigger TriggerRecord::to_trigger() const {
  Trigger trigger{definition->timing, definition->handling, start_given ? std::optional{start} : std::nullopt};
  trigger.key_ = key().to_key();
  // Unchecked, because a follow-up's data wraps a result that may itself be at the limits.
  trigger.data_ = data;
  return trigger;
}

std::optional<Place> FiringRecord::place() const {
  if (paused || node) return std::nullopt;
  return Place{type, parked ? gate : no_gate, priority, due};
}

JobRun RunRecord::to_job_run() const {
  JobRun run;
  run.id = id;
  run.fire_id = fire_id.name();
  run.attempt = attempt;
  run.fencing_number = fencing_number;
  run.job = job.to_key();
  run.trigger = trigger.to_key();
  run.type = type.name();
  run.node = node.name();
  run.scheduled_time = scheduled_time;
  run.start_time = start_time;
  run.end_time = end_time;
  run.outcome = outcome;
  run.error = details.get_or<std::string>("error", {});
  run.result = details.get_or<Value>("result", {});
  if (details.contains("retry_time")) run.retry_time = TimePoint{Duration{details.get<std::int64_t>("retry_time")}};
  return run;
}

bool RunRecord::matches(const HistoryQuery& query) const {
  if (query.after && (query.oldest_first ? id <= *query.after : id >= *query.after)) return false;
  if (query.job && (job.name() != query.job->name || job.group() != query.job->group)) return false;
  if (query.fire_id && fire_id.name() != *query.fire_id) return false;
  if (query.outcome && outcome != *query.outcome) return false;
  return (!query.since || end_time >= *query.since) && (!query.until || end_time < *query.until);
}

}  // namespace tickwork
