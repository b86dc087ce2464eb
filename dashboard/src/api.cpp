#include "api.hpp"

#include <algorithm>
#include <tickwork/crontab.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

#include "responses.hpp"

namespace tickwork::web {
namespace {

constexpr auto plain_form = [](const auto& item) { return form_of(item); };

std::size_t limit_in(const Parameters& given, std::size_t usual = 50, std::size_t most = 500) {
  return given.number("limit", most).value_or(usual);
}

ListQuery paging_in(const Parameters& given) {
  const auto after = given.text("after");
  return {.after = after ? std::optional{key_in_cursor(*after)} : std::nullopt, .limit = limit_in(given)};
}

JobFilter filter_in(const Parameters& given) {
  ListQuery list = paging_in(given);
  list.group = given.text("group");
  list.name_contains = given.text("search").value_or("");
  return {list, given.text("type"), given.choice("state", job_state_named), given.flag("failing")};
}

NotFound no_such_job(const Key& job) { return NotFound{"there is no job \"" + printable(to_string(job)) + '"'}; }

/// The key that an action is for.
Key target_in(const Parameters& given) {
  Key key = given.key();
  if (is_crontab_text(key)) throw CrontabJobRefused{"this job only keeps the text of a crontab: edit the crontab"};
  return key;
}

/// One of the things that a POST can do. None takes a type, a schedule or data.
struct Action {
  std::string_view path;
  std::string_view parameters;
  JobData (*perform)(Scheduler&, const Parameters&);
};

template <void (Scheduler::*Method)(const Key&)>
JobData call_with_key(Scheduler& scheduler, const Parameters& given) {
  (scheduler.*Method)(target_in(given));
  return {};
}

JobData run_now(Scheduler& scheduler, const Parameters& given) {
  const Key trigger = scheduler.trigger_job(target_in(given));
  return {{"trigger", trigger.name}, {"trigger_group", trigger.group}};
}

JobData interrupt_job(Scheduler& scheduler, const Parameters& given) {
  return {{"interrupted", scheduler.interrupt(target_in(given))}};
}

JobData remove_job(Scheduler& scheduler, const Parameters& given) {
  const Key job = target_in(given);
  refuse_crontab_job(scheduler, job);
  const Removal removal = scheduler.delete_job(job);
  if (removal == Removal::not_found) throw no_such_job(job);
  return {{"already_claimed", removal == Removal::already_claimed}};
}

JobData interrupt_one(Scheduler& scheduler, const Parameters& given) {
  return {{"interrupted", int{scheduler.interrupt_firing(given.required("fire_id"))}}};
}

JobData retry_one(Scheduler& scheduler, const Parameters& given) {
  scheduler.retry(given.required("fire_id"));
  return {};
}

constexpr std::array actions{
    Action{"/api/job/pause", "name group", call_with_key<&Scheduler::pause_job>},
    Action{"/api/job/resume", "name group", call_with_key<&Scheduler::resume_job>},
    Action{"/api/job/run", "name group", run_now},
    Action{"/api/job/interrupt", "name group", interrupt_job},
    Action{"/api/job/delete", "name group", remove_job},
    Action{"/api/trigger/pause", "name group", call_with_key<&Scheduler::pause_trigger>},
    Action{"/api/trigger/resume", "name group", call_with_key<&Scheduler::resume_trigger>},
    Action{"/api/firing/interrupt", "fire_id", interrupt_one},
    Action{"/api/firing/retry", "fire_id", retry_one},
};

}  // namespace

Response wrong_method(std::string_view method) {
  Response response = error_response(405, "this path takes only " + std::string{method});
  response.headers.emplace_back("Allow", method == "GET" ? "GET, HEAD" : method);
  return response;
}

Response Api::answer(const Request& request) const {
  struct Question {
    std::string_view path;
    std::string_view parameters;
    JobData (Api::*answer)(const Parameters&) const;
  };
  constexpr std::string_view filters = "search group type state failing after limit";
  static constexpr std::array questions{
      Question{"/api/status", "", &Api::status},
      Question{"/api/activity", "step steps", &Api::activity},
      Question{"/api/running", "after limit", &Api::running},
      Question{"/api/upcoming", "limit", &Api::upcoming},
      Question{"/api/jobs", filters, &Api::jobs},
      Question{"/api/timeline", filters, &Api::timeline},
      Question{"/api/job", "name group", &Api::job},
      Question{"/api/triggers", "name group after limit", &Api::triggers},
      Question{"/api/runs", "name group fire_id outcome after limit", &Api::runs},
      Question{"/api/failed", "after limit", &Api::failed},
      Question{"/api/rejected", "after limit", &Api::rejected},
  };

  if (const auto* question = std::ranges::find(questions, request.path, &Question::path); question != questions.end()) {
    if (request.method != "GET") return wrong_method("GET");
    return json_response((this->*question->answer)(Parameters{request, question->parameters}));
  }
  const auto* action = std::ranges::find(actions, request.path, &Action::path);
  if (action == actions.end()) return error_response(404, "there is nothing at this path");
  if (request.method != "POST") return wrong_method("POST");
  if (!writable_) return error_response(403, "this dashboard is read-only");
  try {
    return json_response(action->perform(scheduler_, Parameters{request, action->parameters}));
  } catch (const CrontabJobRefused& error) {
    return error_response(409, error.what());
  }
}

JobData Api::status(const Parameters& /*given*/) const {
  Status now = reader().status();
  now.jobs -= std::min(now.jobs, reader().get_jobs({.group = std::string{StoredCrontab::text_group}}).items.size());
  return form_of(now).merged_with({{"store", to_utf8(reader().store()->name())},
                                   {"health", form_of(reader().health())},
                                   {"writable", writable_},
                                   {"shows_data", data_ == JobDataIs::shown}});
}

JobData Api::activity(const Parameters& given) const {
  const Duration step = parse_duration(given.text("step").value_or("15m"));
  return form_of(monitor_.activity(step, given.number("steps", 1000).value_or(96)));
}

JobData Api::running(const Parameters& given) const {
  return form_of("running", reader().get_currently_executing_jobs(paging_in(given)), plain_form);
}

JobData Api::upcoming(const Parameters& given) const {
  return {{"upcoming", array_of(monitor_.upcoming(limit_in(given, 10, 100)), plain_form)}};
}

JobData Api::jobs(const Parameters& given) const {
  Page<JobSummary> page = monitor_.find_jobs(filter_in(given));
  std::erase_if(page.items, [](const JobSummary& job) { return is_crontab_text(job.job.detail.key); });
  return form_of("jobs", page, [&](const JobSummary& job) { return form_of(job, data_); });
}

JobData Api::timeline(const Parameters& given) const {
  Timeline shown = monitor_.timeline(filter_in(given));
  std::erase_if(shown.rows.items, [](const Timeline::Row& row) { return is_crontab_text(row.job.job.detail.key); });
  return form_of(shown, data_);
}

JobData Api::job(const Parameters& given) const {
  const auto summary = monitor_.find_job(given.key());
  if (!summary || is_crontab_text(given.key())) throw no_such_job(given.key());
  return details_of(*summary, data_);
}

JobData Api::triggers(const Parameters& given) const {
  constexpr std::size_t times_shown = 5;
  return form_of("triggers", reader().get_triggers_of_job(given.key(), paging_in(given)), [&](const TriggerInfo& info) {
    JobData form = form_of(info, data_);
    try {
      form.set("explanation", form_of(reader().explain(info.key)));
      form.set("next_times", array_of(reader().next_times(info.key, times_shown), format_time));
    } catch (const StoreError&) {
      throw;
    } catch (const Error& error) {
      // It has gone since it was listed, or this program does not know its kind or its zone.
      form.set("error", to_utf8(error.what()));
    }
    return form;
  });
}

JobData Api::runs(const Parameters& given) const {
  const std::size_t limit = limit_in(given);
  auto runs =
      reader().history({.job = given.text("name") || given.text("group") ? std::optional{given.key()} : std::nullopt,
                        .fire_id = given.text("fire_id"),
                        .outcome = given.choice("outcome", outcome_named),
                        .after = given.number("after", INT64_MAX),
                        .limit = limit + 1});
  const bool has_more = runs.size() > limit;
  if (has_more) runs.pop_back();
  return {{"runs", array_of(runs, [](const JobRun& run) { return to_data(run); })},
          {"next", has_more ? Value{std::to_string(runs.back().id)} : Value{}}};
}

JobData Api::failed(const Parameters& given) const {
  const ListQuery paging = paging_in(given);
  return form_of("failed", monitor_.latest_failures(paging.limit, paging.after.value_or(Key{}).name),
                 [&](const FailedFiring& failure) { return form_of(failure, data_); });
}

JobData Api::rejected(const Parameters& given) const {
  return form_of("rejected", reader().get_rejected_requests(paging_in(given)),
                 [&](const RejectedRequest& request) { return form_of(request, data_); });
}

}  // namespace tickwork::web
