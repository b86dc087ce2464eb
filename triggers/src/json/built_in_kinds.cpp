#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/simple_trigger.hpp>

#include "fields.hpp"
#include "kind_registry.hpp"
#include "kinds/civil_text.hpp"
#include "text_scanner.hpp"

namespace tickwork::detail {
namespace {

using SchedulePointer = std::shared_ptr<const Schedule>;
using CalendarPointer = std::shared_ptr<const Calendar>;

TimeZone zone_in(const Fields& fields) {
  if (fields.has("zone")) return fields.get<std::string>("zone");
  return TimeZone::resolved(fields.get_or("machine_zone", std::string{}));
}

CronExpression expression_in(const Fields& fields) {
  const auto text = fields.get<std::string>("expression");
  if (fields.get_or("lenient", false)) return CronExpression::from_crontab(text).expression;
  if (!fields.has("dialect")) return CronExpression{text};
  return CronExpression{text, cron_dialect_named(fields.get<std::string>("dialect"))};
}

std::chrono::month_day parse_month_day(std::string_view text) {
  TextScanner scanner{text, "day of the year", "write the month and the day, as in 12-25"};
  const std::chrono::month month{static_cast<unsigned>(scanner.number(2))};
  scanner.expect("-");
  const auto day = month / scanner.number(2);
  scanner.expect_end();
  return day;
}

SchedulePointer read_once(const JobData& data) {
  const Fields none{data, "a one-shot schedule", {}};
  return SimpleTrigger::at(TimePoint{}).timing().schedule;
}

SchedulePointer read_every(const JobData& data) {
  const Fields fields{data, "a fixed rate", {"interval"}};
  return SimpleTrigger::every(fields.duration("interval")).timing().schedule;
}

SchedulePointer read_fixed_delay(const JobData& data) {
  const Fields fields{data, "a fixed delay", {"interval"}};
  return SimpleTrigger::fixed_delay(fields.duration("interval")).timing().schedule;
}

SchedulePointer read_cron(const JobData& data) {
  const Fields fields{data, "a cron schedule", {"expression", "zone", "dialect", "lenient", "machine_zone"}};
  return CronTrigger{expression_in(fields), zone_in(fields)}.timing().schedule;
}

SchedulePointer read_calendar_interval(const JobData& data) {
  const Fields fields{data, "a calendar interval", {"interval", "unit", "zone", "machine_zone"}};
  const auto unit = fields.choice<IntervalUnit>("unit", interval_unit_names);
  return CalendarIntervalTrigger{fields.get<std::int64_t>("interval"), unit, zone_in(fields)}.timing().schedule;
}

SchedulePointer read_daily_time_interval(const JobData& data) {
  const Fields fields{data, "a daily time interval", {"interval", "from", "to", "days", "zone", "machine_zone"}};
  DailyWindow window{.zone = zone_in(fields)};
  if (fields.has("from")) window.from = fields.time_of_day("from");
  if (fields.has("to")) window.to = fields.time_of_day("to");
  if (fields.has("days")) window.days = fields.list("days", parse_weekday);
  return DailyTimeIntervalTrigger{fields.duration("interval"), window}.timing().schedule;
}

CalendarPointer read_holiday_calendar(const JobData& data) {
  const Fields fields{data, "a holiday calendar", {"dates", "zone"}};
  return std::make_shared<HolidayCalendar>(fields.list("dates", parse_date), zone_in(fields));
}

CalendarPointer read_annual_calendar(const JobData& data) {
  const Fields fields{data, "an annual calendar", {"days", "zone"}};
  return std::make_shared<AnnualCalendar>(fields.list("days", parse_month_day), zone_in(fields));
}

CalendarPointer read_monthly_calendar(const JobData& data) {
  const Fields fields{data, "a monthly calendar", {"days", "zone"}};
  return std::make_shared<MonthlyCalendar>(fields.get<std::vector<int>>("days"), zone_in(fields));
}

CalendarPointer read_weekly_calendar(const JobData& data) {
  const Fields fields{data, "a weekly calendar", {"days", "zone"}};
  return std::make_shared<WeeklyCalendar>(fields.list("days", parse_weekday), zone_in(fields));
}

CalendarPointer read_daily_calendar(const JobData& data) {
  const Fields fields{data, "a daily calendar", {"from", "to", "inverted", "zone"}};
  const DailyCalendar window{fields.time_of_day("from"), fields.time_of_day("to"), zone_in(fields)};
  return std::make_shared<DailyCalendar>(fields.get_or("inverted", false) ? window.inverted() : window);
}

CalendarPointer read_cron_calendar(const JobData& data) {
  const Fields fields{data, "a cron calendar", {"expression", "zone", "dialect", "lenient"}};
  return std::make_shared<CronCalendar>(expression_in(fields), zone_in(fields));
}

CalendarPointer read_combined_calendar(const JobData& data) {
  const Fields fields{data, "a combined calendar", {"calendars"}};
  std::vector<CalendarPointer> parts;
  for (const JobData& part : fields.get<std::vector<JobData>>("calendars")) {
    parts.push_back(Fields::within("calendars", [&] { return calendar_from_data(part); }));
  }
  return std::make_shared<CombinedCalendar>(parts);
}

}  // namespace

std::span<const BuiltInKind<Schedule>> built_in_schedules() {
  static constexpr auto kinds = std::to_array<BuiltInKind<Schedule>>({
      {"once", read_once},
      {"every", read_every},
      {"fixed_delay", read_fixed_delay},
      {"cron", read_cron},
      {"calendar_interval", read_calendar_interval},
      {"daily_time_interval", read_daily_time_interval},
  });
  return kinds;
}

std::span<const BuiltInKind<Calendar>> built_in_calendars() {
  static constexpr auto kinds = std::to_array<BuiltInKind<Calendar>>({
      {"holiday", read_holiday_calendar},
      {"annual", read_annual_calendar},
      {"monthly", read_monthly_calendar},
      {"weekly", read_weekly_calendar},
      {"daily", read_daily_calendar},
      {"cron", read_cron_calendar},
      {"combined", read_combined_calendar},
  });
  return kinds;
}

}  // namespace tickwork::detail
