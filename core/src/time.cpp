#include <fmt/core.h>

#include <array>
#include <tickwork/error.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

void detail::throw_duration_out_of_range() {
  throw InvalidArgument{"the duration is out of range: it must be a number, and under 9,999 years"};
}

void detail::throw_time_out_of_range() {
  throw InvalidArgument{"the time is out of range: it must be in the years 1 to 9999, and not time_point::max()"};
}

std::string format_time(TimePoint time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  const auto micros = clock.subseconds().count();
  std::string fraction;
  if (micros != 0) fraction = micros % 1000 == 0 ? fmt::format(".{:03}", micros / 1000) : fmt::format(".{:06}", micros);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     fraction);
}

std::string format_duration(Duration duration) {
  using namespace std::chrono_literals;
  if (duration == 0s) return "0s";
  if (duration < 0s) return "-" + format_duration(-duration);
  constexpr std::array<std::pair<Duration, const char*>, 6> units{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}}};
  std::string text;
  for (const auto& [unit, suffix] : units) {
    if (duration >= unit) text += fmt::format("{}{}{}", text.empty() ? "" : " ", duration / unit, suffix);
    duration %= unit;
  }
  return text;
}

}  // namespace tickwork
