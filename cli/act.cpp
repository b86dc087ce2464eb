// tickwork pause, resume, trigger, interrupt, retry and remove

#include <fmt/core.h>

#include <tickwork/crontab.hpp>
#include <tickwork/json.hpp>

#include "output.hpp"
#include "store.hpp"

namespace tickwork::cli {
namespace {

void answer_done(const Call& call, const std::string& verb, const Subject& subject) {
  const char* kind = subject.is_job ? "job" : "trigger";
  answer(call, fmt::format("{} {} {}", verb, kind, quoted_key(subject.key)),
         {{"done", verb}, {kind, subject.key.name}, {"group", subject.key.group}});
}

void set_group_paused(const Call& call, Scheduler& scheduler, bool paused) {
  const std::string group = call.required("--group");
  const bool of_triggers = call.has("--trigger");
  const ListQuery first{.group = group, .limit = 1};
  const bool is_empty = of_triggers ? !scheduler.get_triggers(first).next : !scheduler.get_jobs(first).next;
  if (of_triggers) {
    paused ? scheduler.pause_triggers(group) : scheduler.resume_triggers(group);
  } else {
    paused ? scheduler.pause_jobs(group) : scheduler.resume_jobs(group);
  }
  const char* verb = paused ? "paused" : "resumed";
  const char* kind = of_triggers ? "triggers" : "jobs";
  answer(call, fmt::format("{} the {} of group \"{}\"", verb, kind, group), {{"done", verb}, {"group", group}});
  if (is_empty) note(fmt::format("that group has no {} yet", kind));
}

template <bool Paused>
void change_pause(const Call& call) {
  const std::string verb = Paused ? "paused" : "resumed";
  call.at_most_one_of({"NAME", "--all"});
  if (!call.has("NAME")) call.one_of({"NAME", "--group", "--all"});
  Scheduler scheduler = client_of(call, OpenMode::existing);
  if (call.has("--all")) {
    Paused ? scheduler.pause_all() : scheduler.resume_all();
    return answer(call, verb + " everything", {{"done", verb}, {"all", true}});
  }
  if (!call.has("NAME")) return set_group_paused(call, scheduler, Paused);
  const Subject subject = subject_named(call, scheduler);
  if (subject.is_job) {
    Paused ? scheduler.pause_job(subject.key) : scheduler.resume_job(subject.key);
  } else {
    Paused ? scheduler.pause_trigger(subject.key) : scheduler.resume_trigger(subject.key);
  }
  answer_done(call, verb, subject);
}

void trigger_now(const Call& call) {
  const auto data = call.parsed("--data", [](const std::string& text) { return parse_json(text).as<JobData>("it"); });
  Scheduler scheduler = client_of(call, OpenMode::existing);
  const Key job = job_named(call, scheduler);
  const Explanation why = scheduler.explain(scheduler.trigger_job(job, data.value_or(JobData{})));
  answer_done(call, "triggered", {job, true});
  if (why.reason == Explanation::Reason::no_live_node || why.reason == Explanation::Reason::unknown_type)
    note(why.text);
}

void interrupt_runs(const Call& call) {
  const std::string name = call.required("NAME");
  Scheduler scheduler = client_of(call, OpenMode::existing);
  const std::size_t runs =
      !call.has("--group") && scheduler.interrupt_firing(name) ? 1 : scheduler.interrupt(job_named(call, scheduler));
  if (runs == 0) throw Error{fmt::format("job \"{}\" is not running", name)};
  answer(call, fmt::format("asked {} to stop", counted(runs, "run")), {{"done", "interrupted"}, {"runs", runs}});
}

void retry_firing(const Call& call) {
  const std::string name = call.required("NAME");
  Scheduler scheduler = client_of(call, OpenMode::existing);
  std::optional<std::string> exact;
  std::map<Key, std::string> latest;
  for_each_item([&](const ListQuery& query) { return scheduler.get_failed_firings(query); },
                [&](const FailedFiring& failure) {
                  if (failure.last_run.fire_id == name) exact = name;
                  latest[failure.last_run.job] = failure.last_run.fire_id;
                });
  const auto job = find_key(call, [&](const Key& key) { return latest.contains(key); });
  if (!exact && !job) throw NotFound{fmt::format("\"{}\" has no failed firing; see list --failed", name)};
  const std::string fire_id = exact ? *exact : latest.at(*job);
  scheduler.retry(fire_id);
  answer(call, fmt::format("firing {} is due again", fire_id), {{"done", "retried"}, {"fire_id", fire_id}});
}

void remove_subject(const Call& call) {
  Scheduler scheduler = client_of(call, OpenMode::existing);
  const Subject subject = subject_named(call, scheduler);
  refuse_crontab_job(scheduler, subject.key);
  const Removal removal = subject.is_job ? scheduler.delete_job(subject.key) : scheduler.unschedule_job(subject.key);
  if (removal == Removal::not_found) throw NotFound{quoted_key(subject.key) + " has gone from the store"};
  answer_done(call, "removed", subject);
  if (removal == Removal::already_claimed) note("a run of it goes on: see list --running, and interrupt");
}

std::vector<Option> pause_options() {
  return {{"[NAME]", "", "A job or a trigger"},
          {"-g,--group", "GROUP", "The group of NAME; or with no NAME, all the jobs of this group"},
          trigger_option,
          {"--all", "", "Everything in the store"}};
}

}  // namespace

Subcommand pause_subcommand() {
  return {"pause",
          "Keep a job, a trigger, a group or everything from firing",
          pause_options(),
          {"pause backup", "pause --group billing", "pause --all"},
          change_pause<true>};
}

Subcommand resume_subcommand() {
  return {"resume", "End a pause", pause_options(), {"resume backup", "resume --all"}, change_pause<false>};
}

Subcommand trigger_subcommand() {
  return {"trigger",
          "Run a job once, now, even if it is paused",
          {{"NAME", "", "A job"}, group_option, {"--data", "JSON", "An object to add to its data, for this run"}},
          {"trigger backup", R"(trigger report --data '{"region":"us"}')"},
          trigger_now};
}

Subcommand interrupt_subcommand() {
  return {"interrupt",
          "Ask the runs of a job to stop",
          {{"NAME", "", "A job, or the fire id of one run"}, group_option},
          {"interrupt backup"},
          interrupt_runs};
}

Subcommand retry_subcommand() {
  return {"retry",
          "Run a failed firing again",
          {{"NAME", "", "A fire id, or a job for its latest failed firing"}, group_option},
          {"retry backup", "retry 00665ea3b1c2d3e0"},
          retry_firing};
}

Subcommand remove_subcommand() {
  return {"remove",
          "Remove a job with its triggers, or one trigger",
          {{"NAME", "", "A job or a trigger"}, group_option, trigger_option},
          {"remove backup", "remove weekly --trigger"},
          remove_subject};
}

}  // namespace tickwork::cli
