#pragma once

/// The figures behind the dashboard, with no HTTP: those of the whole store, whichever nodes did the work.

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/queries.hpp>
#include <vector>

namespace tickwork {

class Scheduler;
namespace detail {
class RunLog;
}

/// Whether an attempt ended badly: it failed, timed out, was interrupted or was abandoned.
bool is_failure(Outcome outcome);

/// What some ended attempts add up to.
struct RunTotals {
  /// Indexed by Outcome.
  decltype(Metrics::runs) runs{};
  Duration total_run_time{};
  /// From the scheduled time to the start, for first attempts: see Metrics::lateness_bounds.
  decltype(Metrics::lateness_counts) lateness_counts{};
  Duration total_lateness{};
  Duration max_lateness{};

  std::uint64_t count() const;
  std::uint64_t count(Outcome outcome) const { return runs.at(static_cast<std::size_t>(outcome)); }
  std::uint64_t failures() const;
  /// None where there was no first attempt.
  std::optional<Duration> mean_lateness() const;
};

/// Attempts by the time at which they ended.
struct Activity {
  /// Where the first step starts. The last step holds the present.
  TimePoint from;
  Duration step{};
  std::vector<RunTotals> steps;
  RunTotals total;
  /// When the oldest known run ended. What happened before it is unknown.
  std::optional<TimePoint> history_start;
};

/// A trigger's next time, or a retry's.
struct UpcomingRun {
  Key job;
  Key trigger;
  std::string type;
  TimePoint time;
  /// Set for a firing that is owed.
  std::string fire_id;
};

/// The first of these that holds for a job.
enum class JobState : std::uint8_t {
  running,
  paused,    ///< The job is, or each of its unfinished triggers.
  retrying,  ///< A firing is owed.
  blocked,   ///< It waits for another run to end.
  late,      ///< It has been due for over JobSummary::late_after.
  scheduled,
  idle,  ///< It has no time left, or no trigger.
};

std::string_view to_string(JobState state);
std::optional<JobState> job_state_named(std::string_view name);

struct JobSummary {
  static constexpr Duration late_after = std::chrono::seconds{5};
  /// Of a job with more triggers, only this many are looked at.
  static constexpr std::size_t most_triggers = 20;

  struct LastRun {
    TimePoint start_time;
    TimePoint end_time;
    Outcome outcome = Outcome::succeeded;
  };

  JobInfo job;
  std::vector<TriggerInfo> triggers;
  JobState state = JobState::idle;
  /// Of the triggers that are not paused.
  std::optional<TimePoint> next_fire_time{};
  std::optional<LastRun> last_run{};
};

/// Which jobs to list. Each filter that is set must match.
struct JobFilter {
  ListQuery list{};
  std::optional<std::string> type{};
  std::optional<JobState> state{};
  /// Only jobs whose last run was a failure.
  bool failing = false;
};

/// The 24 hours before now and the 24 after, for one page of jobs.
struct Timeline {
  static constexpr Duration step = std::chrono::minutes{15};
  /// A trigger's times in one cell are counted up to this.
  static constexpr std::uint32_t most_planned = 30;

  struct Cell {
    /// The attempts that started in it, and those of them that were failures.
    std::uint32_t runs = 0;
    std::uint32_t failures = 0;
    /// The attempts that went on into it from an earlier cell, or are still under way.
    std::uint32_t ongoing = 0;
    /// The times that are due in it. One that is overdue counts in the cell that holds the present.
    std::uint32_t planned = 0;
  };
  struct Row {
    JobSummary job;
    std::vector<Cell> cells;
  };

  TimePoint now;
  /// Where the first cell starts.
  TimePoint from;
  /// As in Activity.
  std::optional<TimePoint> history_start;
  Page<Row> rows;
};

/// Answers an operator's questions about a scheduler's store. The scheduler must outlive it, and need not be started.
///
/// It keeps an outline of the newest runs in the history, and each call reads only those that have ended since the
/// last: keep one Monitor rather than making one for each question. Thread-safe, and it never writes to the store.
class Monitor {
 public:
  /// The most runs that it looks back on, however long the history is.
  static constexpr std::size_t most_runs = 250'000;

  explicit Monitor(const Scheduler& scheduler);
  ~Monitor();
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  /// The last `steps` (1 to 10,000) periods of length `step`, which start at multiples of it.
  Activity activity(AnyDuration step, std::size_t steps) const;
  /// The attempts that have ended since this object was made. It misses any that left the history between two calls.
  RunTotals totals() const;

  /// The first `count` (1 to 100) things that are due, or will be within a year; the earliest first. Work that is
  /// paused, or waits for another run, is left out.
  std::vector<UpcomingRun> upcoming(std::size_t count) const;

  /// A call gives up after about a tenth of a second, so with a type or a state a page may be short, or empty, and
  /// still have a `next`.
  Page<JobSummary> find_jobs(const JobFilter& filter = {}) const;
  std::optional<JobSummary> find_job(const Key& job) const;
  Timeline timeline(const JobFilter& filter = {}) const;

  /// Up to `count` (1 to 1,000) of the firings that Scheduler::retry can run again, the newest first. `before` is the
  /// name in the `next` of the page before.
  Page<FailedFiring> latest_failures(std::size_t count, std::string_view before = {}) const;

  /// Status, health and totals() in Prometheus's text format. A store that fails gives `tickwork_store_up 0`.
  /// The jobs of `hidden_group` are left out of the count of jobs.
  std::string prometheus_text(std::string_view hidden_group = {}) const;

 private:
  const Scheduler& scheduler_;
  std::unique_ptr<detail::RunLog> log_;
};

}  // namespace tickwork
