#include <fmt/core.h>

#include <algorithm>
#include <tickwork/calendars.hpp>

#include "cron/cron_bits.hpp"
#include "kinds/civil_text.hpp"

namespace tickwork {
namespace {

/// The first reading from `reading` on whose day is not excluded, if one of the next `horizon` days is not.
template <class Excludes>
std::optional<LocalTime> first_on_open_day(LocalTime reading, std::chrono::days horizon, Excludes excludes) {
  const auto first = std::chrono::floor<std::chrono::days>(reading);
  for (auto day = first; day <= first + horizon; day += std::chrono::days{1}) {
    if (!excludes(day)) return std::max<LocalTime>(reading, day);
  }
  return std::nullopt;
}

/// Every day of the year comes in this time: 29 February can be eight years away.
constexpr std::chrono::days leap_day_horizon{8 * 366};

template <class T>
void sort_without_repeats(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

template <class T, class Format>
std::vector<std::string> each_as_text(const std::vector<T>& items, Format format) {
  std::vector<std::string> texts(items.size());
  std::transform(items.begin(), items.end(), texts.begin(), format);
  return texts;
}

std::string format_month_day(std::chrono::month_day day) {
  return fmt::format("{:02}-{:02}", unsigned{day.month()}, unsigned{day.day()});
}

std::string format_date(std::chrono::year_month_day date) {
  return fmt::format("{:04}-{}", int{date.year()}, format_month_day(date.month() / date.day()));
}

}  // namespace

HolidayCalendar::HolidayCalendar(const std::vector<std::chrono::year_month_day>& dates, TimeZone zone)
    : ZonedCalendar{zone} {
  for (const auto date : dates) {
    if (!date.ok() || date.year() < std::chrono::year{1} || date.year() > std::chrono::year{9999}) {
      throw InvalidArgument{fmt::format("the holiday {} is not a date in the years 1 to 9999", format_date(date))};
    }
    dates_.emplace_back(date);
  }
  sort_without_repeats(dates_);
}

JobData HolidayCalendar::parameters() const {
  return {{"dates", each_as_text(dates_, [](auto day) { return format_date(std::chrono::year_month_day{day}); })},
          {"zone", zone().name()}};
}

std::string HolidayCalendar::describe() const {
  constexpr std::size_t most_listed = 5;
  const auto dates = parameters().get<std::vector<std::string>>("dates");
  return (dates.size() <= most_listed
              ? detail::join_in_english(dates)
              : fmt::format("{} dates from {} to {}", dates.size(), dates.front(), dates.back())) +
         detail::zone_suffix(zone());
}

std::optional<LocalTime> HolidayCalendar::next_included_reading(LocalTime reading) const {
  return first_on_open_day(reading, std::chrono::days{std::ssize(dates_)},
                           [this](auto day) { return std::binary_search(dates_.begin(), dates_.end(), day); });
}

AnnualCalendar::AnnualCalendar(std::vector<std::chrono::month_day> days, TimeZone zone)
    : ZonedCalendar{zone}, days_{std::move(days)} {
  for (const auto day : days_) {
    if (!day.ok()) throw InvalidArgument{fmt::format("no year has the month and day {}", format_month_day(day))};
  }
  sort_without_repeats(days_);
}

JobData AnnualCalendar::parameters() const {
  return {{"days", each_as_text(days_, format_month_day)}, {"zone", zone().name()}};
}

std::string AnnualCalendar::describe() const {
  const auto in_words = [](std::chrono::month_day day) {
    return fmt::format("{} {}", unsigned{day.day()}, detail::cron::month_names[unsigned{day.month()} - 1]);
  };
  return detail::join_in_english(each_as_text(days_, in_words)) + " every year" + detail::zone_suffix(zone());
}

std::optional<LocalTime> AnnualCalendar::next_included_reading(LocalTime reading) const {
  return first_on_open_day(reading, leap_day_horizon, [this](auto day) {
    const std::chrono::year_month_day date{day};
    return std::binary_search(days_.begin(), days_.end(), date.month() / date.day());
  });
}

MonthlyCalendar::MonthlyCalendar(std::vector<int> days, TimeZone zone) : ZonedCalendar{zone}, days_{std::move(days)} {
  for (const int day : days_) {
    if (day == 0 || day < -31 || day > 31) {
      throw InvalidArgument{fmt::format("a day of the month is 1 to 31, or -1 to -31 from the end, and not {}", day)};
    }
  }
  sort_without_repeats(days_);
}

JobData MonthlyCalendar::parameters() const { return {{"days", days_}, {"zone", zone().name()}}; }

std::string MonthlyCalendar::describe() const {
  std::vector<int> days = days_;
  std::rotate(days.begin(), std::upper_bound(days.begin(), days.end(), 0), days.end());
  const auto in_words = [](int day) {
    if (day == -1) return std::string{"the last day"};
    return day > 0 ? fmt::format("day {}", day) : fmt::format("day {} from the end", -day);
  };
  return detail::join_in_english(each_as_text(days, in_words)) + " of every month" + detail::zone_suffix(zone());
}

std::optional<LocalTime> MonthlyCalendar::next_included_reading(LocalTime reading) const {
  return first_on_open_day(reading, leap_day_horizon, [this](auto day) {
    const std::chrono::year_month_day date{day};
    const auto number = static_cast<int>(unsigned{date.day()});
    const auto length = static_cast<int>(unsigned{(date.year() / date.month() / std::chrono::last).day()});
    return std::binary_search(days_.begin(), days_.end(), number) ||
           std::binary_search(days_.begin(), days_.end(), number - length - 1);
  });
}

WeeklyCalendar::WeeklyCalendar(const std::vector<std::chrono::weekday>& days, TimeZone zone)
    : ZonedCalendar{zone}, days_{detail::weekday_set(days)} {}

JobData WeeklyCalendar::parameters() const { return {{"days", detail::weekday_codes(days_)}, {"zone", zone().name()}}; }

std::string WeeklyCalendar::describe() const {
  return detail::describe_weekday_set(days_) + detail::zone_suffix(zone());
}

std::optional<LocalTime> WeeklyCalendar::next_included_reading(LocalTime reading) const {
  return first_on_open_day(reading, std::chrono::weeks{1},
                           [this](auto day) { return detail::has_weekday(days_, std::chrono::weekday{day}); });
}

}  // namespace tickwork
