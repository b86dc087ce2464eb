#include "civil_text.hpp"

#include <fmt/core.h>

#include <tickwork/text.hpp>

#include "cron/cron_bits.hpp"
#include "cron/cron_field_parser.hpp"

namespace tickwork::detail {
namespace {

/// The Sunday-based numbers of the days, from Monday on.
std::vector<unsigned> weekdays_in(WeekdaySet days) {
  std::vector<unsigned> numbers;
  for (const unsigned number : {1U, 2U, 3U, 4U, 5U, 6U, 0U}) {
    if (cron::has(days, number)) numbers.push_back(number);
  }
  return numbers;
}

constexpr std::array<std::string_view, 7> short_weekday_names{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};

}  // namespace

WeekdaySet weekday_set(const std::vector<std::chrono::weekday>& days) {
  unsigned set = 0;
  for (const std::chrono::weekday day : days) {
    if (!day.ok()) throw InvalidArgument{fmt::format("there is no day {} in a week", day.c_encoding())};
    set |= 1U << day.c_encoding();
  }
  return static_cast<WeekdaySet>(set);
}

std::vector<std::string> weekday_codes(WeekdaySet days) {
  std::vector<std::string> codes;
  for (const unsigned number : weekdays_in(days)) codes.emplace_back(short_weekday_names[number]);
  return codes;
}

std::string describe_weekday_set(WeekdaySet days) {
  if (days == every_weekday) return "every day";
  if (days == cron::bit_range(1, 5)) return "Monday to Friday";
  std::vector<std::string> names;
  for (const unsigned number : weekdays_in(days)) names.push_back(fmt::format("{}s", cron::weekday_names[number]));
  return join_in_english(names);
}

std::chrono::weekday parse_weekday(std::string_view text) {
  for (unsigned number = 0; number < short_weekday_names.size(); ++number) {
    if (cron::equals_ignoring_case(text, short_weekday_names[number]) ||
        cron::equals_ignoring_case(text, cron::weekday_names[number])) {
      return std::chrono::weekday{number};
    }
  }
  throw InvalidArgument{fmt::format("\"{}\" is not a day of the week, such as MON or Monday", excerpt(text))};
}

std::string format_time_of_day(Duration time) {
  const std::chrono::hh_mm_ss clock{time};
  std::string text = fmt::format("{:02}:{:02}", clock.hours().count(), clock.minutes().count());
  if (time % std::chrono::minutes{1} != Duration::zero()) text += fmt::format(":{:02}", clock.seconds().count());
  if (clock.subseconds() != Duration::zero()) text += fmt::format(".{:06}", clock.subseconds().count());
  return text;
}

std::string join_in_english(const std::vector<std::string>& items) {
  if (items.empty()) return "nothing";
  std::string text = items.front();
  for (std::size_t i = 1; i < items.size(); ++i) text += (i + 1 == items.size() ? " and " : ", ") + items[i];
  return text;
}

std::string zone_suffix(const TimeZone& zone) {
  return ", " + zone.name() + (zone.name().ends_with("UTC") ? "" : " time");
}

}  // namespace tickwork::detail
