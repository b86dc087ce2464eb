#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/simple_trigger.hpp>

#include "kinds_support.hpp"

namespace tickwork::interval_triggers_test {

using namespace std::chrono_literals;
using namespace vectors;

const TimePoint march = instant("2027-03-01T00:00:00Z");

TEST(SimpleTrigger, FiresOnceOrAtItsInterval) {
  EXPECT_EQ(SimpleTrigger::at(march).times_between(march, march + 9h), std::vector{march});
  EXPECT_FALSE(SimpleTrigger::at(march).next_after(march));
  EXPECT_EQ(SimpleTrigger::after(5s).next_times(march, 3), std::vector{march + 5s});
  EXPECT_EQ(SimpleTrigger::every(1h).times_between(march, march + 2h), (std::vector{march, march + 1h, march + 2h}));
  EXPECT_EQ(SimpleTrigger::every(1h).starting_at(march).next_after(march + 90min), march + 2h);
  EXPECT_EQ(SimpleTrigger::fixed_delay(1h).starting_at(march).next_after(march + 90min), march + 150min);
  EXPECT_EQ(SimpleTrigger::fixed_delay(1h).times_between(march, march + 1h), (std::vector{march, march + 1h}));
}

TEST(SimpleTrigger, CountsSlotsWithoutWalkingThem) {
  const Trigger trigger = SimpleTrigger::every(2us);
  EXPECT_EQ(trigger.schedule().slots_until(march, march + 1000h + 1us, march),
            (Slots{march + 1000h, 1'800'000'000'001}));
  EXPECT_EQ(trigger.schedule().slots_until(march, march + 1us, march), (Slots{march, 1}));
}

TEST(SimpleTrigger, S26HugeAndTinyValues) {
  for (const std::chrono::days interval : {std::chrono::days{30}, std::chrono::days{300 * 365}}) {
    EXPECT_EQ(SimpleTrigger::every(interval).next_after(march), march + interval);
  }
  EXPECT_FALSE(SimpleTrigger::every(longest_duration).next_after(march));
  EXPECT_FALSE(SimpleTrigger::after(longest_duration).next_after(march));
  EXPECT_EQ(SimpleTrigger::at(latest_time).next_after(march), latest_time);
  EXPECT_EQ(SimpleTrigger::every(1ns).next_after(march), march + 1us);
  EXPECT_REFUSED_FOR("out of range", SimpleTrigger::every(std::chrono::hours::max()));
  EXPECT_REFUSED_FOR("out of range", SimpleTrigger::at(TimePoint::max()));
  EXPECT_REFUSED_FOR("positive", SimpleTrigger::every(0s));
  EXPECT_REFUSED_FOR("positive", SimpleTrigger::fixed_delay(-1s));
  EXPECT_REFUSED_FOR("CalendarIntervalTrigger", SimpleTrigger::every(std::chrono::months{1}));
  EXPECT_REFUSED_FOR("CalendarIntervalTrigger", SimpleTrigger::every(std::chrono::years{300}));
}

TEST(CalendarIntervalTrigger, S27NoDriftAtMonthEnds) {
  Trigger monthly = CalendarIntervalTrigger{1, IntervalUnit::month, "UTC"}.starting_at(instant("2027-01-31T09:00:00Z"));
  TimePoint time = *monthly.start();
  for (const std::string day : {"02-28", "03-31", "04-30", "05-31"}) {
    monthly = trigger_from_data(to_data(monthly));
    time = monthly.next_after(time).value();
    EXPECT_EQ(format_time(time), "2027-" + day + "T09:00:00Z");
  }
  EXPECT_EQ(upcoming(CalendarIntervalTrigger{1, IntervalUnit::year, "UTC"}, "2028-02-29T09:00:00Z", 4),
            "2029-02-28T09:00:00Z,2030-02-28T09:00:00Z,2031-02-28T09:00:00Z,2032-02-29T09:00:00Z");
}

TEST(CalendarIntervalTrigger, KeepsItsTimeOfDayAcrossClockChanges) {
  const CalendarIntervalTrigger daily{1, IntervalUnit::day, "Europe/Berlin"};
  EXPECT_EQ(upcoming(daily, "2027-03-27T02:30:00+01:00", 2), "2027-03-28T01:00:00Z,2027-03-29T00:30:00Z");
  EXPECT_EQ(upcoming(daily, "2027-10-30T02:30:00+02:00", 2), "2027-10-31T00:30:00Z,2027-11-01T01:30:00Z");
}

TEST(CalendarIntervalTrigger, GivesTheSameTimesFromAnywhere) {
  for (const IntervalUnit unit : {IntervalUnit::day, IntervalUnit::week, IntervalUnit::month, IntervalUnit::year}) {
    const Trigger trigger =
        CalendarIntervalTrigger{1, unit, "Pacific/Apia"}.starting_at(instant("2011-01-31T14:30:00Z"));
    for (const TimePoint time : trigger.next_times(*trigger.start(), 500))
      ASSERT_EQ(trigger.next_after(time - 1us), time);
  }
}

TEST(CalendarIntervalTrigger, RefusesBadIntervalsAndEndsWithTime) {
  EXPECT_REFUSED_FOR("positive", CalendarIntervalTrigger(0, IntervalUnit::day, "UTC"));
  EXPECT_REFUSED_FOR("9,999", CalendarIntervalTrigger(INT64_MAX, IntervalUnit::year, "UTC"));
  EXPECT_FALSE(CalendarIntervalTrigger(9000, IntervalUnit::year, "Europe/Berlin").next_after(march));
}

TEST(DailyTimeIntervalTrigger, AWindowMayCrossMidnight) {
  const DailyTimeIntervalTrigger trigger{2h, {.from = 22h, .to = 2h, .days = {std::chrono::Friday}, .zone = "UTC"}};
  EXPECT_EQ(upcoming(trigger, "2027-03-01T00:00:00Z", 4),
            "2027-03-05T22:00:00Z,2027-03-06T00:00:00Z,2027-03-06T02:00:00Z,2027-03-12T22:00:00Z");
}

TEST(DailyTimeIntervalTrigger, FollowsTheWallClockAcrossChanges) {
  const DailyTimeIntervalTrigger twice{10min, {.from = 2h + 10min, .to = 2h + 20min, .zone = "Europe/Berlin"}};
  EXPECT_EQ(upcoming(twice, "2027-03-28T00:00:00Z", 2), "2027-03-28T01:00:00Z,2027-03-29T00:10:00Z");
  EXPECT_EQ(upcoming(twice, "2027-10-31T00:00:00Z", 4),
            "2027-10-31T00:10:00Z,2027-10-31T00:20:00Z,2027-10-31T01:10:00Z,2027-10-31T01:20:00Z");
  const DailyTimeIntervalTrigger once{24h, {.from = 2h + 10min, .zone = "Europe/Berlin"}};
  EXPECT_EQ(upcoming(once, "2027-10-31T00:00:00Z", 2), "2027-10-31T00:10:00Z,2027-11-01T01:10:00Z");
}

TEST(DailyTimeIntervalTrigger, RefusesBadWindows) {
  EXPECT_REFUSED_FOR("at most 24 hours", DailyTimeIntervalTrigger(25h));
  EXPECT_REFUSED_FOR("\"to\"", DailyTimeIntervalTrigger(1h, {.to = 24h}));
  EXPECT_REFUSED_FOR("no day 9", DailyTimeIntervalTrigger(1h, {.days = {std::chrono::weekday{9}}}));
}

void expect_row(const JobData& schedule, const VectorRow& row) {
  JobData form{{"schedule", schedule}, {"start", row.at("start")}};
  if (row.at("end") != "-") form.set("end", row.at("end"));
  EXPECT_EQ(upcoming(trigger_from_data(form), row.at("after"), 5), row.at("next")) << testing::PrintToString(row);
}

TEST(CalendarIntervalTrigger, PassesTheConformanceVectors) {
  SKIP_WITHOUT_SHARED_VECTORS();
  for (const VectorRow& row : read_vectors("calendar-interval.tsv")) {
    expect_row({{"kind", "calendar_interval"},
                {"interval", std::stoi(row.at("interval"))},
                {"unit", row.at("unit")},
                {"zone", row.at("zone")}},
               row);
  }
}

TEST(DailyTimeIntervalTrigger, PassesTheConformanceVectors) {
  SKIP_WITHOUT_SHARED_VECTORS();
  for (const VectorRow& row : read_vectors("daily-time-interval.tsv")) {
    expect_row({{"kind", "daily_time_interval"},
                {"interval", row.at("interval") + row.at("unit")},
                {"from", row.at("from")},
                {"to", row.at("to")},
                {"days", split(row.at("days"), ',')},
                {"zone", row.at("zone")}},
               row);
  }
}

}  // namespace tickwork::interval_triggers_test
