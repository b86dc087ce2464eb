#include <tickwork/definitions.hpp>
#include <tickwork/text.hpp>

#include "fields.hpp"
#include "kind_registry.hpp"

// Fields are written in the order of their names, which saves JobData a sort.
namespace tickwork {
namespace {

using detail::Fields;
using FieldList = std::vector<JobData::Entry>;

constexpr std::array<std::string_view, 4> misfire_policy_names{"run_once", "skip", "run_all", "restart"};
constexpr std::array<std::string_view, 3> if_excluded_names{"skip", "next_business_day", "previous_business_day"};
constexpr std::array<std::string_view, 3> if_running_names{"wait", "skip", "stop_previous"};
constexpr std::array<std::string_view, 3> follow_up_names{"success", "failure", "either"};

FieldList field_list() {
  constexpr std::size_t usual_count = 4;
  FieldList list;
  list.reserve(usual_count);
  return list;
}

Key key_in(const Fields& fields, std::string_view name_field) {
  return {fields.get<std::string>(name_field), fields.get_or("group", std::string{default_group})};
}

JobData retry_to_data(const RetryPolicy& retry) {
  const RetryPolicy usual;
  FieldList out;
  if (retry.attempts != usual.attempts) out.emplace_back("attempts", retry.attempts);
  if (retry.delay != usual.delay) out.emplace_back("delay", retry.delay.get().count());
  if (retry.jitter != usual.jitter) out.emplace_back("jitter", retry.jitter);
  if (retry.max_delay != usual.max_delay) out.emplace_back("max_delay", retry.max_delay.get().count());
  if (retry.multiplier != usual.multiplier) out.emplace_back("multiplier", retry.multiplier);
  return JobData{std::move(out)};
}

RetryPolicy retry_from_data(const JobData& data) {
  const Fields fields{data, "a retry policy", {"attempts", "delay", "multiplier", "max_delay", "jitter"}};
  RetryPolicy retry;
  retry.attempts = fields.get_or("attempts", retry.attempts);
  if (fields.has("delay")) retry.delay = fields.duration("delay");
  retry.multiplier = fields.get_or("multiplier", retry.multiplier);
  if (fields.has("max_delay")) retry.max_delay = fields.duration("max_delay");
  retry.jitter = fields.get_or("jitter", retry.jitter);
  return retry;
}

Value::Array follow_ups_to_data(const std::vector<FollowUp>& follow_ups) {
  Value::Array items;
  for (const FollowUp& follow_up : follow_ups) {
    FieldList out;
    if (follow_up.job.group != default_group) out.emplace_back("group", follow_up.job.group);
    out.emplace_back("job", follow_up.job.name);
    if (follow_up.on != FollowUp::On::success) {
      out.emplace_back("on", follow_up_names.at(static_cast<std::size_t>(follow_up.on)));
    }
    items.emplace_back(JobData{std::move(out)});
  }
  return items;
}

FollowUp follow_up_from_data(const JobData& data) {
  const Fields fields{data, "a follow-up", {"job", "group", "on"}};
  FollowUp follow_up{.job = key_in(fields, "job")};
  if (fields.has("on")) follow_up.on = fields.choice<FollowUp::On>("on", follow_up_names);
  return follow_up;
}

Trigger with_timing_fields(Trigger trigger, const Fields& fields) {
  if (fields.has("delay")) {
    if (trigger.start()) Fields::fail("delay", "a trigger has a start or a delay, and not both");
    trigger = trigger.starting_after(fields.duration("delay"));
  }
  if (fields.has("end")) trigger = trigger.ending_at(fields.time("end"));
  if (fields.has("times")) {
    trigger = Fields::within("times", [&, runs = fields.get<std::int64_t>("times")] { return trigger.times(runs); });
  }
  if (fields.has("jitter")) trigger = trigger.with_jitter(fields.duration("jitter"));
  if (fields.has("if_excluded")) {
    return trigger.with_calendar(fields.get<std::string>("calendar"),
                                 fields.choice<IfExcluded>("if_excluded", if_excluded_names));
  }
  if (fields.has("calendar")) return trigger.with_calendar(fields.get<std::string>("calendar"));
  return trigger;
}

Trigger with_handling_fields(Trigger trigger, const Fields& fields) {
  if (fields.has("priority")) trigger = trigger.with_priority(fields.get<int>("priority"));
  if (fields.has("misfire_policy")) {
    trigger = trigger.on_misfire(fields.choice<MisfirePolicy>("misfire_policy", misfire_policy_names));
  }
  if (fields.has("max_lateness")) {
    const Duration lateness = fields.duration("max_lateness");
    trigger = Fields::within("max_lateness", [&] { return trigger.with_max_lateness(lateness); });
  }
  if (fields.has("description")) trigger = trigger.with_description(fields.get<std::string>("description"));
  return trigger;
}

}  // namespace

std::string_view to_string(MisfirePolicy policy) { return misfire_policy_names.at(static_cast<std::size_t>(policy)); }

std::string_view to_string(IfExcluded if_excluded) {
  return if_excluded_names.at(static_cast<std::size_t>(if_excluded));
}

std::string_view to_string(IfRunning if_running) { return if_running_names.at(static_cast<std::size_t>(if_running)); }

JobData to_data(const JobDetail& job) {
  const bool named = !job.key.name.empty();
  FieldList out = field_list();
  if (job.at_most_once) out.emplace_back("at_most_once", true);
  if (!job.data.empty()) out.emplace_back("data", job.data);
  if (!job.description.empty()) out.emplace_back("description", job.description);
  if (job.durable) out.emplace_back("durable", true);
  if (!job.follow_ups.empty()) out.emplace_back("follow_ups", follow_ups_to_data(job.follow_ups));
  if (named && job.key.group != default_group) out.emplace_back("group", job.key.group);
  if (job.if_running != IfRunning::wait) out.emplace_back("if_running", to_string(job.if_running));
  if (!job.limit.empty()) out.emplace_back("limit", job.limit);
  if (named) out.emplace_back("name", job.key.name);
  if (job.non_concurrent) out.emplace_back("non_concurrent", true);
  if (job.retry) out.emplace_back("retry", retry_to_data(*job.retry));
  if (job.saves_data) out.emplace_back("saves_data", true);
  if (job.timeout) out.emplace_back("timeout", job.timeout->get().count());
  out.emplace_back("type", job.type);
  return JobData{std::move(out)};
}

JobDetail job_from_data(const JobData& data) {
  const Fields fields{data,
                      "a job",
                      {"type", "data", "name", "group", "description", "durable", "non_concurrent", "at_most_once",
                       "saves_data", "if_running", "retry", "timeout", "limit", "follow_ups"}};
  const bool named = fields.has("name") || fields.has("group");
  JobDetail job{.key = named ? key_in(fields, "name") : Key{"(unnamed)"},
                .type = fields.get<std::string>("type"),
                .data = fields.get_or("data", JobData{}),
                .description = fields.get_or("description", std::string{}),
                .durable = fields.get_or("durable", false),
                .non_concurrent = fields.get_or("non_concurrent", false),
                .at_most_once = fields.get_or("at_most_once", false),
                .saves_data = fields.get_or("saves_data", false),
                .limit = fields.get_or("limit", std::string{})};
  if (fields.has("if_running")) job.if_running = fields.choice<IfRunning>("if_running", if_running_names);
  if (fields.has("retry")) {
    job.retry = Fields::within("retry", [retry = fields.get<JobData>("retry")] { return retry_from_data(retry); });
  }
  if (fields.has("timeout")) job.timeout = fields.duration("timeout");
  for (const JobData& item : fields.get_or("follow_ups", std::vector<JobData>{})) {
    job.follow_ups.push_back(Fields::within("follow_ups", [&] { return follow_up_from_data(item); }));
  }
  check_job(job);
  if (!named) job.key.name.clear();
  return job;
}

JobData to_data(const Trigger& trigger) {
  const Timing& timing = trigger.timing();
  const Handling& handling = trigger.handling();
  const auto& key = trigger.key();
  FieldList out = field_list();
  if (!timing.calendar.empty()) out.emplace_back("calendar", timing.calendar);
  if (!trigger.data().empty()) out.emplace_back("data", trigger.data());
  // A start has the delay in it already.
  if (!trigger.start() && timing.delay != Duration::zero()) out.emplace_back("delay", timing.delay.count());
  if (!handling.description.empty()) out.emplace_back("description", handling.description);
  if (timing.end) out.emplace_back("end", timing.end->time_since_epoch().count());
  if (key && key->group != default_group) out.emplace_back("group", key->group);
  if (timing.if_excluded != IfExcluded::skip) out.emplace_back("if_excluded", to_string(timing.if_excluded));
  if (timing.jitter != Duration::zero()) out.emplace_back("jitter", timing.jitter.count());
  if (handling.max_lateness) out.emplace_back("max_lateness", handling.max_lateness->count());
  if (handling.misfire_policy != MisfirePolicy::run_once) {
    out.emplace_back("misfire_policy", to_string(handling.misfire_policy));
  }
  if (key) out.emplace_back("name", key->name);
  if (handling.priority != default_priority) out.emplace_back("priority", handling.priority);
  out.emplace_back("schedule", detail::schedule_to_data(trigger.schedule()));
  if (trigger.start()) out.emplace_back("start", trigger.start()->time_since_epoch().count());
  if (timing.times) out.emplace_back("times", *timing.times);
  return JobData{std::move(out)};
}

Trigger trigger_from_data(const JobData& data) {
  const Fields fields{data,
                      "a trigger",
                      {"schedule", "start", "delay", "name", "group", "data", "description", "end", "times", "jitter",
                       "calendar", "if_excluded", "priority", "misfire_policy", "max_lateness"}};
  const auto schedule = fields.get<JobData>("schedule");
  Trigger trigger{Fields::within("schedule", [&] { return detail::schedule_from_data(schedule); }),
                  fields.has("start") ? std::optional{fields.time("start")} : std::nullopt};
  if (data.size() == (trigger.start() ? 2U : 1U)) return trigger;
  trigger = with_handling_fields(with_timing_fields(std::move(trigger), fields), fields);
  if (fields.has("data")) trigger = trigger.with_data(fields.get<JobData>("data"));
  if (fields.has("name") || fields.has("group")) return trigger.with_key(key_in(fields, "name"));
  return trigger;
}

JobData to_data(const JobRun& run) {
  FieldList out;
  out.emplace_back("attempt", run.attempt);
  out.emplace_back("end_time", format_time(run.end_time));
  if (!run.error.empty()) out.emplace_back("error", to_utf8(run.error));
  out.emplace_back("fencing_number", run.fencing_number);
  out.emplace_back("fire_id", run.fire_id);
  out.emplace_back("group", run.job.group);
  if (run.id != 0) out.emplace_back("id", run.id);
  out.emplace_back("job", run.job.name);
  out.emplace_back("node", run.node);
  out.emplace_back("outcome", to_string(run.outcome));
  if (!run.result.is_null()) out.emplace_back("result", run.result);
  if (run.retry_time) out.emplace_back("retry_time", format_time(*run.retry_time));
  out.emplace_back("scheduled_time", format_time(run.scheduled_time));
  out.emplace_back("start_time", format_time(run.start_time));
  out.emplace_back("trigger", run.trigger.name);
  out.emplace_back("trigger_group", run.trigger.group);
  out.emplace_back("type", run.type);
  return JobData{std::move(out)};
}

}  // namespace tickwork
