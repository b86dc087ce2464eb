#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <tickwork/job.hpp>
#include <tickwork/job_store.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/listeners.hpp>
#include <tickwork/queries.hpp>
#include <tickwork/scheduler_options.hpp>
#include <utility>
#include <vector>

namespace tickwork {

namespace detail {
struct Engine;
}

/// Keeps jobs and triggers in a store and, once started, runs those that are due. One that is never started is a
/// client of the store, and needs no job code.
///
/// Every method is thread-safe, and may be called from jobs and listeners. When a call returns, its change is stored.
/// A call that throws changed nothing, unless it throws OutcomeUnknown.
class Scheduler {
 public:
  explicit Scheduler(std::shared_ptr<JobStore> store, SchedulerOptions options = {});
  /// Shuts down. No job or listener is called after it.
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // ---- Job types. Each name is registered once, before or after start().

  template <std::derived_from<Job> JobType>
  void register_job(const std::string& type) {
    register_job(type, [] { return std::make_unique<JobType>(); });
  }
  /// `factory` returns a std::unique_ptr to a new job for each run. Several threads may call it at once.
  template <class Factory>
    requires std::convertible_to<std::invoke_result_t<Factory&>, std::unique_ptr<Job>>
  void register_job(const std::string& type, Factory factory) {
    add_type(type, [make = std::make_shared<Factory>(std::move(factory)), type](JobExecutionContext& context) {
      const std::unique_ptr<Job> job = (*make)();
      if (!job) throw Error{"the factory of job type \"" + type + "\" returned no job"};
      job->execute(context);
    });
  }
  /// `body` is the job. Several threads may call it at once.
  template <std::invocable<JobExecutionContext&> Body>
  void register_job(const std::string& type, Body body) {
    add_type(type, [run = std::make_shared<Body>(std::move(body))](JobExecutionContext& context) { (*run)(context); });
  }

  // ---- Scheduling. A trigger that can never fire is an InvalidArgument.

  /// Stores a job and its trigger. Returns the first fire time, or none where a taken key was kept.
  std::optional<TimePoint> schedule_job(const JobDetail& job, const Trigger& trigger,
                                        IfExists if_exists = IfExists::fail);
  /// Stores all the pairs or none. A job may come several times, the same each time, with triggers of different keys.
  void schedule_jobs(std::span<const std::pair<JobDetail, Trigger>> pairs, IfExists if_exists = IfExists::fail);
  template <std::ranges::input_range Pairs>
    requires(!std::convertible_to<Pairs, std::span<const std::pair<JobDetail, Trigger>>>)
  void schedule_jobs(Pairs&& pairs, IfExists if_exists = IfExists::fail) {
    std::vector<std::pair<JobDetail, Trigger>> copies;
    for (auto&& [job, trigger] : pairs) {
      copies.emplace_back(job, trigger);
      if (copies.size() > limits::batch_size) break;
    }
    schedule_jobs(copies, if_exists);
  }
  void schedule_jobs(std::initializer_list<std::pair<JobDetail, Trigger>> pairs, IfExists if_exists = IfExists::fail) {
    schedule_jobs(std::span{pairs.begin(), pairs.size()}, if_exists);
  }
  /// Stores a job with no trigger, and so makes it durable.
  void add_job(JobDetail job, IfExists if_exists = IfExists::fail);
  /// Gives a stored job one more trigger.
  std::optional<TimePoint> add_trigger(const Key& job, const Trigger& trigger, IfExists if_exists = IfExists::fail);
  /// Gives a stored trigger a new definition, and a new key if `trigger` has one. It keeps its job, its pause and its
  /// owed firings, and replays no past. Returns the next fire time.
  std::optional<TimePoint> reschedule_job(const Key& trigger_key, const Trigger& trigger);
  /// Runs a stored job once, now, even if it is paused. Returns the key of the trigger that does so.
  Key trigger_job(const Key& job, const JobData& data = {});

  /// Removes a trigger and its owed firings, and with its last trigger a job that is not durable.
  Removal unschedule_job(const Key& trigger);
  /// Removes a job with its triggers, owed firings and retries.
  Removal delete_job(const Key& job);
  /// The same for many, in one commit. The answers are in the order of the keys.
  std::vector<Removal> unschedule_jobs(const std::vector<Key>& triggers);
  std::vector<Removal> delete_jobs(const std::vector<Key>& jobs);
  /// Removes every job, trigger and calendar. It commits in parts: if it throws, repeat it.
  void clear();

  // ---- Declaring: for schedules that the program states at every start.

  /// Makes the store hold this job and trigger. The same definition as last time changes nothing, so a missed run is
  /// still owed and a finished one-shot stays finished. A changed one keeps its pause, its saved data and its owed
  /// firings, and replays no past. Call it once for each trigger of a job.
  void declare(const JobDetail& job, const Trigger& trigger);
  /// The same for many, in one commit: all the pairs or none.
  void declare_all(std::span<const std::pair<JobDetail, Trigger>> pairs);
  /// Declares a durable job.
  void declare(JobDetail job);
  /// What prune() would remove. start() reports it too.
  DroppedDeclarations dropped_declarations() const;
  DroppedDeclarations prune();

  // ---- Pausing. Slots of a repeating trigger that pass meanwhile are skipped; a one-shot or a retry runs on resume.
  // Triggers added to a paused job or group start out paused. A call on many triggers commits them in parts: if it
  // throws OutcomeUnknown or the process dies, repeat it.

  void pause_trigger(const Key& trigger);
  void resume_trigger(const Key& trigger);
  void pause_job(const Key& job);
  void resume_job(const Key& job);
  void pause_triggers(const std::string& group);
  void resume_triggers(const std::string& group);
  void pause_jobs(const std::string& group);
  void resume_jobs(const std::string& group);
  void pause_all();
  /// Ends every pause, however it was made.
  void resume_all();

  // ---- Runs

  /// Sets the stop token of each run of the job, on whichever node. Returns how many there are.
  std::size_t interrupt(const Key& job);
  bool interrupt_firing(const std::string& fire_id);
  /// Runs a failed firing again, with the same fire id, scheduled time and data, and a fresh count of attempts. Its
  /// job comes back if it has gone.
  void retry(const std::string& fire_id);

  // ---- Calendars and limits

  /// Replacing a calendar plans its triggers again. One that excludes all future time is an InvalidArgument.
  void add_calendar(const std::string& name, std::shared_ptr<const Calendar> calendar,
                    IfExists if_exists = IfExists::replace);
  template <std::derived_from<Calendar> Kind>
  void add_calendar(const std::string& name, Kind calendar, IfExists if_exists = IfExists::replace) {
    add_calendar(name, std::make_shared<const Kind>(std::move(calendar)), if_exists);
  }
  /// Throws InvalidArgument while a trigger uses it.
  bool delete_calendar(const std::string& name);
  /// Null where there is none.
  std::shared_ptr<const Calendar> get_calendar(const std::string& name) const;
  std::vector<std::string> get_calendar_names() const;
  /// At most `runs` runs at once, on all nodes together, of the jobs whose `limit` is `name`.
  void set_concurrency_limit(const std::string& name, std::size_t runs);

  // ---- Queries

  std::optional<JobDetail> get_job_detail(const Key& job) const;
  std::optional<JobInfo> get_job(const Key& job) const;
  std::optional<TriggerInfo> get_trigger(const Key& trigger) const;
  TriggerState get_trigger_state(const Key& trigger) const;
  Page<JobInfo> get_jobs(const ListQuery& query = {}) const;
  Page<TriggerInfo> get_triggers(const ListQuery& query = {}) const;
  std::vector<std::string> get_job_group_names() const;
  std::vector<std::string> get_trigger_group_names() const;
  std::vector<std::string> get_paused_job_groups() const;
  std::vector<std::string> get_paused_trigger_groups() const;
  /// Takes only `after` and `limit` from `query`, as do the next four.
  Page<TriggerInfo> get_triggers_of_job(const Key& job, const ListQuery& query = {}) const;
  /// The firings that any node has claimed. Under load that includes some that start in the next few milliseconds.
  Page<FiringInfo> get_currently_executing_jobs(const ListQuery& query = {}) const;
  /// Claimed firings and owed ones, such as retries; the oldest first.
  Page<FiringInfo> get_firings(const ListQuery& query = {}) const;
  /// Those that retry() can run again; the oldest first.
  Page<FailedFiring> get_failed_firings(const ListQuery& query = {}) const;
  Page<RejectedRequest> get_rejected_requests(const ListQuery& query = {}) const;
  std::vector<JobRun> history(const HistoryQuery& query = {}) const;

  /// Up to `count` coming fire times of a stored trigger, with its calendar, jitter and remaining runs.
  std::vector<TimePoint> next_times(const Key& trigger, std::size_t count) const;
  /// Why a trigger is not firing now. Given a job's key that no trigger has, it explains the job's first trigger.
  Explanation explain(const Key& trigger) const;
  Status status() const;
  /// Never throws for the store's sake: a store that fails is among the problems.
  Health health() const;
  Metrics metrics() const;

  // ---- Listeners

  /// Adds `listener` as each of JobListener, TriggerListener and SchedulerListener that it is. `matcher` is asked
  /// about the job's key for the first, and the trigger's for the second.
  template <class Listener>
    requires std::derived_from<Listener, JobListener> || std::derived_from<Listener, TriggerListener> ||
             std::derived_from<Listener, SchedulerListener>
  void add_listener(const std::shared_ptr<Listener>& listener, const Matcher& matcher = {}) {
    add_listener(dynamic_cast<const void*>(listener.get()), std::dynamic_pointer_cast<JobListener>(listener),
                 std::dynamic_pointer_cast<TriggerListener>(listener),
                 std::dynamic_pointer_cast<SchedulerListener>(listener), matcher);
  }
  /// A call to it that is under way on another thread may still finish.
  template <class Listener>
  bool remove_listener(const std::shared_ptr<Listener>& listener) {
    return remove_listener_at(dynamic_cast<const void*>(listener.get()));
  }

  // ---- Life cycle. A scheduler that was shut down cannot start again, but is still a client of its store.

  /// Starts to run jobs, or goes on after standby(). Returns at once, and installs no signal handler.
  void start();
  void start_delayed(AnyDuration delay);
  /// Starts no more runs until start(). Those under way go on.
  void standby();
  /// Starts, waits for SIGINT, SIGTERM or shutdown(), and shuts down. A second signal sets the jobs' stop tokens.
  void run();
  /// Starts no more runs, and waits until those under way have ended and are stored. Called from one of this
  /// scheduler's jobs or listeners, it does not wait.
  void shutdown();
  /// The same, but sets the stop tokens of the jobs that still run after `grace`.
  void shutdown(AnyDuration grace);
  /// Begins a shutdown, and returns at once.
  void request_shutdown();

  bool is_started() const;
  bool is_in_standby_mode() const;
  bool is_shutdown() const;
  const std::string& name() const;
  /// This scheduler as a node: "host:pid:random".
  std::string node_id() const;
  /// The time by which it schedules: the store's where that has a clock, as of the last contact.
  TimePoint now() const;
  const std::shared_ptr<JobStore>& store() const;

 private:
  void add_type(const std::string& type, std::function<void(JobExecutionContext&)> body);
  void add_listener(const void* identity, std::shared_ptr<JobListener> job, std::shared_ptr<TriggerListener> trigger,
                    std::shared_ptr<SchedulerListener> scheduler, const Matcher& matcher);
  bool remove_listener_at(const void* identity);

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace tickwork
