#include <fmt/compile.h>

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
  // Digit by digit, because every line of an audit trail has several times, and a format string is slow.
  std::array<char, 32> text{};
  char* end = fmt::format_to(text.data(), FMT_COMPILE("{:04}"), int{date.year()});
  const auto add = [&end](char before, std::int64_t number, int digits) {
    *end = before;
    for (int place = digits; place > 0; --place, number /= 10) end[place] = static_cast<char>('0' + number % 10);
    end += 1 + digits;
  };
  add('-', unsigned{date.month()}, 2);
  add('-', unsigned{date.day()}, 2);
  add('T', clock.hours().count(), 2);
  add(':', clock.minutes().count(), 2);
  add(':', clock.seconds().count(), 2);
  if (micros % 1000 != 0) {
    add('.', micros, 6);
  } else if (micros != 0) {
    add('.', micros / 1000, 3);
  }
  *end++ = 'Z';
  return {text.data(), end};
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
