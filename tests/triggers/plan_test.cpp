#include "../../core/src/plan.hpp"

#include <algorithm>
#include <set>
#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/simple_trigger.hpp>

#include "kinds_support.hpp"

namespace tickwork::plan_test {

using namespace std::chrono;
using namespace vectors;
using detail::Plan;

const TimePoint saturday = instant("2027-03-06T09:00:00Z");

const Calendar* weekends() {
  static const WeeklyCalendar calendar{{Saturday, Sunday}, "UTC"};
  return &calendar;
}

/// Every fire time that comes from a slot up to `horizon`, by moving each slot on its own.
std::set<TimePoint> model_times(const Timing& timing, TimePoint start, Duration jitter, const Calendar& calendar,
                                TimePoint horizon) {
  const auto is_business_day = [&](LocalTime time) {
    const local_days day = floor<days>(time);
    return calendar.next_included(calendar.from_local(day)) < calendar.from_local(day + days{1});
  };
  const days step{timing.if_excluded == IfExcluded::next_business_day ? 1 : -1};
  std::set<TimePoint> times;
  for (auto slot = timing.schedule->next_after(start - 1us, start); slot && *slot <= horizon;
       slot = timing.schedule->next_after(*slot, start)) {
    TimePoint time = *slot + jitter;
    LocalTime local = calendar.to_local(time);
    while (timing.if_excluded != IfExcluded::skip && !is_business_day(local)) {
      local += step;
      time = calendar.from_local(local);
    }
    if (calendar.includes(time) && time <= timing.end.value_or(latest_time)) times.insert(time);
  }
  return times;
}

CombinedCalendar random_calendar(std::mt19937_64& random, const TimeZone& zone) {
  std::vector<weekday> closed;
  for (auto left = pick(random, 1, 4); left > 0; --left) closed.emplace_back(static_cast<unsigned>(random() % 7));
  const minutes from{pick(random, 0, 1200)};
  return CombinedCalendar{WeeklyCalendar{closed, zone},
                          DailyCalendar{from, from + minutes{pick(random, 1, 200)}, zone}};
}

Trigger random_trigger(std::mt19937_64& random, const TimeZone& zone) {
  const auto kind = pick(random, 0, 4);
  if (kind == 0) return SimpleTrigger::after(0s);
  if (kind == 1) return SimpleTrigger::every(minutes{pick(random, 600, 9000)});
  if (kind == 2)
    return DailyTimeIntervalTrigger{minutes{pick(random, 25, 70)}, {.from = 90min, .to = 3h, .zone = zone}};
  return SimpleTrigger::every(minutes{pick(random, 35, 300)});
}

TEST(Plan, AgreesWithMovingEachSlotOnItsOwn) {
  const std::vector<std::pair<TimeZone, std::string>> changes{{"Europe/Berlin", "2027-03-28"},
                                                              {"Europe/Berlin", "2027-10-31"},
                                                              {"America/Havana", "2027-11-07"},
                                                              {"America/Santiago", "2027-09-05"},
                                                              {"America/Santiago", "2027-04-04"}};
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random{seed};
    const auto& [zone, date] = changes[seed % changes.size()];
    const TimePoint start = instant(date + "T00:00:00Z") - minutes{pick(random, 0, 4000)};
    const CombinedCalendar calendar = random_calendar(random, zone);
    Timing timing = random_trigger(random, zone).timing();
    timing.if_excluded = static_cast<IfExcluded>(seed % 3);
    timing.end = start + days{7};
    const Duration jitter{seed % 2 * pick(random, 0, 9'000'000'000)};
    const std::set<TimePoint> expected = model_times(timing, start, jitter, calendar, start + days{14});
    const Plan plan{timing, start, jitter, &calendar};

    std::vector<TimePoint> times;
    for (auto time = plan.next_after(earliest_time); time; time = plan.next_after(*time)) times.push_back(*time);
    ASSERT_EQ(joined(times), joined({expected.begin(), expected.end()}));
    for (int probe = 0; probe < 20; ++probe) {
      const TimePoint after = start + minutes{pick(random, -5000, 9000)};
      const auto next = expected.upper_bound(after);
      ASSERT_EQ(plan.next_after(after), next == expected.end() ? std::nullopt : std::optional{*next});
    }
  }
}

TEST(Plan, MovesPayDayToABusinessDay) {
  const Trigger month_end = CronTrigger{"0 0 9 L * ?", "UTC"};
  EXPECT_EQ(
      upcoming(month_end.with_calendar("w", IfExcluded::previous_business_day), "2027-01-01T00:00:00Z", 3, weekends()),
      "2027-01-29T09:00:00Z,2027-02-26T09:00:00Z,2027-03-31T09:00:00Z");
  EXPECT_EQ(
      upcoming(month_end.with_calendar("w", IfExcluded::next_business_day), "2027-01-01T00:00:00Z", 3, weekends()),
      "2027-02-01T09:00:00Z,2027-03-01T09:00:00Z,2027-03-31T09:00:00Z");
}

TEST(Plan, AFrequentScheduleLeapsOverExcludedDays) {
  const Trigger trigger = SimpleTrigger::every(1us).starting_at(saturday);
  for (const auto rule : {IfExcluded::skip, IfExcluded::next_business_day, IfExcluded::previous_business_day}) {
    EXPECT_EQ(trigger.with_calendar("w", rule).next_after(saturday, weekends()), saturday + 39h);
  }
}

TEST(Plan, ACalendarThatExcludesEverySlotGivesNone) {
  const DailyCalendar mornings{8h, 10h, "UTC"};
  const Trigger daily = SimpleTrigger::every(24h).starting_at(saturday);
  for (const auto rule : {IfExcluded::skip, IfExcluded::next_business_day, IfExcluded::previous_business_day}) {
    EXPECT_FALSE(daily.with_calendar("m", rule).next_after(saturday, &mornings));
  }
}

TEST(Plan, AFixedDelayWaitsForTheCalendar) {
  EXPECT_EQ(SimpleTrigger::fixed_delay(1h).next_times(saturday, 2, weekends()),
            (std::vector{saturday + 39h, saturday + 40h}));
}

TEST(Plan, CountsSlotsWithJitterEndAndCalendar) {
  const Timing timing = SimpleTrigger::every(1h).ending_at(saturday + 50h).timing();
  EXPECT_EQ(Plan(timing, saturday, 1min, nullptr).slots_until(saturday + 1min, saturday + 99h),
            (Slots{saturday + 49h + 1min, 50}));
  EXPECT_EQ(Plan(timing, saturday, 0min, weekends()).slots_until(saturday + 39h, saturday + 99h),
            (Slots{saturday + 50h, 12}));
}

TEST(Plan, FindsTheLastSlotPastThoseItCounts) {
  const Trigger trigger = DailyTimeIntervalTrigger{1s, {.from = 9h, .to = 17h, .zone = "UTC"}};
  EXPECT_EQ(trigger.schedule().slots_until(saturday, saturday + days{900} + 12h, saturday),
            (Slots{saturday + days{900} + 8h, 100'000}));
}

TEST(Jitter, SpreadsSimilarKeysEvenly) {
  std::vector<int> per_second(100);
  for (int i = 0; i < 100'000; ++i) {
    ++per_second.at(static_cast<std::size_t>(detail::jitter_for("DEFAULT", "job-" + std::to_string(i), 100s) / 1s));
  }
  EXPECT_GT(std::ranges::min(per_second), 870);
  EXPECT_LT(std::ranges::max(per_second), 1130);
}

TEST(Jitter, IsTheSameInEveryRelease) {
  EXPECT_EQ(detail::jitter_for("DEFAULT", "nightly", 1h).count(), 2098616372);
  EXPECT_NE(detail::jitter_for("a", "bc", 1h), detail::jitter_for("ab", "c", 1h));
  EXPECT_EQ(detail::jitter_for("a", "b", 0s), 0s);
}

TEST(Preview, HonoursDelayEndCountAndJitter) {
  const Trigger hourly = SimpleTrigger::every(1h);
  EXPECT_EQ(hourly.starting_after(5min).times(2).next_times(saturday, 9),
            (std::vector{saturday + 5min, saturday + 65min}));
  EXPECT_EQ(hourly.starting_at(saturday).times(3).next_times(saturday + 1h, 9), std::vector{saturday + 2h});
  EXPECT_EQ(hourly.ending_at(saturday + 1h).next_times(saturday, 9), std::vector{saturday + 1h});
  EXPECT_EQ(hourly.with_key("k").with_jitter(1min).next_after(saturday),
            saturday + detail::jitter_for("DEFAULT", "k", 1min));
  EXPECT_REFUSED_FOR("shorter range", SimpleTrigger::every(1s).times_between(saturday, saturday + 48h));
}

TEST(Preview, CountsARunThatMovedToBeforeTheStart) {
  const Trigger weekly = SimpleTrigger::every(weeks{1}).starting_at(saturday).times(2);
  EXPECT_EQ(weekly.with_calendar("w", IfExcluded::previous_business_day).next_times(saturday, 9, weekends()),
            std::vector{saturday + days{6}});
}

TEST(Preview, DescribesTheWholeTiming) {
  EXPECT_EQ(SimpleTrigger::every(15min).times(4).with_calendar("holidays").describe(),
            "Every 15 minutes, 4 times, except on calendar \"holidays\"");
  EXPECT_EQ(SimpleTrigger::at(saturday).describe(), "Once at 2027-03-06T09:00:00Z");
  EXPECT_EQ(SimpleTrigger::after(90s).describe(), "Once, 1m 30s after it is scheduled");
  EXPECT_EQ(CalendarIntervalTrigger(2, IntervalUnit::week, "Europe/Berlin").starting_at(saturday).describe(),
            "Every 2 weeks, Europe/Berlin time, from 2027-03-06T09:00:00Z");
  EXPECT_EQ(DailyTimeIntervalTrigger(1h, {.from = 9h, .to = 17h, .days = {Monday}, .zone = "UTC"}).describe(),
            "Every hour from 09:00 to 17:00 on Mondays, UTC");
}

}  // namespace tickwork::plan_test
