#include <gtest/gtest.h>

#include <tickwork/cron_trigger.hpp>
#include <tickwork/definitions.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

TEST(CronTrigger, S10AFixedTimeFiresOnce) {
  const CronTrigger nightly{"30 2 * * *", "Europe/Berlin"};
  const auto next_two = [&](const char* after) {
    return vectors::joined(nightly.next_times(vectors::instant(after), 2));
  };
  EXPECT_EQ(next_two("2027-03-27T12:00:00Z"), "2027-03-28T01:00:00Z,2027-03-29T00:30:00Z");
  EXPECT_EQ(next_two("2027-10-30T12:00:00Z"), "2027-10-31T00:30:00Z,2027-11-01T01:30:00Z");
  EXPECT_EQ(next_two("2027-10-31T01:10:00Z"), "2027-11-01T01:30:00Z,2027-11-02T01:30:00Z");
  EXPECT_EQ((CronTrigger{"30 14 * * *", "Europe/Berlin"}.next_after(vectors::instant("2027-03-27T14:30:00+01:00"))),
            vectors::instant("2027-03-28T14:30:00+02:00"));
}

TEST(CronTrigger, S11AnIntervalKeepsItsPace) {
  const auto count = [](const char* from, const char* to) {
    const std::vector<TimePoint> times =
        CronTrigger{"*/15 * * * *", "America/New_York"}.times_between(vectors::instant(from), vectors::instant(to));
    for (std::size_t i = 1; i < times.size(); ++i) EXPECT_EQ(times[i] - times[i - 1], std::chrono::minutes{15});
    return times.size();
  };
  EXPECT_EQ(count("2027-03-14T00:00:00-05:00", "2027-03-14T23:59:59-04:00"), 92U);
  EXPECT_EQ(count("2027-11-07T00:00:00-04:00", "2027-11-07T23:59:59-05:00"), 100U);
}

TEST(CronTrigger, FiresAtItsStartButNotBefore) {
  const CronTrigger hourly{"@hourly", "UTC"};
  const TimePoint start = vectors::instant("2027-06-01T00:00:00Z");
  EXPECT_EQ(hourly.schedule().next_after(earliest_time, start), start);
  EXPECT_EQ(hourly.schedule().next_after(earliest_time, start + Duration{1}), start + std::chrono::hours{1});
}

TEST(CronTrigger, CountsAYearOfMissedSlotsExactly) {
  const TimePoint first = vectors::instant("2027-01-01T05:00:00Z");
  const TimePoint until = vectors::instant("2028-01-01T04:59:59.5Z");
  const auto missed = [&](const char* text) {
    return CronTrigger{text, "America/New_York"}.schedule().slots_until(first, until, first);
  };
  EXPECT_EQ(missed("* * * * * *"), (Slots{vectors::instant("2028-01-01T04:59:59Z"), std::uint64_t{365} * 86'400}));
  EXPECT_EQ(missed("0 0,1,2 * * *"), (Slots{vectors::instant("2027-12-31T07:00:00Z"), std::uint64_t{365} * 3}));
  EXPECT_EQ(missed("@yearly"), (Slots{first, 1}));
}

TEST(CronTrigger, StoresWhatWasWrittenApartFromTheMachinesZone) {
  const CronTrigger silent{"@daily"};
  EXPECT_EQ(silent.schedule().kind(), "cron");
  EXPECT_EQ(silent.schedule().parameters(), (JobData{{"expression", "@daily"}}));
  EXPECT_EQ(silent.schedule().resolved(), (JobData{{"machine_zone", TimeZone{}.name()}}));
  EXPECT_EQ(silent, (CronTrigger{"@daily", TimeZone::resolved("Asia/Tokyo")}));

  const CronTrigger named{"0 0 0 ? * 5", "Asia/Tokyo", CronDialect::quartz};
  EXPECT_EQ(named.schedule().parameters(),
            (JobData{{"expression", "0 0 0 ? * 5"}, {"dialect", "quartz"}, {"zone", "Asia/Tokyo"}}));
  EXPECT_TRUE(named.schedule().resolved().empty());
  EXPECT_EQ(named.schedule().describe(), "at 00:00 on Thursday, Asia/Tokyo time");
}

TEST(CronTrigger, ComesBackFromWhatIsStored) {
  const TimePoint now = vectors::instant("2027-01-04T00:00:00Z");
  for (const CronTrigger& trigger :
       {CronTrigger{"@daily", TimeZone::resolved("Asia/Tokyo")}, CronTrigger{"0 0 0 ? * 5", CronDialect::spring},
        CronTrigger{"0 30 2 * * ?", "Europe/Berlin"},
        CronTrigger{CronExpression::from_crontab("~ */90 * * *", 7).expression, "UTC"}}) {
    const Schedule& before = trigger.schedule();
    const auto after = trigger_from_data(to_data(trigger)).timing().schedule;
    EXPECT_EQ(after->parameters(), before.parameters());
    EXPECT_EQ(after->resolved(), before.resolved());
    EXPECT_EQ(after->next_after(now, now), before.next_after(now, now));
  }
}

}  // namespace
}  // namespace tickwork
