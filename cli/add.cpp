// tickwork add

#include <fmt/core.h>

#include <tickwork/command_job.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/crontab.hpp>
#include <tickwork/json.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/simple_trigger.hpp>

#include "output.hpp"
#include "store.hpp"

namespace tickwork::cli {
namespace {

Duration positive_duration(const std::string& text) {
  const Duration duration = parse_duration(text);
  if (duration <= Duration::zero()) throw InvalidArgument{"it must be positive"};
  return duration;
}

Trigger timing_of(const Call& call) {
  const std::string_view when = call.one_of({"--cron", "--every", "--at", "--in"});
  if (when != "--cron") call.at_most_one_of({when, "--dialect"});
  if (when != "--cron" && when != "--at") call.at_most_one_of({when, "--zone"});
  const auto dialect = call.parsed("--dialect", cron_dialect_named);
  const TimeZone zone{call.value("--zone").value_or("")};
  return *call.parsed(when, [&](const std::string& text) -> Trigger {
    if (when == "--cron") return CronTrigger{CronExpression{text, dialect}, zone};
    if (when == "--every") return SimpleTrigger::every(positive_duration(text));
    if (when == "--at") return SimpleTrigger::at(parse_time(text, zone));
    return SimpleTrigger::after(parse_duration(text));
  });
}

Trigger trigger_of(const Call& call) {
  Trigger trigger = timing_of(call);
  trigger = trigger.with_priority(static_cast<int>(call.number("--priority", default_priority, INT32_MIN, INT32_MAX)));
  if (call.has("--times")) trigger = trigger.times(call.number("--times", 1, 1, INT64_MAX));
  return call.has("--no-catch-up") ? trigger.on_misfire(MisfirePolicy::skip) : trigger;
}

JobDetail command_job_of(const Call& call, const Key& key) {
  if (call.command.empty()) throw InvalidArgument{"give a command after --, or --type for an application's job"};
  if (call.has("--data")) throw InvalidArgument{"--data goes with --type, and not with a command"};
  Command command{.arguments = call.command,
                  .directory = call.has("--directory") ? std::filesystem::absolute(call.required("--directory"))
                                                       : std::filesystem::current_path()};
  for (const std::string& setting : call.values("--env")) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InvalidArgument{"--env takes NAME=VALUE"};
    command.environment.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return command_job(key, command);
}

JobDetail application_job_of(const Call& call, const Key& key) {
  if (!call.command.empty()) throw InvalidArgument{"--type and a command do not go together"};
  call.one_of({"--type", "--env", "--directory"});
  const std::string type = call.required("--type");
  const auto data = call.parsed("--data", [](const std::string& text) { return parse_json(text).as<JobData>("it"); });
  return {.key = key, .type = type, .data = data.value_or(JobData{}), .at_most_once = type == command_job_type};
}

JobDetail job_of(const Call& call) {
  const Key key{call.required("NAME"), call.value("--group").value_or(std::string{default_group})};
  JobDetail job = call.has("--type") ? application_job_of(call, key) : command_job_of(call, key);
  job.description = call.value("--description").value_or("");
  job.durable = call.has("--keep");
  if (const auto rule = call.at_most_one_of({"--at-most-once", "--at-least-once"}); !rule.empty()) {
    job.at_most_once = rule == "--at-most-once";
  }
  if (const auto timeout = call.parsed("--timeout", positive_duration)) job.timeout = *timeout;
  if (call.has("--attempts")) job.retry = {.attempts = static_cast<int>(call.number("--attempts", 1, 1, 1'000'000))};

  const std::string overlap = call.value("--overlap").value_or("allow");
  job.non_concurrent = overlap != "allow";
  if (overlap == "skip") job.if_running = IfRunning::skip;
  if (overlap == "stop_previous") job.if_running = IfRunning::stop_previous;
  if (job.non_concurrent && job.if_running == IfRunning::wait && overlap != "wait") {
    throw InvalidArgument{fmt::format("--overlap: \"{}\" is not allow, skip, wait or stop_previous", overlap)};
  }
  check_job(job);
  return job;
}

void add_job(const Call& call) {
  JobDetail job = job_of(call);
  const Trigger trigger = trigger_of(call);
  if (call.has("--cron") && !trigger.next_after(std::chrono::system_clock::now())) {
    throw InvalidArgument{"--cron: it will never fire: " + trigger.describe()};
  }
  Scheduler scheduler = client_of(call, OpenMode::create);
  job.key = find_job(call, scheduler).value_or(job.key);
  refuse_crontab_job(scheduler, job.key);
  std::optional<TimePoint> first;
  try {
    first = scheduler.schedule_job(job, trigger, call.has("--replace") ? IfExists::replace : IfExists::fail);
  } catch (const AlreadyExists&) {
    throw AlreadyExists{quoted_key(job.key) + " already exists; use --replace, or another name"};
  }
  answer(call, fmt::format("added job {}, first due {}", quoted_key(job.key), local_time(first)),
         {{"done", "added"}, {"job", job.key.name}, {"group", job.key.group}, {"next_fire_time", time_value(first)}});
  if (job.key.group == default_group && job.key.name.find('.') != std::string::npos) {
    note("the dot is part of the job's name; to put a job in a group, use --group");
  }
  if (call.has("--at") && first && *first < scheduler.now()) note("that time has passed, so the job is due at once");
}

}  // namespace

Subcommand add_subcommand() {
  return {"add",
          "Schedule the command that follows --, or an application's job",
          {{"NAME", "", "The job's name"},
           {"--cron", "EXPR", "Run it when this expression matches"},
           {"--every", "DUR", "Run it now, and at this interval"},
           {"--at", "TIME", "Run it once, at this time"},
           {"--in", "DUR", "Run it once, after this long"},
           {"--zone", "Z", "The IANA zone of --cron or --at; by default the machine's"},
           {"--dialect", "D", "The dialect of --cron: quartz, spring or unix"},
           {"--times", "N", "Stop after this many runs"},
           {"--no-catch-up", "", "Drop missed times; by default they become one run"},
           {"--priority", "N", "Among due jobs, the higher goes first (5)"},
           {"--timeout", "DUR", "Stop a run that lasts this long"},
           {"--overlap", "RULE", "If it is due while it runs: allow (default), skip, wait or stop_previous"},
           {"--attempts", "N", "Try a run that fails this many times in all"},
           {"--at-least-once", "", "Run it again if a crash cuts it short; the default with --type"},
           {"--at-most-once", "", "Do not; the default for a command"},
           {"-e,--env", "NAME=VALUE", "Set a variable for the command; may be repeated", true},
           {"-C,--directory", "DIR", "Where the command runs; by default here"},
           {"--type", "T", "A job type that an application has registered"},
           {"--data", "JSON", "That job's data, an object"},
           {"-g,--group", "GROUP", "The job's group"},
           {"--description", "TEXT", "A note for people"},
           {"--keep", "", "Keep the job after its last run, so that it can be triggered"},
           {"--replace", "", "Replace a job of this name"}},
          {R"(add backup --cron "0 3 * * *" --timeout 2h --overlap skip -- restic backup /srv)",
           "add sync --every 90s -- sh -c 'fetch | load'",
           R"(add eu --at "2027-03-01 09:00" --type report --data '{"region":"eu"}')"},
          add_job,
          true};
}

}  // namespace tickwork::cli
