#pragma once

#include <chrono>
#include <string_view>
#include <tickwork/time.hpp>
#include <tickwork/time_zone.hpp>

/// Times and durations as people write them. Each function ignores blanks around the text, rounds up to microseconds,
/// and throws an InvalidArgument that names the cause for text that is wrong, out of range or ambiguous.
namespace tickwork {

/// ISO 8601 with an offset: "2027-03-01T09:00:00Z", "2027-03-01 10:00+01:00".
TimePoint parse_time(std::string_view text);

/// Also "2027-03-01 09:00" and "2027-03-01" (the start of that day), which are read in `zone`. A time that its clocks
/// skip or repeat is refused.
TimePoint parse_time(std::string_view text, const TimeZone& zone);

/// "90s", "1h30m", "1.5 hours", "-2d", whatever format_duration writes, or ISO 8601 ("PT1H30M"). The units are us, ms,
/// s, m, h, d (24 hours) and w. Months and years have no fixed length, and are refused.
Duration parse_duration(std::string_view text);

/// "2027-03-01".
std::chrono::year_month_day parse_date(std::string_view text);

/// The time since midnight: "09:00", "17:30:15", up to "24:00".
Duration parse_time_of_day(std::string_view text);

}  // namespace tickwork
