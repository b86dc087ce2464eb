#include "views.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <tickwork/command_job.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/text.hpp>

#include "output.hpp"

namespace tickwork::cli {
namespace {

std::string shortened(std::string_view text) {
  constexpr std::size_t most_bytes = 120;
  return text.size() <= most_bytes ? std::string{text} : to_utf8(text, most_bytes) + "...";
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=./:,@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  return '\'' + boost::replace_all_copy(word, "'", R"('\'')") + '\'';
}

}  // namespace

JobData data_of(const JobInfo& job) {
  return to_data(job.detail)
      .merged_with({{"group", job.detail.key.group},
                    {"saved_data", job.saved_data},
                    {"trigger_count", job.trigger_count},
                    {"paused", job.paused},
                    {"declared_by", job.declared_by.empty() ? Value{} : Value{job.declared_by}}});
}

JobData data_of(const TriggerInfo& trigger) {
  return {{"name", trigger.key.name},
          {"group", trigger.key.group},
          {"job", trigger.job.name},
          {"job_group", trigger.job.group},
          {"type", trigger.type},
          {"state", to_string(trigger.state)},
          {"schedule", trigger.trigger.describe()},
          {"definition", to_data(trigger.trigger)},
          {"next_fire_time", time_value(trigger.next_fire_time)},
          {"previous_fire_time", time_value(trigger.previous_fire_time)},
          {"runs", trigger.runs}};
}

JobData data_of(const FiringInfo& firing) {
  return {{"fire_id", firing.fire_id},
          {"job", firing.job.name},
          {"group", firing.job.group},
          {"trigger", firing.trigger.name},
          {"trigger_group", firing.trigger.group},
          {"type", firing.type},
          {"scheduled_time", format_time(firing.scheduled_time)},
          {"attempt", firing.attempt},
          {"node", firing.node.empty() ? Value{} : Value{firing.node}},
          {firing.node.empty() ? "due_time" : "claim_time", format_time(firing.time)}};
}

JobData data_of(const FailedFiring& failure) { return to_data(failure.last_run).set("data", failure.data); }

JobData data_of(const RejectedRequest& request) {
  return {{"text", request.text}, {"error", request.error}, {"time", format_time(request.time)}};
}

Row row_of(const JobInfo& job) {
  const JobDetail& detail = job.detail;
  return {to_string(detail.key), detail.type, std::to_string(job.trigger_count), job.paused ? "yes" : "no",
          shortened(detail.description.empty() ? command_line_of(detail) : detail.description)};
}

Row row_of(const TriggerInfo& trigger) {
  return {to_string(trigger.key) + (trigger.job == trigger.key ? "" : " (job " + to_string(trigger.job) + ")"),
          std::string{to_string(trigger.state)}, local_time(trigger.next_fire_time),
          local_time(trigger.previous_fire_time), trigger.trigger.describe()};
}

Row row_of(const FiringInfo& firing) {
  return {firing.fire_id, to_string(firing.job), local_time(firing.scheduled_time), std::to_string(firing.attempt),
          firing.node.empty() ? "owed from " + local_time(firing.time)
                              : fmt::format("running on {} since {}", firing.node, local_time(firing.time))};
}

Row row_of(const JobRun& run) {
  return {local_time(run.start_time),
          to_string(run.job),
          std::string{to_string(run.outcome)},
          rounded(run.end_time - run.start_time),
          run.fire_id,
          std::to_string(run.attempt),
          shortened(run.error)};
}

Row row_of(const FailedFiring& failure) { return row_of(failure.last_run); }

Row row_of(const RejectedRequest& request) {
  return {local_time(request.time), shortened(request.error), shortened(request.text)};
}

std::string command_line_of(const JobDetail& job) {
  if (job.type != command_job_type && !job.data.contains("like_cron")) return {};
  try {
    std::vector<std::string> words = command_from_data(job.data).arguments;
    for (std::string& word : words) word = shell_word(word);
    return fmt::format("{}", fmt::join(words, " "));
  } catch (const InvalidArgument&) {
    // An application may have a type of its own by this name.
    return {};
  }
}

std::string output_of(const JobRun& run) {
  const auto* result = std::get_if<JobData>(&run.result.variant());
  const Value* output = result ? result->find("output") : nullptr;
  if (const auto* text = output ? std::get_if<std::string>(&output->variant()) : nullptr) return *text;
  return run.result.is_null() ? "" : to_json(run.result);
}

}  // namespace tickwork::cli
