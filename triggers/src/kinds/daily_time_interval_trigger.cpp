#include <fmt/core.h>

#include <algorithm>
#include <tickwork/daily_time_interval_trigger.hpp>

#include "civil_text.hpp"
#include "fixed_rate.hpp"
#include "time_zone_rules.hpp"

namespace tickwork {
namespace {

class DailyTimeIntervalSchedule final : public Schedule {
 public:
  DailyTimeIntervalSchedule(AnyDuration interval, const DailyWindow& window)
      : interval_{detail::checked_interval(interval)},
        from_{checked_time_of_day("from", window.from)},
        to_{checked_time_of_day("to", window.to.value_or(end_of_day))},
        days_{window.days.empty() ? detail::every_weekday : detail::weekday_set(window.days)},
        zone_{window.zone} {
    if (interval_ > whole_day) {
      throw InvalidArgument{
          fmt::format("the interval in a daily window is at most 24 hours, and not {}: use "
                      "CalendarIntervalTrigger",
                      format_duration(interval_))};
    }
  }

  std::string_view kind() const override { return "daily_time_interval"; }
  JobData parameters() const override {
    JobData written = detail::zone_as_written(zone_).set("interval", interval_.count());
    if (from_ != Duration::zero()) written.set("from", detail::format_time_of_day(from_));
    if (to_ != end_of_day) written.set("to", detail::format_time_of_day(to_));
    if (days_ != detail::every_weekday) written.set("days", detail::weekday_codes(days_));
    return written;
  }
  JobData resolved() const override { return detail::zone_as_resolved(zone_); }

  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    using std::chrono::seconds;
    for (TimePoint time = std::max(after + Duration{1}, start); time <= latest_time;) {
      const detail::ZoneSpan span = zone_.rules().span_at(std::chrono::floor<seconds>(time));
      LocalTime earliest{time.time_since_epoch() + span.offset};
      if (span.offset != span.offset_before) {
        // What the clocks would have read at the change: before a gap, or after the times that are repeated.
        const LocalTime unchanged{span.begin.time_since_epoch() + span.offset_before};
        if (time == span.begin && first_reading_from(unchanged) < earliest) return time;
        if (window_length() < interval_) earliest = std::max(earliest, unchanged);
      }
      const TimePoint next{first_reading_from(earliest).time_since_epoch() - span.offset};
      if (std::chrono::floor<seconds>(next) < span.end) return next <= latest_time ? std::optional{next} : std::nullopt;
      time = span.end;
    }
    return std::nullopt;
  }

  std::string describe() const override {
    return fmt::format("{} from {} to {} {}{}{}", detail::describe_every(interval_), detail::format_time_of_day(from_),
                       to_ == end_of_day ? "the end of the day" : detail::format_time_of_day(to_),
                       days_ == detail::every_weekday ? "" : "on ", detail::describe_weekday_set(days_),
                       detail::zone_suffix(zone_));
  }

 private:
  static constexpr std::chrono::days whole_day{1};
  static constexpr Duration end_of_day = whole_day - Duration{1};

  static Duration checked_time_of_day(std::string_view name, AnyDuration time) {
    if (time.get() >= Duration::zero() && time.get() < whole_day) return time.get();
    throw InvalidArgument{fmt::format("the window's \"{}\" must be a time of day from 0 to under 24 hours, and not {}",
                                      name, format_duration(time.get()))};
  }

  Duration window_length() const { return (to_ - from_ + whole_day) % whole_day; }

  LocalTime first_reading_from(LocalTime earliest) const {
    for (auto day = std::chrono::floor<std::chrono::days>(earliest - from_);; day += whole_day) {
      const LocalTime opening = day + from_;
      const Duration into_window = std::max(earliest - opening, Duration::zero());
      const Duration slot = (into_window + interval_ - Duration{1}) / interval_ * interval_;
      if (slot <= window_length() && detail::has_weekday(days_, std::chrono::weekday{day})) return opening + slot;
    }
  }

  Duration interval_;
  Duration from_;
  Duration to_;
  detail::WeekdaySet days_;
  TimeZone zone_;
};

}  // namespace

DailyTimeIntervalTrigger::DailyTimeIntervalTrigger(AnyDuration interval, const DailyWindow& window)
    : Trigger{std::make_shared<DailyTimeIntervalSchedule>(interval, window)} {}

}  // namespace tickwork
