#pragma once

#include <memory>
#include <mutex>
#include <tickwork/clock.hpp>

namespace tickwork::detail {

/// Puts the scheduler thread to sleep, and wakes it only for what it would otherwise miss. Thread-safe.
class Waker {
 public:
  /// Between these two, a manual clock counts the scheduler thread.
  void open(Clock& clock) {
    const std::lock_guard lock{mutex_};
    alarm_ = clock.make_alarm();
  }
  void close() {
    const std::lock_guard lock{mutex_};
    alarm_.reset();
  }

  void wake() {
    const std::lock_guard lock{mutex_};
    if (alarm_) alarm_->ring();
  }

  /// Says that a commit made work due at this time; or, with the earliest time, that there is other news.
  void hint(TimePoint due) {
    const std::lock_guard lock{mutex_};
    hinted_ = std::min(hinted_, due);
    if (alarm_ && due < awake_by_) {
      awake_by_ = due;
      alarm_->ring();
    }
  }

  /// For the scheduler thread, just before it reads the store. Returns whether there was news.
  bool forget_hints() {
    const std::lock_guard lock{mutex_};
    awake_by_ = earliest_time;
    return std::exchange(hinted_, TimePoint::max()) == earliest_time;
  }

  /// For the scheduler thread, which knows of nothing that it could claim before `next`. Gives the time to wake,
  /// which hints since forget_hints may have brought forward; later hints that are earlier still end the sleep.
  std::optional<TimePoint> plan(std::optional<TimePoint> next, bool can_claim) {
    const std::lock_guard lock{mutex_};
    if (can_claim || hinted_ == earliest_time) next = std::min(next.value_or(TimePoint::max()), hinted_);
    awake_by_ = can_claim ? *next : earliest_time + Duration{1};
    return next == TimePoint::max() ? std::nullopt : next;
  }

  void sleep(std::optional<SteadyTime> deadline, std::optional<Duration> poll) { alarm_->wait(deadline, poll); }

 private:
  std::mutex mutex_;
  std::unique_ptr<Alarm> alarm_;
  TimePoint hinted_ = TimePoint::max();
  TimePoint awake_by_ = earliest_time;
};

}  // namespace tickwork::detail
