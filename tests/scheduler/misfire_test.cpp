#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Misfires);

TEST_P(Misfires, S08ByDefaultMissedSlotsBecomeOneRun) {
  clock->advance_to(at("01-04 12:05"));
  scheduler().schedule_job(work("poll"), cron("*/10 * * * *"));
  clock->advance(24h);
  start();
  clock->advance(5min);
  ASSERT_EQ(scheduled_times(), (Times{at("01-05 12:00"), at("01-05 12:10")}));
  EXPECT_EQ(starts.all()[0].first, at("01-04 12:10"));
  EXPECT_EQ(starts.each(&Start::slots), (std::vector<std::uint64_t>{144, 1}));
  EXPECT_EQ(told->misfires.each(&Misfire::count), std::vector<std::uint64_t>{144});
}

TEST_P(Misfires, S08SkipRunsNone) {
  clock->advance_to(at("01-04 12:05"));
  scheduler().schedule_job(work("poll"), cron("*/10 * * * *").on_misfire(MisfirePolicy::skip));
  clock->advance(24h);
  start();
  clock->advance(5min);
  EXPECT_EQ(scheduled_times(), Times{at("01-05 12:10")});
  EXPECT_EQ(told->misfires.each(&Misfire::runs), std::vector{false});
}

TEST_P(Misfires, S08RunAllRunsEachInOrderAndOneAtATime) {
  clock->advance_to(at("01-04 12:05"));
  scheduler().schedule_job(work("poll", {{"seconds", 1}}), cron("*/10 * * * *").on_misfire(MisfirePolicy::run_all));
  clock->advance(24h);
  start();
  clock->advance(5min);
  Times expected;
  for (int i = 0; i <= 144; ++i) expected.push_back(at("01-04 12:10") + i * 10min);
  EXPECT_EQ(scheduled_times(), expected);
  EXPECT_EQ(most_at_once, 1);
}

TEST_P(Misfires, S08AShortGapMakesOneRunWhateverTheThreshold) {
  options.misfire_threshold = 1h;
  scheduler().schedule_job(work("poll"), SimpleTrigger::every(15s).starting_after(15s));
  clock->advance(50s);
  start();
  EXPECT_EQ(scheduled_times(), Times{at("01-04 00:00:45")});
}

TEST_P(Misfires, SkipStillRunsASlotThatIsNotMissed) {
  scheduler().schedule_job(work("poll"), SimpleTrigger::every(15s).on_misfire(MisfirePolicy::skip));
  clock->advance(50s);
  start();
  EXPECT_EQ(scheduled_times(), Times{at("01-04 00:00:45")});
  EXPECT_EQ(starts.all()[0].slots, 1);
}

TEST_P(Misfires, RestartMovesTheGridAndLeavesTheDeclarationAlone) {
  const Trigger trigger = SimpleTrigger::every(1h).starting_at(at("01-04 01:00")).on_misfire(MisfirePolicy::restart);
  scheduler().declare(work("sync"), trigger);
  clock->advance_to(at("01-04 03:20"));
  start();
  stop();
  scheduler().declare(work("sync"), trigger);
  start();
  clock->advance(2h);
  EXPECT_EQ(scheduled_times(), (Times{at("01-04 03:20"), at("01-04 04:20"), at("01-04 05:20")}));
}

TEST_P(Misfires, ARepeatCountCountsRuns) {
  scheduler().schedule_job(work("thrice"), SimpleTrigger::every(1min).times(3));
  clock->advance(10min);
  start();
  clock->advance(10min);
  EXPECT_EQ(scheduled_times(), (Times{at("01-04 00:10"), at("01-04 00:11"), at("01-04 00:12")}));
  expect_empty_store();
}

TEST_P(Misfires, ASlotMissedBeforeTheEndIsStillOwed) {
  scheduler().schedule_job(work("ends"), SimpleTrigger::every(1min).ending_at(at("01-04 00:03:30")));
  clock->advance(1h);
  start();
  EXPECT_EQ(scheduled_times(), Times{at("01-04 00:03")});
  expect_empty_store();
}

TEST_P(Misfires, AMaximumLatenessDropsWhatIsTooLate) {
  scheduler().schedule_job(work("hourly"), cron("10 * * * *").with_max_lateness(5min));
  scheduler().schedule_job(work("all"), cron("10 * * * *").on_misfire(MisfirePolicy::run_all).with_max_lateness(90min));
  scheduler().schedule_job(work("once"), SimpleTrigger::at(at("01-04 05:29:50")).with_max_lateness(5s));
  clock->advance_to(at("01-04 05:30"));
  start();
  EXPECT_EQ(started_jobs(), (Names{"all", "all"}));
  EXPECT_EQ(scheduled_times(), (Times{at("01-04 04:10"), at("01-04 05:10")}));
  EXPECT_EQ(scheduler().history({.job = "once"}).at(0).outcome, Outcome::skipped);
  EXPECT_FALSE(scheduler().get_job("once"));
  EXPECT_EQ(scheduler().get_trigger("hourly")->next_fire_time, at("01-04 06:10"));
}

TEST_P(Misfires, AFixedDelayThatSkipsCountsFromNow) {
  scheduler().schedule_job(work("delay"), SimpleTrigger::fixed_delay(10min).on_misfire(MisfirePolicy::skip));
  clock->advance(25min);
  start();
  clock->advance(10min);
  EXPECT_EQ(start_times(), Times{at("01-04 00:35")});
}

}  // namespace tickwork
