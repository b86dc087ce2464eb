#include <algorithm>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Clocks);

TEST_P(Clocks, S12ASmallStepBackRepeatsNothing) {
  scheduler().schedule_job(work("daily"), cron("0 3 * * *"));
  scheduler().schedule_job(work("interval"), SimpleTrigger::every(5s).starting_at(at("01-04 03:00:01")));
  start();
  clock->advance_to(at("01-04 03:00:02"));
  clock->step(-30s);
  clock->advance(35s);
  EXPECT_EQ(scheduled_times(), (Times{at("01-04 03:00"), at("01-04 03:00:01"), at("01-04 03:00:06")}));
  EXPECT_EQ(told->count(Problem::Kind::clock), 1);
}

TEST_P(Clocks, S12AJumpAheadThatIsCorrectedFiresNothingEarly) {
  scheduler().schedule_job(work("daily"), cron("0 3 * * *"));
  scheduler().schedule_job(work("interval"), SimpleTrigger::every(5s));
  scheduler().schedule_job(work("once"), SimpleTrigger::after(48h));
  start();
  clock->step(24 * 24h);
  EXPECT_FALSE(scheduler().health().ok());
  EXPECT_EQ(scheduler().explain("once").reason, Explanation::Reason::clock);
  EXPECT_EQ(scheduler().schedule_job(work("meanwhile"), SimpleTrigger::after(1h)), std::nullopt);
  clock->advance(1min);
  clock->step(-24 * 24h);
  clock->advance(5s);
  EXPECT_EQ(started_jobs(), Names(3, "interval"));
  EXPECT_EQ(told->count(Problem::Kind::clock), 2);
  EXPECT_EQ(scheduler().get_trigger("daily")->next_fire_time, at("01-04 03:00"));
  EXPECT_EQ(scheduler().get_trigger("meanwhile")->next_fire_time, at("01-04 01:01"));
  EXPECT_TRUE(scheduler().health().ok());
}

TEST_P(Clocks, AJumpThatStandsIsBelievedAndItsCorrectionPlansAgain) {
  for (const bool restart : {false, true}) {
    scheduler().schedule_job(work("daily"), cron("0 3 * * *"), IfExists::replace);
    start();
    const std::size_t before = starts.size();
    clock->step(24 * 24h);
    clock->advance(119s);
    EXPECT_EQ(starts.size(), before);
    clock->advance(1s);
    EXPECT_EQ(starts.size(), before + 1);
    scheduler().schedule_job(work("anchored"), SimpleTrigger::every(6h).starting_after(1h), IfExists::replace);
    if (restart) stop();
    clock->step(-24 * 24h);
    start();
    EXPECT_EQ(scheduler().get_trigger("daily")->next_fire_time, at("01-04 03:00"));
    EXPECT_EQ(scheduler().get_trigger("anchored")->next_fire_time, clock->now() + 1h);
    scheduler().delete_job("anchored");
  }
}

TEST_P(Clocks, ACorrectionBringsBackARetryThatTheWrongClockPlannedAndNoOther) {
  const auto failing_once = [](const char* name, Duration wait) {
    JobDetail job = work(name, {{"fail", true}});
    job.retry = RetryPolicy::fixed(2, wait);
    return job;
  };
  scheduler().schedule_job(failing_once("patient", 48h), SimpleTrigger::after(0s));
  scheduler().schedule_job(failing_once("misled", 10min), SimpleTrigger::after(1min));
  start();
  clock->step(24h);
  clock->advance(2min);
  clock->step(-24h);
  clock->advance(72h);
  EXPECT_EQ(started_jobs(), (Names{"patient", "misled", "misled", "patient"}));
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-05 00:02"), at("01-04 00:12"), at("01-06 00:00")}));
}

TEST_P(Clocks, WhatFollowsARunThatSpansACorrectionGoesByTheTrueTime) {
  Log<TimePoint> attempts;
  scheduler().register_job("failing", [&](JobExecutionContext& context) {
    attempts.add(context.fire_time());
    clock->sleep_for(30s, context.stop_token());
    throw Error{"no luck"};
  });
  scheduler().schedule_job({.key = "retried", .type = "failing", .retry = RetryPolicy::fixed(2, 10min)},
                           SimpleTrigger::after(0s));
  scheduler().schedule_job(work("delayed", {{"seconds", 30}}), SimpleTrigger::fixed_delay(1min).times(2));
  start();
  clock->step(-24h);
  clock->advance(1h);
  EXPECT_EQ(attempts.all(), (Times{at("01-04 00:00"), at("01-03 00:10:30")}));
  ASSERT_EQ(starts.size(), 2);
  EXPECT_LE(start_times().back(), at("01-03 00:01:30"));
  expect_empty_store();
}

TEST_P(Clocks, S13ASuspendIsNoStep) {
  clock->advance_to(at("01-04 23:00"));
  scheduler().schedule_job(work("daily"), cron("0 13 * * *"));
  scheduler().schedule_job(work("second"), SimpleTrigger::every(1s).times(2));
  start();
  clock->suspend(9h);
  EXPECT_EQ(starts.each(&Start::slots), (std::vector<std::uint64_t>{1, 32'400}));
  clock->advance_to(at("01-05 23:00"));
  EXPECT_EQ(start_times(), (Times{at("01-04 23:00"), at("01-05 08:00"), at("01-05 13:00")}));
  EXPECT_EQ(told->problems.size(), 0);
}

TEST_P(Clocks, NothingIsClaimedOrAnchoredBefore2020) {
  const Duration lost = clock->now().time_since_epoch() - 10s;
  clock->step(-lost);
  scheduler().declare(work("delayed"), SimpleTrigger::after(30min));
  scheduler().declare(work("hourly"), cron("15 * * * *"));
  start();
  clock->advance(2h);
  EXPECT_EQ(starts.size(), 0);
  EXPECT_NE(scheduler().health().problems.at(0).find("before 2020"), std::string::npos);
  clock->step(lost);
  clock->advance(40min);
  EXPECT_EQ(start_times(), (Times{at("01-04 02:15"), at("01-04 02:30")}));
}

TEST_P(Clocks, BothGuardsCanBeTurnedOff) {
  options.distrust_early_clock = false;
  options.distrust_clock_jumps = false;
  clock->step(-10 * 8760h);
  scheduler().schedule_job(work("hourly"), SimpleTrigger::every(1h));
  start();
  clock->step(5h);
  EXPECT_EQ(starts.size(), 2);
}

TEST_P(Clocks, AWaiterThatIsNoLongerDueHoldsUpNoOther) {
  JobDetail job = work("serial", {{"seconds", 10}});
  job.non_concurrent = true;
  scheduler().schedule_jobs({{job, SimpleTrigger::after(0s).with_key("first")},
                             {job, SimpleTrigger::after(1s).with_key("urgent").with_priority(9)}});
  start();
  clock->advance(2s);
  clock->step(-1h);
  scheduler().add_trigger("serial", SimpleTrigger::after(0s).with_key("due"));
  clock->advance(1min);
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"first", "due"}));
  clock->advance(1h);
  EXPECT_EQ(starts.size(), 3);
}

TEST_P(Clocks, ACorrectionTakesBackAPlaceThatWasGivenAtAGate) {
  JobDetail job = work("serial", {{"seconds", 10}});
  job.non_concurrent = true;
  scheduler().schedule_jobs({{job, SimpleTrigger::after(0s).with_key("first")},
                             {job, SimpleTrigger::at(clock->now() + 1s).with_key("urgent").with_priority(9)}});
  start();
  scheduler().add_trigger("serial", SimpleTrigger::at(clock->now() - 5h).with_key("old"));
  clock->advance(2s);
  scheduler().standby();
  clock->advance(1min);
  clock->step(-4h);
  start();
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"first", "old"}));
}

}  // namespace tickwork
