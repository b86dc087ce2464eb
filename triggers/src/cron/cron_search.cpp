#include <algorithm>
#include <tickwork/cron_expression.hpp>

#include "cron_bits.hpp"
#include "time_zone_rules.hpp"

namespace tickwork {
namespace detail::cron {
namespace {

using std::chrono::local_days;
using std::chrono::local_seconds;
using std::chrono::sys_seconds;

constexpr unsigned seconds_in_day = 86'400;
constexpr local_days no_day{std::chrono::year{20'000} / 1 / 1};
/// Each of the 14 calendars that a year can have comes round within this many years.
constexpr int longest_wait_in_years = 40;

/// One month of the calendar.
struct Month {
  local_days start;
  unsigned length;
  unsigned first_weekday;

  /// The days of the first week that fall on these weekdays.
  Bits first_week(Bits weekdays) const { return (((weekdays | weekdays << 7) >> first_weekday) & all_weekdays) << 1; }
  /// All days that fall on these weekdays, and some past the end.
  Bits every_week(Bits weekdays) const { return first_week(weekdays) * (1 | bit(7) | bit(14) | bit(21) | bit(28)); }

  Bits before_last(Bits distances) const {
    Bits days = 0;
    for (distances &= bits_below(length); distances != 0; distances &= distances - 1) {
      days |= bit(length - lowest(distances));
    }
    return days;
  }

  /// Moves each Saturday and Sunday to the nearest weekday of this month.
  Bits nearest_weekdays(Bits days) const {
    days &= bit_range(1, length);
    const Bits saturdays = days & every_week(bit(6));
    const Bits sundays = days & every_week(bit(0));
    const Bits first = saturdays & bit(1);
    const Bits last = sundays & bit(length);
    return (days ^ saturdays ^ sundays) | (saturdays ^ first) >> 1 | first << 2 | (sundays ^ last) << 1 | last >> 2;
  }
};

Month month_of(int year, unsigned number) {
  const auto month = std::chrono::year{year} / std::chrono::month{number};
  const local_days start{month / 1};
  return {start, unsigned{(month / std::chrono::last).day()}, std::chrono::weekday{start}.c_encoding()};
}

Bits matching_days(const CronFields& fields, const Month& month) {
  Bits by_date = fields.days | month.before_last(fields.days_before_last);
  if ((fields.near_days | fields.near_before_last) != 0) {
    by_date |= month.nearest_weekdays(fields.near_days | month.before_last(fields.near_before_last));
  }
  Bits by_weekday = month.every_week(fields.weekdays);
  if (fields.weekdays != all_weekdays) {
    by_weekday |= month.every_week(fields.last_weekdays) & ~bits_below(month.length - 6);
    for (unsigned week = 0; week < 5; ++week) by_weekday |= month.first_week(fields.nth_weekdays[week]) << (7 * week);
  }
  return (fields.either_day_field ? by_date | by_weekday : by_date & by_weekday) & bit_range(1, month.length);
}

bool matches_year(const CronFields& fields, int year) {
  if (fields.any_year) return true;
  const unsigned index = static_cast<unsigned>(year) - CronFields::first_year;
  return index < 64 * fields.years.size() && has(fields.years[index / 64], index % 64);
}

/// The first matching day that is not before `from`, or no_day.
local_days first_day(const CronFields& fields, local_days from) {
  if (fields.days == all_days && fields.weekdays == all_weekdays && fields.months == all_months && fields.any_year) {
    return from;
  }
  const std::chrono::year_month_day date{from};
  const int last_year = fields.any_year ? int{date.year()} + longest_wait_in_years : int{CronFields::last_year};
  Bits months = fields.months & ~bits_below(unsigned{date.month()});
  for (int year{date.year()}; year <= last_year; ++year, months = fields.months) {
    if (!matches_year(fields, year)) continue;
    for (; months != 0; months &= months - 1) {
      const Month month = month_of(year, lowest(months));
      const unsigned day = first_from(matching_days(fields, month), month.start <= from ? unsigned{date.day()} : 1);
      if (day != no_bit) return month.start + std::chrono::days{day - 1};
    }
  }
  return no_day;
}

/// The first matching second of a day that is not before `from`, or seconds_in_day.
unsigned first_time(const CronFields& fields, unsigned from) {
  const unsigned hour = from / 3600;
  const unsigned minute = from / 60 % 60;
  if (has(fields.hours, hour)) {
    const unsigned second = first_from(fields.seconds, from % 60);
    if (has(fields.minutes, minute) && second != no_bit) return hour * 3600 + minute * 60 + second;
    const unsigned later_minute = first_from(fields.minutes, minute + 1);
    if (later_minute != no_bit) return hour * 3600 + later_minute * 60 + lowest(fields.seconds);
  }
  const unsigned later_hour = first_from(fields.hours, hour + 1);
  if (later_hour == no_bit) return seconds_in_day;
  return later_hour * 3600 + lowest(fields.minutes) * 60 + lowest(fields.seconds);
}

/// The first matching local time that is not before `from`, or the start of no_day.
local_seconds first_match(const CronFields& fields, local_seconds from) {
  if (fields.minutes == 0 || fields.hours == 0) return no_day;
  const auto today = std::chrono::floor<std::chrono::days>(from);
  const unsigned time_today = first_time(fields, static_cast<unsigned>((from - today).count()));
  const local_days day = first_day(fields, time_today == seconds_in_day ? today + std::chrono::days{1} : today);
  if (day == no_day) return no_day;
  return day + std::chrono::seconds{day == today ? time_today : first_time(fields, 0)};
}

/// How many matching times of day come before `time`, which counts from midnight and may lie outside the day.
std::uint64_t times_before(const CronFields& fields, std::chrono::seconds time) {
  const auto second = static_cast<unsigned>(std::clamp<std::int64_t>(time.count(), 0, seconds_in_day));
  const unsigned hour = second / 3600;
  const unsigned minute = second / 60 % 60;
  std::uint64_t minutes = std::uint64_t{size_of(fields.hours & bits_below(hour))} * size_of(fields.minutes);
  if (has(fields.hours, hour)) minutes += size_of(fields.minutes & bits_below(minute));
  const bool in_matching_minute = has(fields.hours, hour) && has(fields.minutes, minute);
  return minutes * size_of(fields.seconds) +
         (in_matching_minute ? size_of(fields.seconds & bits_below(second % 60)) : 0);
}

/// How many local times match, from `from` up to `end`.
std::uint64_t count_matches(const CronFields& fields, local_seconds from, local_seconds end) {
  if (from >= end) return 0;
  std::uint64_t count = 0;
  for (local_days day = first_day(fields, std::chrono::floor<std::chrono::days>(from)); day < end;
       day = first_day(fields, day + std::chrono::days{1})) {
    count += times_before(fields, end - day) - times_before(fields, from - day);
  }
  return count;
}

local_seconds on_clock(sys_seconds time, std::chrono::seconds offset) {
  return local_seconds{time.time_since_epoch() + offset};
}

/// The daylight-saving rule. From `time`, which is in `span`, the local times that count start at the result. That is
/// earlier than the clock reads where a gap is made up, and later where a second pass is left out.
local_seconds first_local_time(const CronFields& fields, const ZoneSpan& span, sys_seconds time) {
  const local_seconds reading = on_clock(time, span.offset);
  const local_seconds before_change = on_clock(span.begin, span.offset_before);
  if (before_change > reading) return fields.fires_in_second_pass ? reading : before_change;
  return time == span.begin && fields.makes_up_skipped_times ? before_change : reading;
}

sys_seconds second_after(TimePoint time) {
  return std::chrono::floor<std::chrono::seconds>(std::clamp(time, earliest_time - Duration{1}, latest_time)) +
         std::chrono::seconds{1};
}

std::optional<TimePoint> next_fire_time(const CronFields& fields, const ZoneRules& zone, sys_seconds time) {
  // One search serves every span up to its match, unless the clocks go back to before where it started.
  local_seconds searched_from = no_day;
  local_seconds match = no_day;
  while (time <= latest_time) {
    const ZoneSpan span = zone.span_at(time);
    const local_seconds from = first_local_time(fields, span, time);
    if (from < searched_from || from > match) {
      searched_from = from;
      match = first_match(fields, from);
    }
    if (match == no_day && span.end - time > std::chrono::days{2}) break;
    const sys_seconds fire_time = std::max(time, sys_seconds{match.time_since_epoch() - span.offset});
    if (fire_time < span.end) return fire_time <= latest_time ? std::optional<TimePoint>{fire_time} : std::nullopt;
    time = span.end;
  }
  return std::nullopt;
}

std::uint64_t count_fire_times(const CronFields& fields, const ZoneRules& zone, sys_seconds time, sys_seconds end) {
  std::uint64_t count = 0;
  while (time < end) {
    const ZoneSpan span = zone.span_at(time);
    const local_seconds from = first_local_time(fields, span, time);
    // All that is made up fires as one with the span's first second.
    const local_seconds rest = std::max(from, on_clock(time, span.offset) + std::chrono::seconds{1});
    time = std::min(span.end, end);
    count += std::min<std::uint64_t>(count_matches(fields, from, rest), 1);
    count += count_matches(fields, rest, on_clock(time, span.offset));
  }
  return count;
}

}  // namespace
}  // namespace detail::cron

bool CronExpression::can_fire() const { return detail::cron::first_match(fields_, {}) != detail::cron::no_day; }

std::optional<TimePoint> CronExpression::next_after(TimePoint after, const TimeZone& zone) const {
  return detail::cron::next_fire_time(fields_, zone.rules(), detail::cron::second_after(after));
}

std::uint64_t CronExpression::count_between(TimePoint after, TimePoint until, const TimeZone& zone) const {
  return detail::cron::count_fire_times(fields_, zone.rules(), detail::cron::second_after(after),
                                        detail::cron::second_after(until));
}

}  // namespace tickwork
