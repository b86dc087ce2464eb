#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <tickwork/job_data.hpp>
#include <tickwork/key.hpp>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork {

/// How often, and how soon, a firing is tried again after it fails.
struct RetryPolicy {
  /// Failed attempts after which the firing is given up. Attempts that a crash cut short are counted apart.
  int attempts = 5;
  /// The wait after the first failure. Each later one is `multiplier` times the last, up to `max_delay`.
  AnyDuration delay = std::chrono::seconds{1};
  double multiplier = 2;
  AnyDuration max_delay = std::chrono::hours{1};
  /// Each wait grows by a random share of itself, up to this one (0 to 1), and still keeps to `max_delay`.
  double jitter = 0.25;

  static RetryPolicy none() { return {.attempts = 1}; }
  static RetryPolicy fixed(int attempts, AnyDuration delay) {
    return {.attempts = attempts, .delay = delay, .multiplier = 1, .max_delay = delay, .jitter = 0};
  }
  static RetryPolicy exponential(int attempts, AnyDuration delay, AnyDuration max_delay = std::chrono::hours{1}) {
    return {.attempts = attempts, .delay = delay, .max_delay = max_delay};
  }

  friend bool operator==(const RetryPolicy&, const RetryPolicy&) = default;
};

/// What a firing of a non-concurrent job does when it is due while another runs.
enum class IfRunning : std::uint8_t {
  wait,           ///< It starts when the other has ended. It holds no thread meanwhile.
  skip,           ///< It is dropped, and recorded as skipped.
  stop_previous,  ///< It sets the other's stop token, and waits.
};

/// A job to run when a firing of this one has ended for good, retries included. Its data gains the object "previous",
/// with "job", "group", "fire_id", "outcome", "result" and "error".
struct FollowUp {
  enum class On : std::uint8_t { success, failure, either };

  /// A stored job, usually a durable one.
  Key job{};
  On on = On::success;

  friend bool operator==(const FollowUp&, const FollowUp&) = default;
};

/// A job as it is stored: which registered type runs, with what data, and under which rules.
struct JobDetail {
  Key key{};
  /// The name given to Scheduler::register_job. Only nodes that registered it run this job.
  std::string type{};
  JobData data{};
  std::string description{};

  /// Stays stored when it has no trigger.
  bool durable = false;
  /// No two of its runs overlap, on any node.
  bool non_concurrent = false;
  /// A run that a crash cut short is reported and not run again.
  bool at_most_once = false;
  /// It may call JobExecutionContext::save. Such a job is always non-concurrent.
  bool saves_data = false;
  /// Anything but `wait` makes the job non-concurrent.
  IfRunning if_running = IfRunning::wait;

  /// Unset, a one-shot gets RetryPolicy{}, and a repeating trigger or an at-most-once job gets one attempt.
  std::optional<RetryPolicy> retry{};
  /// The stop token is set when a run has lasted this long.
  std::optional<AnyDuration> timeout{};
  /// The name of a limit from Scheduler::set_concurrency_limit, which its runs count against.
  std::string limit{};
  std::vector<FollowUp> follow_ups{};

  bool runs_alone() const { return non_concurrent || saves_data || if_running != IfRunning::wait; }

  friend bool operator==(const JobDetail&, const JobDetail&) = default;
};

/// Throws InvalidArgument, naming the field, unless `job` can be stored.
void check_job(const JobDetail& job);

}  // namespace tickwork
