#include "line.hpp"

#include <charconv>
#include <tickwork/json.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

namespace tickwork::audit {
namespace {

// A line about a run begins with its event and ends with its fencing number, so that mark_of parses nothing between
// them, and a torn line has no number. The number is text, because it is too large for readers that use doubles.
constexpr std::string_view started_prefix = R"({"event":"run_started",)";
constexpr std::string_view ended_prefix = R"({"event":"run_ended",)";
constexpr std::string_view number_prefix = R"(,"fencing_number":")";
constexpr std::string_view number_suffix = R"("})";

Line line_about(const JobRun& run, std::string_view event, TimePoint time) {
  Line line{event, time};
  line.text("node", run.node).key("job", run.job).key("trigger", run.trigger).text("type", run.type);
  line.text("fire_id", run.fire_id).value("attempt", run.attempt).time("scheduled_time", run.scheduled_time);
  return line;
}

std::string finish_about(const JobRun& run, Line& line) {
  return line.text("fencing_number", std::to_string(run.fencing_number)).finish();
}

std::string outcome_line(std::string_view event, const JobRun& run, bool with_result) {
  Line line = line_about(run, event, run.end_time);
  line.time("start_time", run.start_time).text("outcome", to_string(run.outcome));
  if (!run.error.empty()) line.text("error", run.error);
  if (run.retry_time) line.time("retry_time", *run.retry_time);
  if (with_result && !run.result.is_null()) line.value("result", run.result);
  return finish_about(run, line);
}

}  // namespace

Line::Line(std::string_view event, TimePoint time) {
  json_.reserve(512);
  json_.append(R"({"event":")").append(event).push_back('"');
  this->time("time", time);
}

void Line::begin_member(std::string_view name) { json_.append(",\"").append(name).append("\":"); }

Line& Line::text(std::string_view name, std::string_view bytes) {
  begin_member(name);
  if (is_utf8(bytes)) {
    append_json_string(json_, bytes);
  } else {
    append_json_string(json_, to_utf8(bytes));
  }
  return *this;
}

Line& Line::time(std::string_view name, TimePoint time) {
  begin_member(name);
  json_.append(1, '"').append(format_time(time)).push_back('"');
  return *this;
}

Line& Line::value(std::string_view name, const Value& value) {
  begin_member(name);
  append_json(json_, value);
  return *this;
}

Line& Line::key(std::string_view name, const Key& key) {
  return text(name, key.name).text(std::string{name} + "_group", key.group);
}

std::string Line::finish() { return std::move(json_.append("}\n")); }

std::string started_line(const JobRun& run, const JobData* data) {
  Line line = line_about(run, "run_started", run.start_time);
  if (data) line.value("data", *data);
  return finish_about(run, line);
}

std::string ended_line(const JobRun& run, bool with_result) { return outcome_line("run_ended", run, with_result); }

std::string ended_unknown_line(const JobRun& run, TimePoint now) {
  Line line = line_about(run, "run_ended", now);
  line.time("start_time", run.start_time).text("outcome", "unknown");
  return finish_about(run, line);
}

std::string reported_line(const JobRun& run, bool with_result) {
  return outcome_line("run_reported", run, with_result);
}

std::optional<Mark> mark_of(std::string_view line) {
  Mark mark{.fencing_number = 0, .opens = line.starts_with(started_prefix)};
  if (!(mark.opens || line.starts_with(ended_prefix)) || !line.ends_with(number_suffix)) return std::nullopt;
  line.remove_suffix(number_suffix.size());
  const std::size_t digits = line.rfind('"') + 1;
  if (!line.substr(0, digits).ends_with(number_prefix)) return std::nullopt;
  if (std::from_chars(line.data() + digits, line.data() + line.size(), mark.fencing_number).ec != std::errc{}) {
    return std::nullopt;
  }
  return mark;
}

std::optional<JobRun> read_started_line(std::string_view line) try {
  const auto members = parse_json(line).as<JobData>();
  const auto text = [&](std::string_view name) { return members.get<std::string>(name); };
  JobRun run;
  run.fire_id = text("fire_id");
  run.attempt = members.get<int>("attempt");
  run.fencing_number = mark_of(line).value().fencing_number;
  run.job = {text("job"), text("job_group")};
  run.trigger = {text("trigger"), text("trigger_group")};
  run.type = text("type");
  run.node = text("node");
  run.scheduled_time = parse_time(text("scheduled_time"));
  run.start_time = parse_time(text("time"));
  return run;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tickwork::audit
