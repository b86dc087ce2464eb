#pragma once

/// Listeners are called with no lock held, from several threads at once, and may call any Scheduler method. What they
/// throw is reported, and stops nothing. One object may be several kinds of listener.
///
/// What comes before a run is told on the run's pool thread. What a call of yours changed is told on your thread
/// before the call returns. Everything else is told after its commit, in order, on one thread kept for that.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job.hpp>
#include <tickwork/job_detail.hpp>
#include <tickwork/job_run.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork {

/// Chooses jobs or triggers by their keys. Combine matchers with &&, || and !.
class Matcher {
 public:
  /// Matches every key.
  Matcher() = default;
  explicit Matcher(std::function<bool(const Key&)> predicate) : predicate_{std::move(predicate)} {}
  static Matcher key(Key key);
  static Matcher group(std::string group);

  bool operator()(const Key& key) const { return !predicate_ || predicate_(key); }

  friend Matcher operator&&(Matcher a, Matcher b);
  friend Matcher operator||(Matcher a, Matcher b);
  friend Matcher operator!(Matcher matcher);

 private:
  std::function<bool(const Key&)> predicate_;
};

/// Hears of the runs of jobs whose keys match.
class JobListener {
 public:
  virtual ~JobListener() = default;

  virtual void job_to_be_executed(const JobExecutionContext& /*context*/) {}
  virtual void job_execution_vetoed(const JobExecutionContext& /*context*/) {}
  /// Once for each attempt, whatever its Outcome, including those of a dead node that this one cleared up.
  virtual void job_was_executed(const JobRun& /*run*/) {}
};

/// Slots that were missed, and what was done about them.
struct Misfire {
  Key trigger;
  Key job;
  TimePoint first;
  TimePoint last;
  std::uint64_t count = 1;
  MisfirePolicy policy = MisfirePolicy::run_once;
  /// Whether a run follows.
  bool runs = false;
};

/// Hears of the firings of triggers whose keys match.
class TriggerListener {
 public:
  virtual ~TriggerListener() = default;

  virtual void trigger_fired(const JobExecutionContext& /*context*/) {}
  /// Returning true ends the firing as vetoed, without running the job.
  virtual bool veto_job_execution(const JobExecutionContext& /*context*/) { return false; }
  virtual void trigger_misfired(const Misfire& /*misfire*/) {}
  /// Follows JobListener::job_was_executed.
  virtual void trigger_complete(const JobRun& /*run*/) {}
};

/// A committed change to the schedule.
struct ScheduleChange {
  enum class Kind : std::uint8_t {
    job_added,
    job_changed,
    job_deleted,
    job_paused,
    job_resumed,
    job_scheduled,  ///< It gained a trigger.
    job_rescheduled,
    job_unscheduled,
    job_triggered,  ///< By trigger_job, retry or a follow-up.
    job_interrupted,
    trigger_finalized,
    trigger_paused,
    trigger_resumed,
    jobs_paused,  ///< `name` is the group, here and in the next three.
    jobs_resumed,
    triggers_paused,
    triggers_resumed,
    all_paused,
    all_resumed,
    calendar_added,  ///< `name` is its name, here and in the next two.
    calendar_deleted,
    limit_set,
  };

  Kind kind = Kind::job_added;
  TimePoint time{};
  std::optional<Key> job{};
  std::optional<Key> trigger{};
  std::string name{};
  /// The new definition, where a job or a trigger was added or changed.
  std::optional<JobDetail> job_detail{};
  std::optional<Trigger> trigger_detail{};
  std::optional<TimePoint> next_fire_time{};
};

std::string_view to_string(ScheduleChange::Kind kind);

/// Something that an operator should know. Each also goes to the scheduler's logger.
struct Problem {
  enum class Kind : std::uint8_t {
    store_failed,  ///< Once for each outage.
    store_recovered,
    store_warning,
    listener_threw,
    unknown_type,
    unreadable_record,
    dropped_declaration,
    rejected_request,
    missing_follow_up,
    node_died,
    claim_lost,
    stop_ignored,  ///< A job runs on, 10 s after its stop token was set.
    overloaded,    ///< Work is late because every thread is busy.
    clock,
  };

  Kind kind = Kind::store_failed;
  std::string message;
  TimePoint time{};
};

std::string_view to_string(Problem::Kind kind);

/// Hears of this scheduler's life, its problems, and the changes made through it. Matchers do not apply.
class SchedulerListener {
 public:
  virtual ~SchedulerListener() = default;

  /// Told on the thread that called start(), before any job runs; and again after each standby.
  virtual void scheduler_started(Scheduler& /*scheduler*/) {}
  virtual void scheduler_in_standby_mode() {}
  virtual void scheduler_shutting_down() {}
  /// The last call that a started scheduler makes by itself.
  virtual void scheduler_shutdown() {}
  virtual void scheduler_error(const Problem& /*problem*/) {}
  virtual void schedule_changed(const ScheduleChange& /*change*/) {}
};

}  // namespace tickwork
