#include "cron_description.hpp"

#include <fmt/core.h>

#include <functional>
#include <vector>

#include "cron_bits.hpp"

namespace tickwork {
namespace detail::cron {
namespace {

using Phrases = std::vector<std::string>;
using Numbers = std::vector<unsigned>;

/// Up to this many times of day are spelled out.
constexpr unsigned most_listed_times = 6;

Numbers numbers_in(Bits set, unsigned base = 0) {
  Numbers numbers;
  for (; set != 0; set &= set - 1) numbers.push_back(base + lowest(set));
  return numbers;
}

std::string in_words(const Phrases& phrases, std::string_view conjunction = "and") {
  std::string text;
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    if (i > 0) text += i + 1 < phrases.size() ? ", " : fmt::format(" {} ", conjunction);
    text += phrases[i];
  }
  return text;
}

std::string in_digits(unsigned number) { return std::to_string(number); }

/// Three or more in a row become one phrase: "1", "2", "5 to 9".
Phrases runs_of(const Numbers& numbers, const std::function<std::string(unsigned)>& name = in_digits) {
  Phrases phrases;
  for (std::size_t first = 0; first < numbers.size(); ++first) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    phrases.push_back(name(numbers[first]));
    if (last - first < 2) continue;
    phrases.back() += " to " + name(numbers[last]);
    first = last;
  }
  return phrases;
}

/// "minute 5", "minutes 5 and 20 to 25"
std::string numbered(std::string_view unit, Bits set) {
  return fmt::format("{}{} {}", unit, size_of(set) == 1 ? "" : "s", in_words(runs_of(numbers_in(set))));
}

/// "every 15 minutes", if the set starts at 0 and keeps one pace all round the cycle. Otherwise empty.
std::string steady_pace(std::string_view unit, Bits set, unsigned cycle) {
  const unsigned step = first_from(set, 1);
  if (step == no_bit || cycle % step != 0) return {};
  Bits steady = 0;
  for (unsigned value = 0; value < cycle; value += step) steady |= bit(value);
  if (set != steady) return {};
  return step == 1 ? fmt::format("every {}", unit) : fmt::format("every {} {}s", step, unit);
}

std::string clock_time(unsigned hour, unsigned minute, unsigned second) {
  return second == 0 ? fmt::format("{:02}:{:02}", hour, minute)
                     : fmt::format("{:02}:{:02}:{:02}", hour, minute, second);
}

std::string listed_times(const CronFields& fields) {
  Phrases times;
  for (const unsigned hour : numbers_in(fields.hours)) {
    for (const unsigned minute : numbers_in(fields.minutes)) {
      for (const unsigned second : numbers_in(fields.seconds)) times.push_back(clock_time(hour, minute, second));
    }
  }
  return "at " + in_words(times);
}

std::string times_within_hour(const CronFields& fields) {
  const std::string minutes = numbered("minute", fields.minutes) + " of every hour";
  if (fields.seconds == bit(0)) {
    if (fields.minutes == bit(0)) return "every hour";
    const std::string pace = steady_pace("minute", fields.minutes, 60);
    return pace.empty() ? "at " + minutes : pace;
  }
  const bool every_minute = size_of(fields.minutes) == 60;
  const std::string pace = steady_pace("second", fields.seconds, 60);
  if (!pace.empty()) return every_minute ? pace : pace + " in " + minutes;
  return fmt::format("at {} of {}", numbered("second", fields.seconds), every_minute ? "every minute" : minutes);
}

std::string recurring_times(const CronFields& fields) {
  if (fields.seconds == bit(0) && fields.minutes == bit(0)) {
    if (std::string pace = steady_pace("hour", fields.hours, 24); !pace.empty()) return pace;
  }
  std::string text = times_within_hour(fields);
  if (fields.hours == all_hours) return text;
  const unsigned first = lowest(fields.hours);
  const unsigned last = highest(fields.hours);
  if (fields.hours != bit_range(first, last)) return text + ", in " + numbered("hour", fields.hours);
  return fmt::format("{} from {} to {}", text, clock_time(first, lowest(fields.minutes), lowest(fields.seconds)),
                     clock_time(last, highest(fields.minutes), highest(fields.seconds)));
}

std::string day_before_last(unsigned distance) {
  if (distance == 0) return "the last day";
  return distance == 1 ? "the day before the last day" : fmt::format("the day {} days before the last day", distance);
}

std::string describe_dates(const CronFields& fields) {
  Phrases days;
  if (fields.days != 0) days.push_back(numbered("day", fields.days));
  for (const unsigned day : numbers_in(fields.near_days))
    days.push_back(fmt::format("the weekday nearest day {}", day));
  for (const unsigned distance : numbers_in(fields.days_before_last)) days.push_back(day_before_last(distance));
  for (const unsigned distance : numbers_in(fields.near_before_last)) {
    days.push_back(distance == 0 ? "the last weekday" : "the weekday nearest " + day_before_last(distance));
  }
  return days.empty() ? "" : in_words(days) + " of the month";
}

Phrases weekday_phrases(const CronFields& fields) {
  const auto name = [](unsigned day) { return std::string{weekday_names[day % 7]}; };
  // Sunday goes last, unless it starts a run.
  const Bits week = fields.weekdays;
  const bool sunday_last = has(week, 0) && (has(week, 6) || !has(week, 1));
  Phrases days = runs_of(numbers_in(sunday_last ? week ^ bit(0) ^ bit(7) : week), name);
  const std::size_t plain = days.size();
  static constexpr std::array<std::string_view, 6> ordinals{"first", "second", "third", "fourth", "fifth", "last"};
  for (std::size_t nth = 0; nth < ordinals.size(); ++nth) {
    for (const unsigned day : numbers_in(nth < 5 ? fields.nth_weekdays[nth] : fields.last_weekdays)) {
      days.push_back(fmt::format("the {} {}", ordinals[nth], name(day)));
    }
  }
  if (days.size() > plain) days.back() += " of the month";
  return days;
}

/// Empty for every day.
std::string describe_days(const CronFields& fields) {
  const bool any_date = fields.days == all_days;
  const bool any_weekday = fields.weekdays == all_weekdays;
  if (fields.either_day_field ? any_date || any_weekday : any_date && any_weekday) return {};
  const std::string dates = any_date ? "" : describe_dates(fields);
  const Phrases weekdays = any_weekday ? Phrases{} : weekday_phrases(fields);
  if (dates.empty()) return " on " + in_words(weekdays);
  if (weekdays.empty()) return " on " + dates;
  if (fields.either_day_field) return fmt::format(" on {} and on {}", dates, in_words(weekdays));
  return fmt::format(" on {} if it is {}", dates, in_words(weekdays, "or"));
}

std::string describe_months_and_years(const CronFields& fields) {
  std::string text;
  if (fields.months != all_months) {
    const auto name = [](unsigned month) { return std::string{month_names[month - 1]}; };
    text += " in " + in_words(runs_of(numbers_in(fields.months), name));
  }
  if (fields.any_year) return text;
  Numbers years;
  for (unsigned word = 0; word < fields.years.size(); ++word) {
    for (const unsigned year : numbers_in(fields.years[word], CronFields::first_year + 64 * word))
      years.push_back(year);
  }
  return text + " in " + in_words(runs_of(years));
}

std::string describe_fields(const CronFields& fields) {
  const bool listed = size_of(fields.hours) * size_of(fields.minutes) * size_of(fields.seconds) <= most_listed_times;
  std::string days = describe_days(fields);
  if (listed && days.empty()) days = " every day";
  return (listed ? listed_times(fields) : recurring_times(fields)) + days + describe_months_and_years(fields);
}

}  // namespace

std::string describe_weekdays(const CronFields& fields) { return in_words(weekday_phrases(fields)); }

}  // namespace detail::cron

std::string CronExpression::describe() const {
  // Only a crontab's backward range leaves a field with nothing to describe.
  return lenient_ && !can_fire() ? "never" : detail::cron::describe_fields(fields_);
}

}  // namespace tickwork
