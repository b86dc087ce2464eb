#include <gtest/gtest.h>

#include <set>
#include <tickwork/cron_expression.hpp>
#include <tickwork/error.hpp>
#include <tickwork/limits.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

/// The dates of the first three fire times after Monday 2027-01-04 00:00 UTC.
std::string first_cron_dates(const CronExpression& expression) {
  std::string dates;
  std::optional<TimePoint> time = vectors::instant("2027-01-04T00:00:00Z");
  for (int i = 0; i < 3 && (time = expression.next_after(*time, TimeZone::utc())); ++i) {
    dates += (i > 0 ? " " : "") + format_time(*time).substr(0, 10);
  }
  return dates;
}

std::string first_cron_dates(std::string_view text, std::optional<CronDialect> dialect = {}) {
  return first_cron_dates(CronExpression{text, dialect});
}

void expect_cron_refusal(const std::string& text, std::initializer_list<std::string_view> mentions) {
  try {
    ADD_FAILURE() << "accepted " << CronExpression{text}.text();
  } catch (const InvalidArgument& error) {
    for (const std::string_view mention : mentions) {
      EXPECT_NE(std::string_view{error.what()}.find(mention), std::string_view::npos) << error.what();
    }
  }
}

TEST(CronExpression, S28ErrorsNameTheFieldAndItsText) {
  expect_cron_refusal("0 0 7x * * ?", {"hour field \"7x\""});
  expect_cron_refusal("99 0 7 * * ?", {"second field \"99\"", "0 to 59"});
  expect_cron_refusal("L 0 7 * * ?", {"second field \"L\""});
  expect_cron_refusal("0 0 7 * * ? 2030 5", {"8 fields"});
  expect_cron_refusal("*/0 * * * *", {"minute field \"*/0\"", "step"});
  expect_cron_refusal("*/90 * * * *", {"minute field \"*/90\"", "step"});
  expect_cron_refusal("", {"0 fields"});
  expect_cron_refusal("0 22-2 * * *", {"hour field", "22-23,0-2"});
  expect_cron_refusal("0 0 * * MOX", {"day-of-week field \"MOX\""});
  expect_cron_refusal("0 0 0 1 * MON 2030", {"day-of-month field \"1\"", "day-of-week field \"MON\""});
  expect_cron_refusal("0 0 0 1 * ? 2031-2030", {"year field"});
  expect_cron_refusal("4294967296 * * * *", {"not 4294967296"});
  expect_cron_refusal("0 \x1b * * *", {"\\x1b"});
  expect_cron_refusal("@reboot", {"@reboot", "@daily"});
  expect_cron_refusal("* * * * *" + std::string(limits::expression_bytes, ' '), {"limit"});
}

TEST(CronExpression, S28DatesThatNeverComeAreKnown) {
  for (const char* text : {"0 0 30 2 *", "0 0 0 31W 4,6 ?", "0 0 0 L-29 2 ?", "0 0 0 29 2 ? 2100"}) {
    EXPECT_FALSE(CronExpression{text}.can_fire()) << text;
    EXPECT_EQ(CronExpression{text}.next_after(earliest_time, "America/New_York"), std::nullopt) << text;
  }
  EXPECT_TRUE(CronExpression{"0 0 30 2 MON"}.can_fire());
  EXPECT_TRUE(CronExpression{"0 0 0 ? 2 SUN#5"}.can_fire());
}

TEST(CronExpression, S29WeekdaysMeanWhatTheirDialectSays) {
  EXPECT_EQ(first_cron_dates("30 7 * * 4"), "2027-01-07 2027-01-14 2027-01-21");
  EXPECT_EQ(first_cron_dates("0 30 7 ? * 5", CronDialect::quartz), "2027-01-07 2027-01-14 2027-01-21");
  EXPECT_EQ(first_cron_dates("0 30 7 ? * 5", CronDialect::spring), "2027-01-08 2027-01-15 2027-01-22");
  EXPECT_EQ(first_cron_dates("0 0 * * 0"), "2027-01-10 2027-01-17 2027-01-24");
  EXPECT_EQ(first_cron_dates("0 0 * * 7"), "2027-01-10 2027-01-17 2027-01-24");
  EXPECT_EQ(first_cron_dates("0 0 13 * 5"), "2027-01-08 2027-01-13 2027-01-15");
  EXPECT_EQ(first_cron_dates("0 0 0 13 * 5"), "2027-08-13 2028-10-13 2029-04-13");
  EXPECT_EQ(first_cron_dates("0 0 */2 * 1"), "2027-01-11 2027-01-25 2027-02-01");
}

TEST(CronExpression, S27SkipsMonthsThatLackTheDay) {
  EXPECT_EQ(first_cron_dates("0 9 31 * *"), "2027-01-31 2027-03-31 2027-05-31");
}

TEST(CronExpression, DetectsTheDialect) {
  EXPECT_EQ(CronExpression{"0 0 * * *"}.dialect(), CronDialect::unix_cron);
  EXPECT_EQ(CronExpression{" @Daily\r\n"}.dialect(), CronDialect::unix_cron);
  EXPECT_EQ(CronExpression{"0 0 0 ? * FRI#3"}.dialect(), CronDialect::quartz);
  EXPECT_EQ(CronExpression{"0 0 0 ? * 5 *"}.dialect(), CronDialect::quartz);
  EXPECT_EQ(CronExpression{"0 0 0 * * 5"}.dialect(), CronDialect::spring);
  EXPECT_EQ(CronExpression{"0 0 0 ? * ?"}.dialect(), CronDialect::spring);
}

TEST(CronExpression, RefusesAWeekdayThatDependsOnAnUnnamedDialect) {
  expect_cron_refusal("0 30 7 ? * 5", {"Thursday in quartz", "Friday in spring", "day names", "name the dialect"});
  expect_cron_refusal("30 7 ? * 2-6", {"Monday to Friday in quartz", "Tuesday to Saturday in unix"});
  expect_cron_refusal("0 30 7 ? * 0", {"an error in quartz", "Sunday in spring"});
  expect_cron_refusal("0 30 7 ? * */2", {"ambiguous"});
  expect_cron_refusal("0 30 7 ? * 6#3", {"the third Friday", "the third Saturday"});
  expect_cron_refusal("0 30 7 ? * 9", {"field \"9\"", "not 9"});
}

TEST(CronExpression, ReadsSpecialDaysNamesAndRanges) {
  EXPECT_EQ(first_cron_dates("0 0 0 L * ?"), "2027-01-31 2027-02-28 2027-03-31");
  EXPECT_EQ(first_cron_dates("0 0 0 LW * ?"), "2027-01-29 2027-02-26 2027-03-31");
  EXPECT_EQ(first_cron_dates("0 0 0 1W 5,8 ?"), "2027-05-03 2027-08-02 2028-05-01");
  EXPECT_EQ(first_cron_dates("0 0 0 ? * FRIL"), "2027-01-29 2027-02-26 2027-03-26");
  EXPECT_EQ(first_cron_dates("0 0 0 ? * FRI-MON"), "2027-01-08 2027-01-09 2027-01-10");
  EXPECT_EQ(first_cron_dates("0 0 * july Saturday-sunday"), "2027-07-03 2027-07-04 2027-07-10");
  EXPECT_EQ(first_cron_dates("0 0 0 1 1 ? 2028,2199"), "2028-01-01 2199-01-01");
}

TEST(CronExpression, SearchesFromYear1To9999) {
  const auto next = [](const char* text, TimePoint after, const char* zone) {
    const std::optional<TimePoint> time = CronExpression{text}.next_after(after, zone);
    return time ? format_time(*time) : "none";
  };
  using std::chrono::seconds;
  EXPECT_EQ(next("* * * * * *", TimePoint::min(), "America/New_York"), "0001-01-01T00:00:00Z");
  EXPECT_EQ(next("0 0 29 2 *", earliest_time, "UTC"), "0004-02-29T00:00:00Z");
  EXPECT_EQ(next("0 0 0 1 1 ? 1970", earliest_time, "UTC"), "1970-01-01T00:00:00Z");
  EXPECT_EQ(next("0 0 0 ? 2 SUN#5", vectors::instant("2088-03-01T00:00:00Z"), "UTC"), "2128-02-29T00:00:00Z");
  EXPECT_EQ(next("0 12 1 7 *", vectors::instant("9999-01-01T00:00:00Z"), "Europe/Berlin"), "9999-07-01T10:00:00Z");
  EXPECT_EQ(next("* * * * * *", latest_time - seconds{1}, "Asia/Tokyo"), "9999-12-31T23:59:59Z");
  EXPECT_EQ(next("* * * * * *", TimePoint::max(), "UTC"), "none");
  EXPECT_EQ(next("0 0 * * *", latest_time - seconds{5}, "UTC"), "none");
}

TEST(CronExpression, FindsASecondPassAfterTheLastMatch) {
  const CronExpression last_night{"0 */30 1 7 11 ? 2027"};
  EXPECT_EQ(last_night.next_after(vectors::instant("2027-11-07T05:45:00Z"), "America/New_York"),
            vectors::instant("2027-11-07T06:00:00Z"));
}

TEST(CronExpression, DescribesItself) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"* * * * * *", "every second"},
      {"*/15 * * * *", "every 15 minutes"},
      {"*/25 * * * *", "at minutes 0, 25 and 50 of every hour"},
      {"@hourly", "every hour"},
      {"0 */2 * * *", "every 2 hours"},
      {"30 2 * * *", "at 02:30 every day"},
      {"5 * * * * *", "at second 5 of every minute"},
      {"0 9,17 * * SAT,SUN", "at 09:00 and 17:00 on Saturday and Sunday"},
      {"0 0/10 9-17 ? * MON-FRI", "every 10 minutes from 09:00 to 17:50 on Monday to Friday"},
      {"*/5 1,3 * * *", "every 5 minutes, in hours 1 and 3"},
      {"0 0 13 * 5", "at 00:00 on day 13 of the month and on Friday"},
      {"0 0 0 13 * 5", "at 00:00 on day 13 of the month if it is Friday"},
      {"0 0 1-31 * 5", "at 00:00 every day"},
      {"1 15 10 LW 1-3 ? 2030", "at 10:15:01 on the last weekday of the month in January to March in 2030"},
      {"0 15 10 ? * FRI#3", "at 10:15 on the third Friday of the month"},
  };
  for (const auto& [text, english] : cases) EXPECT_EQ(CronExpression{text}.describe(), english);
}

TEST(CrontabExpression, ReadsAsCronDoesAndWarns) {
  const auto expect = [](const char* text, const char* english, std::string_view warning) {
    const auto [expression, warnings] = CronExpression::from_crontab(text);
    EXPECT_EQ(expression.describe(), english);
    ASSERT_EQ(warnings.size(), 1U) << text;
    EXPECT_NE(warnings[0].find(warning), std::string::npos) << warnings[0];
  };
  expect("*/90 * * * *", "every hour", "minute field \"*/90\"");
  expect("0 22-2,5 * * *", "at 05:00 every day", "hour field \"22-2,5\"");
  expect("0 22-2 * * *", "never", "selects nothing");
  expect("0 0 1 * FRI-SUN", "at 00:00 on day 1 of the month", "write 5-7");
  EXPECT_TRUE(CronExpression::from_crontab("0 0 * January Monday").warnings.empty());
  EXPECT_THROW(CronExpression::from_crontab("*/0 * * * *"), InvalidArgument);
  EXPECT_THROW(CronExpression::from_crontab("0 0 0 * * *"), InvalidArgument);
}

TEST(CrontabExpression, FixesARandomRangeByItsSeed) {
  std::set<std::string> texts;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const std::string text = CronExpression::from_crontab("5~7,30 22~ * * *", seed).expression.text();
    EXPECT_EQ(CronExpression::from_crontab("5~7,30 22~ * * *", seed).expression.text(), text);
    texts.insert(text);
  }
  EXPECT_EQ(texts, (std::set<std::string>{"5,30 22 * * *", "6,30 22 * * *", "7,30 22 * * *", "5,30 23 * * *",
                                          "6,30 23 * * *", "7,30 23 * * *"}));
  EXPECT_THROW(CronExpression::from_crontab("7~5 * * * *"), InvalidArgument);
}

}  // namespace
}  // namespace tickwork
