#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <tickwork/calendar.hpp>
#include <tickwork/cron_expression.hpp>
#include <tickwork/time_zone.hpp>
#include <vector>

/// The built-in calendars: values for Scheduler::add_calendar. With no zone, a calendar takes the machine's. Each
/// constructor throws InvalidArgument for a date, day or time that does not exist.
///
///     scheduler.add_calendar("weekends", WeeklyCalendar{{Saturday, Sunday}, "Europe/Berlin"});
namespace tickwork {

/// A calendar that decides by what the clocks of one zone read.
class ZonedCalendar : public Calendar {
 public:
  std::optional<TimePoint> next_included(TimePoint time) const final;
  LocalTime to_local(TimePoint time) const final { return zone_.to_local(time); }
  TimePoint from_local(LocalTime time) const final { return zone_.from_local(time); }

  const TimeZone& zone() const { return zone_; }

 protected:
  explicit ZonedCalendar(TimeZone zone) : zone_{zone} {}

  /// The first reading at or after `reading` that is not excluded, if there is one. Clock changes play no part.
  virtual std::optional<LocalTime> next_included_reading(LocalTime reading) const = 0;

 private:
  TimeZone zone_;
};

/// Excludes whole dates, such as `2027y / March / 26`.
class HolidayCalendar final : public ZonedCalendar {
 public:
  explicit HolidayCalendar(const std::vector<std::chrono::year_month_day>& dates, TimeZone zone = {});

  std::string_view kind() const override { return "holiday"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  std::vector<std::chrono::local_days> dates_;
};

/// Excludes the same days in every year, such as `December / 25`.
class AnnualCalendar final : public ZonedCalendar {
 public:
  explicit AnnualCalendar(std::vector<std::chrono::month_day> days, TimeZone zone = {});

  std::string_view kind() const override { return "annual"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  std::vector<std::chrono::month_day> days_;
};

/// Excludes the same days in every month: 1 to 31, or from the end, where -1 is the last.
class MonthlyCalendar final : public ZonedCalendar {
 public:
  explicit MonthlyCalendar(std::vector<int> days, TimeZone zone = {});

  std::string_view kind() const override { return "monthly"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  std::vector<int> days_;
};

/// Excludes the same days in every week.
class WeeklyCalendar final : public ZonedCalendar {
 public:
  explicit WeeklyCalendar(const std::vector<std::chrono::weekday>& days, TimeZone zone = {});

  std::string_view kind() const override { return "weekly"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  std::uint8_t days_;
};

/// Excludes a window of every day, from `from` up to but not including `to`. Both are times since midnight. A `to`
/// before `from` is on the day after.
class DailyCalendar final : public ZonedCalendar {
 public:
  DailyCalendar(AnyDuration from, AnyDuration to, TimeZone zone = {});
  /// Excludes everything outside the window instead.
  [[nodiscard]] DailyCalendar inverted() const;

  std::string_view kind() const override { return "daily"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  Duration from_;
  Duration to_;
  bool inverted_ = false;
};

/// Excludes each second that an expression matches; in the unix dialect, each minute. "* 0-7 * * *" is the night.
class CronCalendar final : public ZonedCalendar {
 public:
  explicit CronCalendar(std::string_view expression, TimeZone zone = {});
  explicit CronCalendar(CronExpression expression, TimeZone zone = {});

  std::string_view kind() const override { return "cron"; }
  JobData parameters() const override;
  std::string describe() const override;

 private:
  std::optional<LocalTime> next_included_reading(LocalTime reading) const override;

  CronExpression expression_;
};

/// Excludes what any of its parts does. Its business days are in the zone of the first.
class CombinedCalendar final : public Calendar {
 public:
  explicit CombinedCalendar(const std::vector<std::shared_ptr<const Calendar>>& parts);
  template <std::derived_from<Calendar>... Kinds>
    requires(sizeof...(Kinds) > 1)
  explicit CombinedCalendar(Kinds... parts)
      : CombinedCalendar{std::vector<std::shared_ptr<const Calendar>>{std::make_shared<Kinds>(std::move(parts))...}} {}

  std::string_view kind() const override { return "combined"; }
  JobData parameters() const override;
  std::optional<TimePoint> next_included(TimePoint time) const override;
  LocalTime to_local(TimePoint time) const override { return parts_.front()->to_local(time); }
  TimePoint from_local(LocalTime time) const override { return parts_.front()->from_local(time); }
  std::string describe() const override;

 private:
  std::vector<std::shared_ptr<const Calendar>> parts_;
};

}  // namespace tickwork
