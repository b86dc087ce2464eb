#include <fmt/core.h>

#include <algorithm>
#include <tickwork/text.hpp>
#include <tickwork/timer.hpp>

#include "timer_engine.hpp"

namespace tickwork {
namespace {

Duration steady_time_after(const detail::TimerEngine& engine, AnyDuration delay) {
  return engine.clock().steady_now().time_since_epoch() + std::max(delay.get(), Duration::zero()) + engine.margin();
}

Duration checked_timer_interval(std::string_view what, AnyDuration interval) {
  if (interval.get() <= Duration::zero()) {
    throw InvalidArgument{fmt::format("a timer's {} must be positive, not {}", what, format_duration(interval.get()))};
  }
  if (interval.in_months()) {
    throw InvalidArgument{fmt::format(
        "a timer's {} cannot be in months or years, whose lengths vary: schedule a CalendarIntervalTrigger", what)};
  }
  return interval.get();
}

TimerHandle add_repeating(detail::TimerEngine& engine, detail::TimeBase base, TimerTask task,
                          std::unique_ptr<detail::Repetition> repetition) {
  const auto first = repetition->next(engine.clock());
  if (!first) throw InvalidArgument{"the trigger never fires"};
  return engine.add(base, *first, std::move(task), std::move(repetition));
}

}  // namespace

TimerHandle::TimerHandle(const TimerHandle& other) noexcept : node_{other.node_} {
  if (node_) node_->owners.fetch_add(1, std::memory_order_relaxed);
}

void TimerHandle::release() noexcept {
  // Nobody can copy the only handle meanwhile, so the last owner spares itself the atomic write.
  const bool is_only_owner = node_->owners.load(std::memory_order_acquire) == 1;
  if (is_only_owner || node_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete node_;
}

bool TimerHandle::cancel() const { return node_ && node_->engine->cancel(*node_); }

TimerState TimerHandle::state() const {
  return node_ ? node_->state.load(std::memory_order_acquire) : TimerState::cancelled;
}

Timer::Timer(TimerOptions options) : engine_{make_ref<detail::TimerEngine>(std::move(options))} {}

Timer::~Timer() {
  engine_->shutdown();
  engine_->detach_threads();
}

TimerHandle Timer::after(AnyDuration delay, TimerTask task) {
  return engine_->add(detail::TimeBase::steady, steady_time_after(*engine_, delay), std::move(task));
}

TimerHandle Timer::at(AnyTime time, TimerTask task) {
  return engine_->add(detail::TimeBase::wall, time.get().time_since_epoch(), std::move(task));
}

TimerHandle Timer::at_steady(AnyDuration since_epoch, TimerTask task) {
  return engine_->add(detail::TimeBase::steady, since_epoch.get(), std::move(task));
}

TimerHandle Timer::every(AnyDuration initial_delay, AnyDuration period, TimerTask task) {
  const Duration interval = checked_timer_interval("period", period);
  return add_repeating(*engine_, detail::TimeBase::steady, std::move(task),
                       detail::repeat_at_rate(steady_time_after(*engine_, initial_delay), interval));
}

TimerHandle Timer::fixed_delay(AnyDuration initial_delay, AnyDuration delay, TimerTask task) {
  const Duration interval = checked_timer_interval("fixed delay", delay) + engine_->margin();
  return add_repeating(*engine_, detail::TimeBase::steady, std::move(task),
                       detail::repeat_with_delay(steady_time_after(*engine_, initial_delay), interval));
}

TimerHandle Timer::schedule(const Trigger& trigger, TimerTask task, std::shared_ptr<const Calendar> calendar) {
  if (!trigger.timing().calendar.empty() && !calendar) {
    throw InvalidArgument{
        fmt::format("a timer stores no calendars: pass calendar \"{}\" to schedule() with its trigger",
                    printable(trigger.timing().calendar))};
  }
  if (trigger.timing().jitter > Duration::zero() && !trigger.key()) {
    throw InvalidArgument{"jitter depends on the trigger's key, and a timer gives it none: use with_key()"};
  }
  return add_repeating(*engine_, detail::TimeBase::wall, std::move(task),
                       detail::repeat_by_trigger(trigger, std::move(calendar), engine_->clock().now()));
}

std::size_t Timer::size() const { return engine_->size(); }

void Timer::shutdown() { engine_->shutdown(); }

}  // namespace tickwork
