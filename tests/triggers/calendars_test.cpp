#include <numeric>
#include <tickwork/calendars.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>

#include "kinds_support.hpp"

namespace tickwork::calendars_test {

using namespace std::chrono;
using namespace vectors;

/// Also checks that the calendar's stored form gives the same answer.
std::string opens(const Calendar& calendar, const std::string& from) {
  const auto next = calendar.next_included(instant(from));
  const auto stored = calendar_from_data(parse_json(to_json(to_data(calendar))).as<JobData>());
  EXPECT_EQ(stored->next_included(instant(from)), next);
  EXPECT_EQ(to_json(to_data(*stored)), to_json(to_data(calendar)));
  return next ? format_time(*next) : "never";
}

TEST(Calendars, ExcludeWholeDaysInTheirZone) {
  const HolidayCalendar holidays{{2027y / March / 27, 2027y / March / 28, 2027y / March / 26}, "Europe/Berlin"};
  EXPECT_EQ(opens(holidays, "2027-03-25T22:59:59Z"), "2027-03-25T22:59:59Z");
  EXPECT_EQ(opens(holidays, "2027-03-25T23:00:00Z"), "2027-03-28T22:00:00Z");
  EXPECT_EQ(opens(AnnualCalendar{{December / 31, January / 1}, "UTC"}, "2030-12-31T05:00:00Z"), "2031-01-02T00:00:00Z");
  EXPECT_EQ(opens(MonthlyCalendar{{1, -1}, "UTC"}, "2027-02-28T05:00:00Z"), "2027-03-02T00:00:00Z");
  EXPECT_EQ(opens(MonthlyCalendar{{1, -1}, "UTC"}, "2028-02-28T05:00:00Z"), "2028-02-28T05:00:00Z");
  EXPECT_EQ(opens(WeeklyCalendar{{Saturday, Sunday}, "Asia/Tokyo"}, "2027-03-05T15:00:00Z"), "2027-03-07T15:00:00Z");
}

TEST(Calendars, ADayThatAZoneSkippedIsNotIncluded) {
  EXPECT_EQ(opens(WeeklyCalendar{{Thursday, Saturday}, "Pacific/Apia"}, "2011-12-29T12:00:00-10:00"),
            "2011-12-31T10:00:00Z");
}

TEST(Calendars, TheOnlyIncludedDayMayBeEightYearsAway) {
  std::vector<month_day> all_but_leap_day;
  for (sys_days day = 2027y / 1 / 1; day < sys_days{2028y / 1 / 1}; day += days{1}) {
    all_but_leap_day.push_back(year_month_day{day}.month() / year_month_day{day}.day());
  }
  EXPECT_EQ(opens(AnnualCalendar{all_but_leap_day, "Europe/Berlin"}, "2096-03-01T00:00:00Z"), "2104-02-28T23:00:00Z");
}

TEST(Calendars, ADailyWindowMayCrossMidnightOrBeInverted) {
  const DailyCalendar night{22h, 6h, "UTC"};
  EXPECT_EQ(opens(night, "2027-03-01T22:00:00Z"), "2027-03-02T06:00:00Z");
  EXPECT_EQ(opens(night, "2027-03-02T06:00:00Z"), "2027-03-02T06:00:00Z");
  EXPECT_EQ(opens(night.inverted(), "2027-03-02T05:59:59Z"), "2027-03-02T05:59:59Z");
  EXPECT_EQ(opens(night.inverted(), "2027-03-02T06:00:00Z"), "2027-03-02T22:00:00Z");
}

TEST(Calendars, ADailyWindowFollowsTheWallClock) {
  EXPECT_EQ(opens(DailyCalendar{150min, 4h, "Europe/Berlin"}, "2027-10-31T02:45:00+02:00"), "2027-10-31T01:00:00Z");
  EXPECT_EQ(opens(DailyCalendar{2h, 150min, "Europe/Berlin"}.inverted(), "2027-03-28T00:00:00Z"),
            "2027-03-29T00:00:00Z");
}

TEST(Calendars, CronExcludesMatchingSecondsOrMinutes) {
  EXPECT_EQ(opens(CronCalendar{"* * 0-7 ? * *", "Europe/Berlin"}, "2027-03-01T02:10:00.5Z"), "2027-03-01T07:00:00Z");
  EXPECT_EQ(opens(CronCalendar{"0 0 3 * * ?", "UTC"}, "2027-03-01T03:00:00.5Z"), "2027-03-01T03:00:01Z");
  EXPECT_EQ(opens(CronCalendar{"0 3 * * *", "UTC"}, "2027-03-01T03:00:30Z"), "2027-03-01T03:01:00Z");
  EXPECT_EQ(opens(CronCalendar{"0 3 * * *", "UTC"}, "2027-03-01T02:59:59.5Z"), "2027-03-01T02:59:59.500Z");
  EXPECT_EQ(opens(CronCalendar{"* * * * * ? 2027-2040", "UTC"}, "2027-03-01T00:00:00Z"), "2041-01-01T00:00:00Z");
}

TEST(Calendars, ACombinationExcludesWhatAnyPartDoes) {
  const CombinedCalendar office{WeeklyCalendar{{Saturday, Sunday}, "UTC"}, DailyCalendar{9h, 17h, "UTC"}.inverted()};
  const CombinedCalendar with_easter{office, HolidayCalendar{{2027y / March / 26, 2027y / March / 29}, "UTC"}};
  EXPECT_EQ(opens(with_easter, "2027-03-25T17:00:00Z"), "2027-03-30T09:00:00Z");
}

TEST(Calendars, ExcludingEverythingIsNotAHang) {
  const std::string from = "2027-03-01T00:00:00Z";
  std::vector<int> every_day(31);
  std::iota(every_day.begin(), every_day.end(), 1);
  EXPECT_EQ(opens(MonthlyCalendar{every_day, "UTC"}, from), "never");
  EXPECT_EQ(opens(WeeklyCalendar{{Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday}, "UTC"}, from),
            "never");
  EXPECT_EQ(opens(DailyCalendar{0h, 24h, "UTC"}, from), "never");
  EXPECT_EQ(opens(CronCalendar{"* * * * * ?", "Europe/Berlin"}, from), "never");
  EXPECT_EQ(opens(CombinedCalendar{DailyCalendar{1h, 2h, "UTC"}, DailyCalendar{2h, 1h, "UTC"}}, from), "never");
  EXPECT_EQ(opens(HolidayCalendar{{9999y / December / 31}, "UTC"}, "9999-12-31T00:00:00Z"), "never");
}

TEST(Calendars, RefuseWhatDoesNotExist) {
  EXPECT_REFUSED_FOR("2027-02-29", HolidayCalendar({2027y / February / 29}));
  EXPECT_REFUSED_FOR("02-30", AnnualCalendar({February / 30}));
  EXPECT_REFUSED_FOR("not 32", MonthlyCalendar({32}));
  EXPECT_REFUSED_FOR("both 09:00", DailyCalendar(9h, 9h));
  EXPECT_REFUSED_FOR("times of day", DailyCalendar(9h, 25h));
}

TEST(Calendars, DescribeThemselves) {
  EXPECT_EQ(WeeklyCalendar({Sunday, Saturday}, "Asia/Tokyo").describe(), "Saturdays and Sundays, Asia/Tokyo time");
  EXPECT_EQ(MonthlyCalendar({-1, 15, 1}, "UTC").describe(), "day 1, day 15 and the last day of every month, UTC");
  EXPECT_EQ(HolidayCalendar({2027y / May / 1}, "UTC").describe(), "2027-05-01, UTC");
  EXPECT_EQ(CombinedCalendar(AnnualCalendar{{May / 1}, "UTC"}, DailyCalendar{9h, 17h, "UTC"}.inverted()).describe(),
            "1 May every year, UTC; and all but 09:00 to 17:00 every day, UTC");
}

}  // namespace tickwork::calendars_test
