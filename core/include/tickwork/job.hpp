#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <tickwork/error.hpp>
#include <tickwork/job_data.hpp>
#include <tickwork/key.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

class Scheduler;
namespace detail {
struct Execution;
}

/// All that one run knows and can decide. It is valid until the run ends, and belongs to the run's thread; hand other
/// threads the stop token.
class JobExecutionContext {
 public:
  JobExecutionContext(detail::Execution& execution, Scheduler& scheduler)
      : execution_{execution}, scheduler_{scheduler} {}

  const Key& job_key() const;
  const Key& trigger_key() const;
  std::string job_type() const;
  /// The job's data, under the trigger's, under what earlier runs saved.
  const JobData& data() const;

  /// When it was due. After missed slots, the latest of them.
  TimePoint scheduled_time() const;
  /// When this attempt started.
  TimePoint fire_time() const;
  std::optional<TimePoint> previous_fire_time() const;
  std::optional<TimePoint> next_fire_time() const;
  /// How many slots this run stands for, and the first of them. Without missed slots: 1, and scheduled_time().
  std::uint64_t slot_count() const;
  TimePoint first_scheduled_time() const;

  /// The same for every attempt at this firing, and never used for another: a key for making work idempotent.
  std::string fire_id() const;
  /// From 1. Failures and crashes both raise it.
  int attempt() const;
  /// Never reused, and higher for each later attempt at a firing and each later run of a non-concurrent job. A
  /// resource that refuses lower numbers than it has seen is safe from a frozen node that wakes up.
  std::uint64_t fencing_number() const;
  /// The id of the node that runs it.
  std::string node() const;
  Scheduler& scheduler() const { return scheduler_; }

  /// Set by Scheduler::interrupt, a time-out, the end of a shutdown's grace, or the loss of the claim.
  std::stop_token stop_token() const;
  /// Throws Interrupted if the stop token is set.
  void throw_if_stopped() const;

  /// Goes into the history and to follow-ups, whether the run returns or throws.
  void set_result(Value result);
  const Value& result() const;
  /// Later runs of the job find this entry in data(). It is stored with the outcome, whether the run returns or
  /// throws. Throws InvalidArgument unless the job has `saves_data`.
  void save(std::string name, Value value);
  /// Removes this run's trigger, or all of the job's, in the commit that ends the run. The firing is not retried.
  void unschedule_trigger();
  void unschedule_all_triggers();

 private:
  detail::Execution& execution_;
  Scheduler& scheduler_;
  mutable std::optional<Key> job_key_;
  mutable std::optional<Key> trigger_key_;
};

/// The work itself. Each run gets a fresh instance, on a pool thread.
class Job {
 public:
  virtual ~Job() = default;

  /// Returning means done. Throwing anything fails the attempt.
  virtual void execute(JobExecutionContext& context) = 0;
};

/// Thrown by a job that gives way to its stop token. After a shutdown's grace the firing stays owed; after
/// Scheduler::interrupt it is cancelled; after a time-out the attempt has failed.
class Interrupted : public Error {
 public:
  Interrupted() : Error{"the run was asked to stop"} {}
  using Error::Error;
};

/// Thrown by a job to fail the attempt and choose the wait before the next. It counts against the job's retry
/// policy, or against RetryPolicy{} where there is none.
class RetryAfter : public Error {
 public:
  explicit RetryAfter(AnyDuration delay, const std::string& reason = "the job asked to be retried")
      : Error{reason}, delay_{delay.get()} {}
  Duration delay() const { return delay_; }

 private:
  Duration delay_;
};

/// Thrown by a job to fail the firing for good, whatever its retry policy.
class DoNotRetry : public Error {
 public:
  using Error::Error;
};

}  // namespace tickwork
