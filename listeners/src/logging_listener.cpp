#include <spdlog/spdlog.h>

#include <tickwork/logging_listener.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

std::string shown(const Key& key) { return '"' + printable(to_string(key)) + '"'; }

spdlog::level::level_enum level_of(const JobRun& run) {
  switch (run.outcome) {
    case Outcome::succeeded:
    case Outcome::cancelled:
    case Outcome::vetoed:
    case Outcome::skipped:
      return spdlog::level::info;
    case Outcome::lost:
      return spdlog::level::warn;
    default:
      return run.retry_time ? spdlog::level::warn : spdlog::level::err;
  }
}

}  // namespace

LoggingListener::LoggingListener(std::shared_ptr<spdlog::logger> logger)
    : logger_{logger ? std::move(logger) : spdlog::default_logger()} {
  if (!logger_) throw InvalidArgument{"LoggingListener was given no logger, and spdlog has no default one"};
}

void LoggingListener::job_to_be_executed(const JobExecutionContext& context) {
  if (!logger_->should_log(spdlog::level::info)) return;
  logger_->info("job {} started: trigger {}, due {}, firing {}, attempt {}", shown(context.job_key()),
                shown(context.trigger_key()), format_time(context.scheduled_time()), context.fire_id(),
                context.attempt());
}

void LoggingListener::job_was_executed(const JobRun& run) {
  const auto level = level_of(run);
  if (!logger_->should_log(level)) return;
  logger_->log(level, "job {} {} after {}: firing {}, attempt {}{}{}", shown(run.job), to_string(run.outcome),
               format_duration(run.end_time - run.start_time), printable(run.fire_id), run.attempt,
               run.retry_time ? ", due again " + format_time(*run.retry_time) : "",
               run.error.empty() ? "" : ": " + printable(run.error));
}

void LoggingListener::trigger_misfired(const Misfire& misfire) {
  logger_->warn("trigger {} of job {} missed {} slot{} from {} to {}; {}", shown(misfire.trigger), shown(misfire.job),
                misfire.count, misfire.count == 1 ? "" : "s", format_time(misfire.first), format_time(misfire.last),
                misfire.runs ? "catching up" : "skipping");
}

void LoggingListener::schedule_changed(const ScheduleChange& change) {
  if (!logger_->should_log(spdlog::level::info)) return;
  std::string text{to_string(change.kind)};
  if (change.job) text += " job " + shown(*change.job);
  if (change.trigger) text += " trigger " + shown(*change.trigger);
  if (!change.name.empty()) text += ' ' + shown(change.name);
  if (change.trigger_detail) text += ": " + printable(change.trigger_detail->describe());
  if (change.next_fire_time) text += "; next " + format_time(*change.next_fire_time);
  logger_->info("{}", text);
}

void LoggingListener::scheduler_started(Scheduler& scheduler) {
  logger_->info("scheduler \"{}\" started as {} on {}", printable(scheduler.name()), printable(scheduler.node_id()),
                printable(scheduler.store()->name()));
}

void LoggingListener::scheduler_in_standby_mode() { logger_->info("scheduler in standby"); }

void LoggingListener::scheduler_shutting_down() { logger_->info("scheduler shutting down"); }

void LoggingListener::scheduler_shutdown() {
  logger_->info("scheduler shut down");
  logger_->flush();
}

}  // namespace tickwork
