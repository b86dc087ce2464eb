#include "forms.hpp"

#include <charconv>
#include <functional>
#include <tickwork/definitions.hpp>
#include <tickwork/status_data.hpp>
#include <tickwork/text.hpp>

namespace tickwork::web {
namespace {

Value time_value(std::optional<TimePoint> time) { return time ? Value{format_time(*time)} : Value{}; }

Value seconds_value(std::optional<Duration> duration) {
  return duration ? Value{std::chrono::duration<double>{*duration}.count()} : Value{};
}

JobData totals_form(const RunTotals& totals) {
  const auto mean = totals.mean_lateness();
  return {{"runs", totals.count()},
          {"succeeded", totals.count(Outcome::succeeded)},
          {"failures", totals.failures()},
          {"run_seconds", seconds_value(totals.total_run_time)},
          {"mean_lateness_seconds", seconds_value(mean)},
          {"max_lateness_seconds", mean ? seconds_value(totals.max_lateness) : Value{}}};
}

JobData row_form(const Timeline::Row& row, JobDataIs data) {
  return form_of(row.job, data)
      .merged_with({{"runs", array_of(row.cells, std::mem_fn(&Timeline::Cell::runs))},
                    {"failures", array_of(row.cells, std::mem_fn(&Timeline::Cell::failures))},
                    {"ongoing", array_of(row.cells, std::mem_fn(&Timeline::Cell::ongoing))},
                    {"planned", array_of(row.cells, std::mem_fn(&Timeline::Cell::planned))}});
}

/// A job's or a trigger's definition, less what its form has elsewhere.
JobData rules_of(JobData definition) {
  for (const char* field : {"name", "group", "type", "description", "data"}) definition.erase(field);
  return definition;
}

/// A crontab's job is described by its whole line, and the command in that is job data.
std::string description_of(const JobDetail& job, JobDataIs data) {
  return data == JobDataIs::hidden && job.data.contains("like_cron") ? "" : job.description;
}

Value zone_of(const Schedule& schedule) {
  return schedule.parameters().get_or("zone", schedule.resolved().get_or<Value>("machine_zone", {}));
}

}  // namespace

Value::Array texts_of(const std::vector<std::string>& texts) {
  return array_of(texts, [](const std::string& text) { return to_utf8(text); });
}

std::string cursor_of(const Key& key) { return std::to_string(key.group.size()) + '.' + key.group + key.name; }

Key key_in_cursor(std::string_view cursor) {
  std::size_t group_size = 0;
  const auto [end, error] = std::from_chars(cursor.data(), cursor.data() + cursor.size(), group_size);
  const std::string_view rest{end, cursor.data() + cursor.size()};
  if (error != std::errc{} || !rest.starts_with('.') || group_size >= rest.size()) {
    throw InvalidArgument{"\"after\" must be the \"next\" of the page before"};
  }
  return {std::string{rest.substr(1 + group_size)}, std::string{rest.substr(1, group_size)}};
}

JobData form_of(const Status& status) { return to_data(status); }

JobData form_of(const Health& health) { return {{"ok", health.ok()}, {"problems", texts_of(health.problems)}}; }

JobData form_of(const Activity& activity) {
  return {{"from", time_value(activity.from)},
          {"step_seconds", seconds_value(activity.step)},
          {"steps", array_of(activity.steps, totals_form)},
          {"total", totals_form(activity.total)},
          {"history_start", time_value(activity.history_start)}};
}

JobData form_of(const FiringInfo& firing) {
  return {{"fire_id", firing.fire_id},
          {"job", firing.job.name},
          {"group", firing.job.group},
          {"type", firing.type},
          {"attempt", firing.attempt},
          {"node", firing.node},
          {"scheduled_time", time_value(firing.scheduled_time)},
          {"start_time", time_value(firing.time)}};
}

JobData form_of(const UpcomingRun& run) {
  return {{"job", run.job.name},
          {"group", run.job.group},
          {"trigger", run.trigger.name},
          {"trigger_group", run.trigger.group},
          {"type", run.type},
          {"time", time_value(run.time)},
          {"retry", !run.fire_id.empty()}};
}

JobData form_of(const Explanation& explanation) {
  return {{"reason", to_string(explanation.reason)},
          {"text", to_utf8(explanation.text)},
          {"until", time_value(explanation.until)},
          {"fire_ids", explanation.fire_ids}};
}

JobData form_of(const Timeline& timeline, JobDataIs data) {
  return form_of("jobs", timeline.rows, [data](const Timeline::Row& row) { return row_form(row, data); })
      .merged_with({{"now", time_value(timeline.now)},
                    {"from", time_value(timeline.from)},
                    {"step_seconds", seconds_value(Timeline::step)},
                    {"most_planned", Timeline::most_planned},
                    {"history_start", time_value(timeline.history_start)}});
}

JobData form_of(const JobSummary& summary, JobDataIs data) {
  const JobDetail& job = summary.job.detail;
  Value last_run;
  if (const auto& last = summary.last_run) {
    last_run = JobData{{"start_time", time_value(last->start_time)},
                       {"end_time", time_value(last->end_time)},
                       {"outcome", to_string(last->outcome)}};
  }
  return {{"name", job.key.name},
          {"group", job.key.group},
          {"type", job.type},
          {"description", description_of(job, data)},
          {"state", to_string(summary.state)},
          {"trigger_count", summary.job.trigger_count},
          {"schedules",
           array_of(summary.triggers, [](const TriggerInfo& info) { return to_utf8(info.trigger.describe()); })},
          {"next_fire_time", time_value(summary.next_fire_time)},
          {"last_run", std::move(last_run)}};
}

JobData details_of(const JobSummary& summary, JobDataIs data) {
  JobData form = form_of(summary, data);
  form.set("rules", rules_of(to_data(summary.job.detail)));
  form.set("paused", summary.job.paused).set("declared_by", summary.job.declared_by);
  if (data == JobDataIs::shown) form.set("data", summary.job.detail.data).set("saved_data", summary.job.saved_data);
  return form;
}

JobData form_of(const TriggerInfo& info, JobDataIs data) {
  JobData form{{"name", info.key.name},
               {"group", info.key.group},
               {"description", info.trigger.handling().description},
               {"state", to_string(info.state)},
               {"schedule", to_utf8(info.trigger.describe())},
               {"zone", zone_of(info.trigger.schedule())},
               {"rules", rules_of(to_data(info.trigger))},
               {"runs", info.runs},
               {"previous_fire_time", time_value(info.previous_fire_time)}};
  if (data == JobDataIs::shown) form.set("data", info.trigger.data());
  return form;
}

JobData form_of(const FailedFiring& failure, JobDataIs data) {
  JobData form = to_data(failure.last_run);
  if (data == JobDataIs::shown) form.set("data", failure.data);
  return form;
}

JobData form_of(const RejectedRequest& request, JobDataIs data) {
  JobData form{{"time", time_value(request.time)}, {"error", to_utf8(request.error)}};
  if (data == JobDataIs::shown) form.set("text", to_utf8(request.text));
  return form;
}

}  // namespace tickwork::web
