#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/record_codec.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

/// In the order of IfExists.
constexpr std::array<std::string_view, 3> if_exists_names{"fail", "replace", "keep"};
/// Room for the job's and the trigger's data, with every byte escaped.
constexpr std::size_t longest_request = 16 * limits::data_bytes;
/// Each value in their data counts for a byte at least.
constexpr std::size_t most_request_values = 2 * limits::data_bytes + 100'000;

void check_requested_job(JobDetail job) {
  if (job.type.empty()) job.type = "stored";
  check_job(job);
}

void read_request(RequestRecord& request) {
  if (request.text.size() > longest_request) {
    throw InvalidArgument{fmt::format("it has {} bytes; the limit is {}", request.text.size(), longest_request)};
  }
  const auto fields = parse_bounded_json(request.text, most_request_values).as<JobData>("the request");
  for (const auto& [name, value] : fields) {
    if (name != "job" && name != "trigger" && name != "if_exists") {
      throw InvalidArgument{fmt::format(R"("{}" is not "job", "trigger" or "if_exists")", excerpt(name))};
    }
  }
  auto job = fields.get<JobData>("job");
  const bool names_stored_job = job.get_or<std::string>("type", {}).empty();
  if (names_stored_job) job.set("type", "stored");
  request.job = job_from_data(job);
  if (names_stored_job) request.job.type.clear();
  check_requested_job(request.job);

  const auto choice = fields.get_or<std::string>("if_exists", "fail");
  const auto* named = std::ranges::find(if_exists_names, choice);
  if (named == if_exists_names.end()) {
    throw InvalidArgument{fmt::format(R"("if_exists" is "{}", and not "fail", "replace" or "keep")", excerpt(choice))};
  }
  request.if_exists = static_cast<IfExists>(named - if_exists_names.begin());

  Trigger trigger =
      fields.contains("trigger") ? trigger_from_data(fields.get<JobData>("trigger")) : Trigger{once_schedule()};
  if (!is_known_schedule_kind(trigger.schedule().kind())) {
    throw InvalidArgument{fmt::format("there is no kind of schedule \"{}\"", printable(trigger.schedule().kind()))};
  }
  request.trigger = std::move(trigger);
}

}  // namespace

std::string encode_request(const JobDetail& job, const Trigger& trigger, IfExists if_exists) {
  check_requested_job(job);
  JobData request{{"job", to_data(job)}, {"trigger", to_data(trigger)}};
  if (if_exists != IfExists::fail) request.set("if_exists", if_exists_names.at(static_cast<std::size_t>(if_exists)));
  return to_json(request);
}

Ref<const RequestRecord> decode_request(RecordKey key, std::string_view text) {
  auto request = make_ref<RequestRecord>(std::move(key));
  request->text = text;
  try {
    read_request(*request);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    request->error = describe_exception(std::current_exception());
  }
  return request;
}

}  // namespace tickwork
