#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <tickwork/audit_listener.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/scheduler.hpp>

#include "line.hpp"
#include "trail.hpp"

namespace tickwork {
namespace {

using RunsByNumber = std::map<std::uint64_t, JobRun>;

constexpr std::size_t query_page = 2000;

/// "host:pid", which is how the ids of this process's nodes begin.
std::string process_name() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return std::string{host.data()} + ':' + std::to_string(::getpid());
}

/// Whether the node that ran it is the only one that can be told of this outcome.
bool is_told_once(Outcome outcome) {
  return outcome != Outcome::interrupted && outcome != Outcome::abandoned && outcome != Outcome::lost;
}

void erase_claimed(RunsByNumber& runs, const Scheduler& scheduler) {
  for (ListQuery query{.limit = query_page}; !runs.empty();) {
    const auto page = scheduler.get_currently_executing_jobs(query);
    for (const FiringInfo& firing : page.items) runs.erase(firing.fencing_number);
    if (!page.next) return;
    query.after = page.next;
  }
}

/// Takes the runs that the history has out of `runs`, and returns them as it has them.
std::vector<JobRun> extract_recorded(RunsByNumber& runs, const Scheduler& scheduler) {
  std::vector<JobRun> recorded;
  for (HistoryQuery query{.limit = query_page}; !runs.empty();) {
    const auto page = scheduler.history(query);
    if (page.empty()) break;
    for (const JobRun& run : page) {
      if (runs.erase(run.fencing_number) > 0) recorded.push_back(run);
    }
    query.after = page.back().id;
  }
  return recorded;
}

}  // namespace

struct AuditListener::State {
  static constexpr TimePoint never = latest_time;

  State(const std::filesystem::path& path, const AuditOptions& options)
      : trail{path, options}, include_data{options.include_data} {}

  audit::Line line(std::string_view event, TimePoint time = system_clock()->now()) const {
    audit::Line line{event, time};
    line.text("process", process);
    return line;
  }

  Value shown(JobData definition) const {
    if (!include_data) definition.erase("data");
    return definition;
  }

  /// Closes the runs of dead processes. Those that are still claimed are left for the scheduler that clears them up;
  /// since that one may write elsewhere, they are looked at again later.
  void close_orphans(const Scheduler& scheduler) {
    const TimePoint now = scheduler.now();
    next_look = now + std::chrono::seconds{5};
    RunsByNumber runs;
    for (JobRun& run : trail.orphaned_runs()) runs.emplace(run.fencing_number, std::move(run));
    const std::size_t orphans = runs.size();
    erase_claimed(runs, scheduler);
    const bool none_claimed = runs.size() == orphans;

    for (const JobRun& run : extract_recorded(runs, scheduler)) {
      trail.append({.line = audit::ended_line(run, include_data), .closes = run.fencing_number});
    }
    for (const auto& [number, run] : runs) {
      trail.append({.line = audit::ended_unknown_line(run, now), .closes = number});
    }
    if (none_claimed) next_look = never;
  }

  audit::Trail trail;
  const bool include_data;
  const std::string process = process_name();
  /// The first run from this time on calls close_orphans. A listener that is added late starts with one.
  std::atomic<TimePoint> next_look{earliest_time};
};

AuditListener::AuditListener(const std::filesystem::path& path, AuditOptions options) {
  if (options.rotate_bytes == 0) throw InvalidArgument{"AuditOptions::rotate_bytes must be at least 1"};
  state_ = std::make_unique<State>(path, options);
}

AuditListener::~AuditListener() = default;

void AuditListener::job_to_be_executed(const JobExecutionContext& context) {
  JobRun run;
  run.fire_id = context.fire_id();
  run.attempt = context.attempt();
  run.fencing_number = context.fencing_number();
  run.job = context.job_key();
  run.trigger = context.trigger_key();
  run.type = context.job_type();
  run.node = context.node();
  run.scheduled_time = context.scheduled_time();
  run.start_time = context.fire_time();
  state_->trail.answer_for(run.node);
  state_->trail.append({audit::started_line(run, state_->include_data ? &context.data() : nullptr)});

  TimePoint due = state_->next_look;
  if (run.start_time >= due && state_->next_look.compare_exchange_strong(due, State::never)) {
    state_->close_orphans(context.scheduler());
  }
}

void AuditListener::job_was_executed(const JobRun& run) {
  const bool with_result = state_->include_data;
  if (run.outcome == Outcome::vetoed || run.outcome == Outcome::skipped) {
    state_->trail.append({audit::reported_line(run, with_result)});
  } else if (is_told_once(run.outcome) && state_->trail.answers_for(run.node)) {
    state_->trail.append({audit::ended_line(run, with_result)});
  } else {
    state_->trail.append({.line = audit::ended_line(run, with_result),
                          .closes = run.fencing_number,
                          .otherwise = audit::reported_line(run, with_result)});
  }
}

void AuditListener::trigger_misfired(const Misfire& misfire) {
  audit::Line line = state_->line("misfire");
  line.key("job", misfire.job).key("trigger", misfire.trigger).time("first", misfire.first).time("last", misfire.last);
  state_->trail.append({line.value("count", misfire.count).value("runs", misfire.runs).finish()});
}

void AuditListener::schedule_changed(const ScheduleChange& change) {
  audit::Line line = state_->line(to_string(change.kind), change.time);
  if (change.job) line.key("job", *change.job);
  if (change.trigger) line.key("trigger", *change.trigger);
  if (!change.name.empty()) line.text("name", change.name);
  if (change.next_fire_time) line.time("next_fire_time", *change.next_fire_time);
  if (change.job_detail) line.value("job_detail", state_->shown(to_data(*change.job_detail)));
  if (change.trigger_detail) line.value("trigger_detail", state_->shown(to_data(*change.trigger_detail)));
  state_->trail.append({line.finish()});
}

void AuditListener::scheduler_error(const Problem& problem) {
  audit::Line line = state_->line("problem", problem.time);
  state_->trail.append({line.text("kind", to_string(problem.kind)).text("message", problem.message).finish()});
}

void AuditListener::scheduler_started(Scheduler& scheduler) {
  audit::Line line = state_->line("scheduler_started", scheduler.now());
  line.text("node", scheduler.node_id()).text("name", scheduler.name()).text("store", scheduler.store()->name());
  state_->trail.append({line.finish()});
  state_->close_orphans(scheduler);
}

void AuditListener::scheduler_in_standby_mode() { state_->trail.append({state_->line("scheduler_standby").finish()}); }

void AuditListener::scheduler_shutting_down() {
  state_->trail.append({state_->line("scheduler_shutting_down").finish()});
}

void AuditListener::scheduler_shutdown() { state_->trail.append({state_->line("scheduler_shutdown").finish()}); }

}  // namespace tickwork
