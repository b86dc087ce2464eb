#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/time_zone.hpp>
#include <vector>

/// How the interval triggers and the calendars write days, times of day and zones.
namespace tickwork::detail {

/// In the order of IntervalUnit.
inline constexpr std::array<std::string_view, 7> interval_unit_names{"second", "minute", "hour", "day",
                                                                     "week",   "month",  "year"};

/// Bit n stands for day n, and Sunday is 0.
using WeekdaySet = std::uint8_t;
inline constexpr WeekdaySet every_weekday = 0x7F;

/// Throws InvalidArgument for a day that is not ok().
WeekdaySet weekday_set(const std::vector<std::chrono::weekday>& days);
inline bool has_weekday(WeekdaySet days, std::chrono::weekday day) { return (days & (1U << day.c_encoding())) != 0; }
/// "MON", "SUN".
std::vector<std::string> weekday_codes(WeekdaySet days);
/// "Saturdays and Sundays".
std::string describe_weekday_set(WeekdaySet days);
/// "MON" or "Monday", in any case.
std::chrono::weekday parse_weekday(std::string_view text);

/// "09:00", with seconds and a fraction only where there are some.
std::string format_time_of_day(Duration time);

/// "a, b and c", or "nothing".
std::string join_in_english(const std::vector<std::string>& items);
/// ", Europe/Berlin time".
std::string zone_suffix(const TimeZone& zone);

/// A schedule's parameters() and resolved(), as far as its zone goes.
inline JobData zone_as_written(const TimeZone& zone) {
  return zone.given() ? JobData{{"zone", zone.name()}} : JobData{};
}
inline JobData zone_as_resolved(const TimeZone& zone) {
  return zone.given() ? JobData{} : JobData{{"machine_zone", zone.name()}};
}

}  // namespace tickwork::detail
