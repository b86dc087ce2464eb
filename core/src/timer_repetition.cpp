#include "timer_repetition.hpp"

#include <algorithm>
#include <tickwork/scheduler_options.hpp>
#include <utility>

#include "plan.hpp"

namespace tickwork::detail {
namespace {

class RateRepetition final : public Repetition {
 public:
  RateRepetition(Duration first, Duration period) : due_{first}, period_{period} {}

  std::optional<Duration> next(const Clock& /*clock*/) override { return due_; }

  Verdict begin(const Clock& clock) override {
    due_ += ((clock.steady_now().time_since_epoch() - due_) / period_ + 1) * period_;
    return Verdict::run;
  }

 private:
  Duration due_;
  Duration period_;
};

class DelayRepetition final : public Repetition {
 public:
  DelayRepetition(Duration first, Duration delay) : first_{first}, delay_{delay} {}

  std::optional<Duration> next(const Clock& clock) override {
    if (first_) return std::exchange(first_, std::nullopt);
    return clock.steady_now().time_since_epoch() + delay_;
  }

 private:
  std::optional<Duration> first_;
  Duration delay_;
};

class TriggerRepetition final : public Repetition {
 public:
  TriggerRepetition(const Trigger& trigger, std::shared_ptr<const Calendar> calendar, TimePoint now)
      : trigger_{trigger},
        calendar_{std::move(calendar)},
        start_{trigger.start().value_or(now + trigger.timing().delay)},
        planned_at_{now} {
    if (const auto& key = trigger.key()) jitter_ = jitter_for(key->group, key->name, trigger.timing().jitter);
    due_ = plan().next_after(start_ - Duration{1});
  }

  std::optional<Duration> next(const Clock& clock) override {
    if (std::exchange(counts_from_end_, false)) {
      planned_at_ = clock.now();
      due_ = plan().next_after(std::max(planned_at_, *due_));
    }
    return due_ ? std::optional{due_->time_since_epoch()} : std::nullopt;
  }

  Verdict begin(const Clock& clock) override {
    const TimePoint now = clock.now();
    if (now < *due_) {
      if (now < planned_at_ - largest_small_step) plan_again(now);
      return Verdict::skip;
    }
    planned_at_ = now;
    const bool runs = take_slots(now);
    if (runs && ++runs_ == trigger_.timing().times) {
      due_.reset();
    } else if (recurrence() == Recurrence::after_run) {
      counts_from_end_ = true;
    } else {
      due_ = plan().next_after(*due_);
    }
    if (!runs) return Verdict::skip;
    return due_ ? Verdict::run : Verdict::run_last;
  }

 private:
  Plan plan() const { return {trigger_.timing(), start_, jitter_, calendar_.get()}; }
  Recurrence recurrence() const { return trigger_.schedule().recurrence(); }

  /// Moves `due_` to the last slot that this turn uses up. Returns whether the turn has a run.
  bool take_slots(TimePoint now) {
    static const Duration threshold = SchedulerOptions{}.misfire_threshold.get();
    const Handling& handling = trigger_.handling();
    const TimePoint first = *due_;
    if (handling.misfire_policy != MisfirePolicy::run_all) {
      due_ = plan().slots_until(first, now).last;
    } else if (handling.max_lateness && now - first > *handling.max_lateness) {
      due_ = plan().slots_until(first, now - *handling.max_lateness - Duration{1}).last;
    }
    const Duration lateness = now - *due_;
    if (handling.misfire_policy == MisfirePolicy::restart && recurrence() == Recurrence::grid &&
        (lateness > threshold || *due_ != first)) {
      start_ = now - jitter_;
      due_ = now;
    }
    if (handling.max_lateness && lateness > *handling.max_lateness) return false;
    return handling.misfire_policy != MisfirePolicy::skip || lateness <= threshold;
  }

  void plan_again(TimePoint now) {
    planned_at_ = now;
    if (trigger_.start()) {
      start_ = *trigger_.start();
    } else if (start_ > now) {
      start_ = runs_ == 0 ? now + trigger_.timing().delay : now;
    }
    due_ = plan().next_after(runs_ == 0 ? now - Duration{1} : now);
  }

  Trigger trigger_;
  std::shared_ptr<const Calendar> calendar_;
  TimePoint start_;
  TimePoint planned_at_;
  Duration jitter_{};
  std::optional<TimePoint> due_;
  std::uint64_t runs_ = 0;
  bool counts_from_end_ = false;
};

}  // namespace

std::unique_ptr<Repetition> repeat_at_rate(Duration first, Duration period) {
  return std::make_unique<RateRepetition>(first, period);
}

std::unique_ptr<Repetition> repeat_with_delay(Duration first, Duration delay) {
  return std::make_unique<DelayRepetition>(first, delay);
}

std::unique_ptr<Repetition> repeat_by_trigger(const Trigger& trigger, std::shared_ptr<const Calendar> calendar,
                                              TimePoint now) {
  return std::make_unique<TriggerRepetition>(trigger, std::move(calendar), now);
}

}  // namespace tickwork::detail
