#include <tickwork/parse_time.hpp>

#include "kinds_support.hpp"

namespace tickwork::parse_time_test {

using namespace std::chrono_literals;
using namespace vectors;

TEST(ParseTime, ReadsWhatIsFormatted) {
  std::mt19937_64 random{2};
  for (int i = 0; i < 5000; ++i) {
    const Duration duration{pick(random, 0, longest_duration.count()) >> (i % 58)};
    ASSERT_EQ(parse_duration(format_duration(duration)), duration);
    ASSERT_EQ(parse_duration(format_duration(-duration)), -duration);
    ASSERT_EQ(parse_time(format_time(latest_time - duration)), latest_time - duration);
  }
  EXPECT_EQ(parse_time(format_time(earliest_time)), earliest_time);
  EXPECT_EQ(parse_duration(format_duration(longest_duration)), longest_duration);
}

TEST(ParseTime, ReadsOffsetsAndLocalTimes) {
  for (const char* text : {"2027-03-01T10:00+01:00", " 2027-03-01 09:00:00z\r\n", "2027-03-01T03:30:00-0530",
                           "2027-03-01 11:00 +02", "2027-03-01 9:00 UTC", "2027-03-01T08:59:59.9999991Z"}) {
    EXPECT_EQ(format_time(parse_time(text)), "2027-03-01T09:00:00Z") << text;
    EXPECT_EQ(format_time(parse_time(text, "Asia/Tokyo")), "2027-03-01T09:00:00Z") << text;
  }
  EXPECT_EQ(format_time(parse_time("2027-07-01 09:00", "Europe/Berlin")), "2027-07-01T07:00:00Z");
  EXPECT_EQ(format_time(parse_time("2027-03-01", "Europe/Berlin")), "2027-02-28T23:00:00Z");
  EXPECT_EQ(format_time(parse_time("2018-11-04", "America/Sao_Paulo")), "2018-11-04T03:00:00Z");
}

TEST(ParseTime, NamesWhatIsWrongOrAmbiguous) {
  EXPECT_REFUSED_FOR("no offset", parse_time("2027-03-01 09:00"));
  EXPECT_REFUSED_FOR("bare number", parse_time("1804000000"));
  EXPECT_REFUSED_FOR("day and month", parse_time("01/02/2027", "UTC"));
  EXPECT_REFUSED_FOR("skip", parse_time("2027-03-28 02:30", "Europe/Berlin"));
  EXPECT_REFUSED_FOR("2027-10-31T00:30:00Z or 2027-10-31T01:30:00Z", parse_time("2027-10-31 02:30", "Europe/Berlin"));
  EXPECT_REFUSED_FOR("no such date", parse_time("2027-02-29T00:00Z"));
  EXPECT_REFUSED_FOR("no such time", parse_time("2027-02-28T24:01Z"));
  EXPECT_REFUSED_FOR("no such offset", parse_time("2027-02-28T10:00+25:00"));
  EXPECT_REFUSED_FOR("years 1 to 9999", parse_time("9999-12-31T23:00-05:00"));
  for (const char* text : {"", "soon", "2027-03-01T", "2027-03-01T09:00Zx", "2027-03-01 09:00 PM", "2027-3-1"}) {
    EXPECT_REFUSED_FOR("write it as", parse_time(text, "UTC")) << text;
  }
}

TEST(ParseDuration, ReadsPlainAndIsoForms) {
  for (const char* text : {"90m", "1h30m", " 1h 30m\n", "1.5 hours", "5400S", "PT1H30M", "P0DT90M", "pt1.5h"}) {
    EXPECT_EQ(parse_duration(text), 90min) << text;
  }
  EXPECT_EQ(parse_duration("P1W2D"), 9 * 24h);
  EXPECT_EQ(parse_duration("0.0000001s"), 1us);
  EXPECT_EQ(parse_duration("0"), 0s);
}

TEST(ParseDuration, NamesWhatIsWrongOrAmbiguous) {
  EXPECT_REFUSED_FOR("no unit", parse_duration("90"));
  EXPECT_REFUSED_FOR("no unit", parse_duration("1h30"));
  EXPECT_REFUSED_FOR("minutes or months", parse_duration("1M"));
  EXPECT_REFUSED_FOR("largest", parse_duration("1m30m"));
  for (const char* text : {"P1M", "P1Y", "2 months", "1y"}) EXPECT_REFUSED_FOR("no fixed length", parse_duration(text));
  for (const char* text : {"99999999999999999999s", "9000000d"}) EXPECT_REFUSED_FOR("9,999", parse_duration(text));
  for (const char* text : {"", "h", "P", "PT", "1,5h", "1x", "1:30"})
    EXPECT_REFUSED_FOR("write it", parse_duration(text));
}

}  // namespace tickwork::parse_time_test
