#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/calendars.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/definitions.hpp>

#include "fixture.hpp"

namespace tickwork {
namespace {

/// Fires 1, 2, 4, 8... units after its start, and breaks down past `last`.
class Doubling final : public Schedule {
 public:
  explicit Doubling(std::int64_t last) : last_{last} {}
  std::string_view kind() const override { return "doubling"; }
  JobData parameters() const override { return {{"last", last_}}; }
  std::string describe() const override { return "ever more rarely"; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    std::chrono::minutes wait{1};
    while (start + wait <= after) wait *= 2;
    if (wait.count() > last_) throw std::runtime_error{"out of doubles"};
    return start + wait;
  }

 private:
  std::int64_t last_;
};

const WeeklyCalendar& weekends() {
  static const WeeklyCalendar calendar{{std::chrono::Saturday, std::chrono::Sunday}, "UTC"};
  return calendar;
}

}  // namespace

TICKWORK_SUITE(Calendars);

TEST_P(Calendars, AreStoredAndCombine) {
  scheduler().add_calendar("closed", CombinedCalendar{weekends(), HolidayCalendar{{2027y / 1 / 6}, "UTC"}});
  scheduler().schedule_job(work("daily"), cron("0 9 * * *").with_calendar("closed"));
  stop();
  start();
  clock->advance_to(at("01-11 12:00"));
  EXPECT_EQ(start_times(),
            (Times{at("01-04 09:00"), at("01-05 09:00"), at("01-07 09:00"), at("01-08 09:00"), at("01-11 09:00")}));
  EXPECT_EQ(scheduler().get_calendar_names(), Names{"closed"});
  EXPECT_FALSE(scheduler().get_calendar("closed")->includes(at("01-06 09:00")));
}

TEST_P(Calendars, AChangePlansItsTriggersAgain) {
  scheduler().add_calendar("holidays", HolidayCalendar{{2027y / 1 / 4}, "UTC"});
  EXPECT_EQ(scheduler().schedule_job(work("daily"), cron("0 9 * * *").with_calendar("holidays")), at("01-05 09:00"));
  start();
  scheduler().add_calendar("holidays", HolidayCalendar{{2027y / 1 / 5}, "UTC"});
  clock->advance_to(at("01-06 12:00"));
  EXPECT_EQ(start_times(), (Times{at("01-04 09:00"), at("01-06 09:00")}));
}

TEST_P(Calendars, AnExcludedSlotMovesToABusinessDay) {
  scheduler().add_calendar("weekends", weekends());
  const Trigger monthly =
      CalendarIntervalTrigger{1, IntervalUnit::month, "UTC"}.starting_at(at("01-31 09:00")).times(2);
  scheduler().schedule_job(work("early"), monthly.with_calendar("weekends", IfExcluded::previous_business_day));
  scheduler().schedule_job(work("late"), monthly.with_calendar("weekends", IfExcluded::next_business_day));
  start();
  clock->advance_to(at("04-01 00:00"));
  EXPECT_EQ(start_times(), (Times{at("01-29 09:00"), at("02-01 09:00"), at("02-26 09:00"), at("03-01 09:00")}));
}

TEST_P(Calendars, ExcludingEverythingIsAnError) {
  EXPECT_TRUE(refuses<InvalidArgument>(
      [&] {
        scheduler().add_calendar("all", CronCalendar{"* * * * *", "UTC"});
      },
      "\"all\""));
  scheduler().add_calendar("days", weekends());
  EXPECT_THROW(scheduler().schedule_job(work("sunday"), cron("0 9 * * SUN").with_calendar("days")), InvalidArgument);
  EXPECT_TRUE(
      refuses<NotFound>([&] { scheduler().schedule_job(work("a"), cron("0 9 * * *").with_calendar("x")); }, "\"x\""));

  scheduler().schedule_job(work("monday"), cron("0 9 * * MON").with_calendar("days"));
  EXPECT_TRUE(refuses<InvalidArgument>(
      [&] {
        scheduler().add_calendar("days", WeeklyCalendar{{std::chrono::Monday}, "UTC"});
      },
      "trigger \"monday\""));
  EXPECT_TRUE(refuses<InvalidArgument>([&] { scheduler().delete_calendar("days"); }, "trigger \"monday\""));
  EXPECT_EQ(scheduler().get_trigger("monday")->next_fire_time, at("01-04 09:00"));
  scheduler().delete_job("monday");
  EXPECT_TRUE(scheduler().delete_calendar("days"));
}

TEST_P(Calendars, ADailyWindowFiresAfterARestart) {
  scheduler().schedule_job(work("window"), DailyTimeIntervalTrigger{45min, {.from = 9h, .to = 10h, .zone = "UTC"}});
  stop();
  start();
  clock->advance_to(at("01-05 09:10"));
  EXPECT_EQ(start_times(), (Times{at("01-04 09:00"), at("01-04 09:45"), at("01-05 09:00")}));
}

TEST_P(Calendars, AUsersOwnKindPersistsAndCannotHurtOthers) {
  register_schedule_kind(
      "doubling", [](const JobData& data) { return std::make_shared<Doubling>(data.get<std::int64_t>("last")); });
  scheduler().schedule_job(work("own"), Trigger{std::make_shared<Doubling>(8)});
  scheduler().schedule_job(work("other"), SimpleTrigger::after(20min));
  stop();
  start();
  clock->advance(30min);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:01"), at("01-04 00:02"), at("01-04 00:04"), at("01-04 00:20")}));
  EXPECT_EQ(told->count(Problem::Kind::unreadable_record), 1);
  EXPECT_EQ(scheduler().get_trigger("own")->next_fire_time, at("01-04 00:08"));
}

}  // namespace tickwork
