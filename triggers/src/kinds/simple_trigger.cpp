#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tickwork/simple_trigger.hpp>

#include "fixed_rate.hpp"

namespace tickwork {
namespace {

class FixedRateSchedule final : public Schedule {
 public:
  explicit FixedRateSchedule(Duration interval) : interval_{interval} {}

  std::string_view kind() const override { return "every"; }
  JobData parameters() const override { return {{"interval", interval_.count()}}; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return detail::next_multiple(after, start, interval_);
  }
  Slots slots_until(TimePoint first, TimePoint until, TimePoint start) const override {
    return detail::multiples_until(first, until, start, interval_);
  }
  std::string describe() const override { return detail::describe_every(interval_); }

 private:
  Duration interval_;
};

class FixedDelaySchedule final : public Schedule {
 public:
  explicit FixedDelaySchedule(Duration interval) : interval_{interval} {}

  std::string_view kind() const override { return "fixed_delay"; }
  JobData parameters() const override { return {{"interval", interval_.count()}}; }
  Recurrence recurrence() const override { return Recurrence::after_run; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return detail::next_multiple(after, std::max(after, start), interval_);
  }
  Slots slots_until(TimePoint first, TimePoint, TimePoint) const override { return {first, 1}; }
  std::string describe() const override {
    return fmt::format("repeatedly, {} after each run ends", format_duration(interval_));
  }

 private:
  Duration interval_;
};

}  // namespace

Duration detail::checked_interval(AnyDuration interval) {
  if (interval.in_months()) {
    throw InvalidArgument{"months and years have no fixed length: use CalendarIntervalTrigger for such an interval"};
  }
  if (interval.get() <= Duration::zero()) {
    throw InvalidArgument{fmt::format("the interval must be positive, and not {}", format_duration(interval.get()))};
  }
  return interval.get();
}

std::string detail::describe_every(Duration interval) {
  using namespace std::chrono_literals;
  // No days: a day on the wall clock is not always 24 hours.
  constexpr std::array<std::pair<Duration, std::string_view>, 3> units{
      {{1h, "hour"}, {1min, "minute"}, {1s, "second"}}};
  for (const auto& [unit, name] : units) {
    if (interval == unit) return fmt::format("every {}", name);
    if (interval % unit == 0s) return fmt::format("every {} {}s", interval / unit, name);
  }
  return "every " + format_duration(interval);
}

SimpleTrigger SimpleTrigger::at(AnyTime time) { return SimpleTrigger{once_schedule(), time.get()}; }

SimpleTrigger SimpleTrigger::after(AnyDuration delay) {
  Timing timing;
  timing.schedule = once_schedule();
  timing.delay = std::max(delay.get(), Duration::zero());
  return SimpleTrigger{std::move(timing), Handling{}, std::nullopt};
}

SimpleTrigger SimpleTrigger::every(AnyDuration interval) {
  return SimpleTrigger{std::make_shared<FixedRateSchedule>(detail::checked_interval(interval))};
}

SimpleTrigger SimpleTrigger::fixed_delay(AnyDuration delay) {
  return SimpleTrigger{std::make_shared<FixedDelaySchedule>(detail::checked_interval(delay))};
}

}  // namespace tickwork
