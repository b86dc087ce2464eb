#include <tickwork/calendars.hpp>

#include "kinds/civil_text.hpp"

namespace tickwork {

CronCalendar::CronCalendar(std::string_view expression, TimeZone zone)
    : CronCalendar{CronExpression{expression}, zone} {}

CronCalendar::CronCalendar(CronExpression expression, TimeZone zone)
    : ZonedCalendar{zone}, expression_{std::move(expression)} {}

JobData CronCalendar::parameters() const {
  JobData written{{"expression", expression_.text()}, {"zone", zone().name()}};
  if (expression_.dialect_given()) written.set("dialect", to_string(expression_.dialect()));
  if (expression_.lenient()) written.set("lenient", true);
  return written;
}

std::string CronCalendar::describe() const {
  return "the times " + expression_.describe() + detail::zone_suffix(zone());
}

std::optional<LocalTime> CronCalendar::next_included_reading(LocalTime reading) const {
  // Longer than the year field reaches, and than any rule takes to come round.
  constexpr std::chrono::years horizon{detail::CronFields::last_year - detail::CronFields::first_year + 1};
  const bool by_minute = expression_.dialect() == CronDialect::unix_cron;
  const Duration unit = std::chrono::seconds{by_minute ? 60 : 1};
  const TimePoint time{reading.time_since_epoch()};
  const TimePoint first =
      by_minute ? std::chrono::floor<std::chrono::minutes>(time) : std::chrono::floor<std::chrono::seconds>(time);

  // Leaps over stretches that match throughout: ever longer ones, and then ever shorter ones.
  TimePoint open = first;
  const auto leap = [&, utc = TimeZone::utc()](std::int64_t units) {
    const TimePoint end = open + units * unit;
    const bool all_match = std::cmp_equal(expression_.count_between(open - unit, end - unit, utc), units);
    if (all_match) open = end;
    return all_match;
  };
  std::int64_t units = 1;
  for (; leap(units); units *= 2) {
    if (open - first > horizon) return std::nullopt;
  }
  for (units /= 2; units > 0; units /= 2) leap(units);
  return open == first ? reading : LocalTime{open.time_since_epoch()};
}

}  // namespace tickwork
