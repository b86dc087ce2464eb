#include <fmt/core.h>

#include <algorithm>
#include <tickwork/calendar_interval_trigger.hpp>

#include "civil_text.hpp"
#include "fixed_rate.hpp"

namespace tickwork {
namespace {

/// In the order of IntervalUnit. The last two are averages.
constexpr std::array<Duration, 7> interval_unit_lengths{
    std::chrono::seconds{1}, std::chrono::minutes{1}, std::chrono::hours{1}, std::chrono::days{1},
    std::chrono::weeks{1},   std::chrono::months{1},  std::chrono::years{1}};

class CalendarIntervalSchedule final : public Schedule {
 public:
  CalendarIntervalSchedule(std::int64_t interval, IntervalUnit unit, TimeZone zone)
      : interval_{interval}, unit_{unit}, zone_{zone} {
    if (unit > IntervalUnit::year) throw InvalidArgument{"the interval's unit is not an IntervalUnit"};
    if (interval < 1 || interval > longest_duration / unit_length()) {
      throw InvalidArgument{
          fmt::format("the interval must be positive and under 9,999 years, and not {} {}s", interval, unit_name())};
    }
  }

  std::string_view kind() const override { return "calendar_interval"; }
  JobData parameters() const override {
    return detail::zone_as_written(zone_).set("interval", interval_).set("unit", unit_name());
  }
  JobData resolved() const override { return detail::zone_as_resolved(zone_); }

  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    if (is_elapsed_time() || after < start) return detail::next_multiple(after, start, length());
    // Short months and clock changes put this guess off by less than a step.
    std::int64_t steps = std::max<std::int64_t>((after - start) / length() - 1, 1);
    TimePoint next = slot(start, steps);
    while (next <= after) next = slot(start, ++steps);
    return next <= latest_time ? std::optional{next} : std::nullopt;
  }

  Slots slots_until(TimePoint first, TimePoint until, TimePoint start) const override {
    if (is_elapsed_time()) return detail::multiples_until(first, until, start, length());
    return Schedule::slots_until(first, until, start);
  }

  std::string describe() const override {
    return (interval_ == 1 ? fmt::format("every {}", unit_name())
                           : fmt::format("every {} {}s", interval_, unit_name())) +
           (is_elapsed_time() ? "" : detail::zone_suffix(zone_));
  }

 private:
  std::string_view unit_name() const { return detail::interval_unit_names[static_cast<std::size_t>(unit_)]; }
  Duration unit_length() const { return interval_unit_lengths[static_cast<std::size_t>(unit_)]; }
  Duration length() const { return interval_ * unit_length(); }
  bool is_elapsed_time() const { return unit_ < IntervalUnit::day; }

  TimePoint slot(TimePoint start, std::int64_t steps) const {
    const LocalTime first = zone_.to_local(start);
    if (unit_ < IntervalUnit::month) return zone_.from_local(first + steps * length());
    const auto first_day = std::chrono::floor<std::chrono::days>(first);
    const std::chrono::year_month_day date{first_day};
    const auto month = date.year() / date.month() + std::chrono::duration_cast<std::chrono::months>(steps * length());
    const std::chrono::local_days day{month / std::min(date.day(), (month / std::chrono::last).day())};
    return zone_.from_local(day + (first - first_day));
  }

  std::int64_t interval_;
  IntervalUnit unit_;
  TimeZone zone_;
};

}  // namespace

CalendarIntervalTrigger::CalendarIntervalTrigger(std::int64_t interval, IntervalUnit unit, TimeZone zone)
    : Trigger{std::make_shared<CalendarIntervalSchedule>(interval, unit, zone)} {}

}  // namespace tickwork
