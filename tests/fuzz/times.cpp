#include <tickwork/parse_time.hpp>

#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

bool check_times(std::string_view text) {
  const auto duration = unless_refused([&] { return parse_duration(text); });
  if (duration) {
    require(std::chrono::abs(*duration) <= longest_duration, "a duration is in range");
    require(parse_duration(format_duration(*duration)) == duration, "a duration reads back");
  }

  const auto absolute = unless_refused([&] { return parse_time(text); });
  const auto time = unless_refused([&] { return parse_time(text, Setting{text}.zone); });
  require(!absolute || absolute == time, "an offset wins over the zone");
  if (time) {
    require(*time >= earliest_time && *time <= latest_time, "a time is in range");
    require(parse_time(format_time(*time)) == time, "a time reads back");
  }

  const auto date = unless_refused([&] { return parse_date(text); });
  require(!date || parse_time(text, TimeZone::utc()) == std::chrono::sys_days{*date}, "a date starts at midnight");
  const auto of_day = unless_refused([&] { return parse_time_of_day(text); });
  require(!of_day || (*of_day >= Duration::zero() && *of_day <= std::chrono::days{1}), "a time of day is in the day");
  return duration || time || date || of_day;
}

Seeds times_seeds() {
  return {"1w 2d 3h30m 1.5 seconds 7ms 9µs",  "-P1DT2H3.25M",     "3652058d",  "2027-03-01T09:00:00.25Z", "17:30:15",
          "9999-12-31 23:59:59.999999+01:00", "0001-01-01 13:00", "2028-02-29"};
}

}  // namespace

const Target times{"times", check_times, times_seeds};

}  // namespace tickwork::fuzz
