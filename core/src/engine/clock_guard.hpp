#pragma once

#include <atomic>
#include <mutex>
#include <tickwork/listeners.hpp>
#include <tickwork/scheduler_options.hpp>
#include <vector>

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Tells the time, and whether to believe it. It notices steps by comparing the wall clock with the uptime, which
/// moves with it during a suspend. Thread-safe.
class ClockGuard {
 public:
  explicit ClockGuard(const SchedulerOptions& options) : options_{options}, clock_{*options.clock} {}

  /// Reads the time for a transaction: the store's, if it has one.
  Moment observe(std::optional<TimePoint> store_time);
  /// The time by the same clock, between transactions.
  TimePoint now() const { return clock_.now() + offset_.load(std::memory_order_relaxed); }

  /// Why the last reading was not trusted, if it was not.
  std::optional<std::string> distrust() const;
  /// What is left of the wait after a jump ahead.
  std::optional<Duration> hold_remaining() const;

  /// Says that the store has seen this time, perhaps before a restart.
  void remember(TimePoint time);
  /// True once after the clock was set back so far that what was planned by it is wrong.
  bool take_correction();
  std::vector<Problem> take_reports();

 private:
  void notice_step(Duration step, TimePoint now, Duration uptime);
  bool is_too_early(TimePoint time) const;
  void report(std::string message, TimePoint now);

  const SchedulerOptions& options_;
  const Clock& clock_;
  std::atomic<Duration> offset_{};
  std::atomic<TimePoint> trusted_at_ = TimePoint::min();

  mutable std::mutex mutex_;
  std::optional<TimePoint> last_time_;
  Duration last_uptime_{};
  TimePoint latest_seen_ = earliest_time;
  /// An uptime.
  std::optional<Duration> hold_until_;
  bool corrected_ = false;
  std::vector<Problem> reports_;
};

}  // namespace tickwork::detail
