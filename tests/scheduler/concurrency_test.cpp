#include <algorithm>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Concurrency);

TEST_P(Concurrency, S24WaitingTakesNoWorker) {
  options.threads = 4;
  JobDetail slow = work("slow", {{"seconds", 60}});
  slow.non_concurrent = true;
  scheduler().schedule_job(slow, SimpleTrigger::every(1s));
  scheduler().schedule_job(work("quick"), SimpleTrigger::every(1s));
  start();
  clock->advance(5min - 1s);
  std::vector<std::uint64_t> slow_slots;
  for (const Start& run : starts.all()) {
    EXPECT_EQ(run.started, run.scheduled);
    if (run.job == "slow") slow_slots.push_back(run.slots);
  }
  EXPECT_EQ(slow_slots, (std::vector<std::uint64_t>{1, 60, 60, 60, 60}));
  EXPECT_EQ(starts.size(), 305);
  EXPECT_EQ(scheduler().get_trigger_state("slow"), TriggerState::blocked);
  EXPECT_EQ(scheduler().metrics().busy_threads, 1);
}

TEST_P(Concurrency, S24LatenessIsReportedOnceWhenEveryWorkerIsBusy) {
  options.threads = 4;
  for (int i = 0; i < 5; ++i)
    scheduler().schedule_job(work(std::to_string(i), {{"seconds", 100}}), SimpleTrigger::after(0s));
  start();
  for (int i = 0; i < 9; ++i) clock->advance(10s);
  EXPECT_EQ(told->count(Problem::Kind::overloaded), 1);
  EXPECT_EQ(scheduler().status().lateness, 90s);
  EXPECT_FALSE(scheduler().health().ok());
}

TEST_P(Concurrency, WaitersGoByPriorityThenTime) {
  JobDetail job = work("serial", {{"seconds", 10}});
  job.non_concurrent = true;
  scheduler().schedule_jobs({{job, SimpleTrigger::after(0s).with_key("first")},
                             {job, SimpleTrigger::after(2s).with_key("late")},
                             {job, SimpleTrigger::after(1s).with_key("early")},
                             {job, SimpleTrigger::after(3s).with_key("urgent").with_priority(9)}});
  start();
  clock->advance(1min);
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"first", "urgent", "early", "late"}));
  expect_empty_store();
}

TEST_P(Concurrency, TheLineMovesOnWhateverHappensToItsHead) {
  JobDetail job = work("serial", {{"seconds", 10}});
  job.non_concurrent = true;
  for (int i = 0; i < 5; ++i) {
    scheduler().schedule_job(job, SimpleTrigger::after(i * 1s).with_key(std::to_string(i)), IfExists::replace);
  }
  start();
  clock->advance(5s);
  scheduler().standby();
  clock->advance(10s);
  scheduler().unschedule_job("1");
  scheduler().pause_trigger("2");
  scheduler().reschedule_job("3", SimpleTrigger::after(24h));
  start();
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"0", "4"}));
}

TEST_P(Concurrency, AJobMayBecomeConcurrentOrNotInMidRun) {
  JobDetail job = work("job", {{"seconds", 10}});
  scheduler().declare(job, SimpleTrigger::after(0s));
  start();
  job.non_concurrent = true;
  scheduler().declare(job, SimpleTrigger::after(0s));
  for (int i = 0; i < 3; ++i) scheduler().trigger_job("job");
  clock->advance(5s);
  EXPECT_EQ(starts.size(), 1);
  job.non_concurrent = false;
  scheduler().declare(job, SimpleTrigger::after(0s));
  clock->advance(5s);
  EXPECT_EQ(starts.size(), 4);
}

TEST_P(Concurrency, SkipDropsSlotsEvenWhileThePoolIsFull) {
  options.threads = 1;
  JobDetail job = work("skipper", {{"seconds", 25}});
  job.if_running = IfRunning::skip;
  scheduler().schedule_job(job, SimpleTrigger::every(10s).times(2));
  start();
  clock->advance(2min);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-04 00:00:30")}));
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::skipped, Outcome::skipped, Outcome::succeeded, Outcome::succeeded}));
  expect_empty_store();
}

TEST_P(Concurrency, StopPreviousStopsTheRunAndThenStarts) {
  options.threads = 1;
  JobDetail job = work("newest", {{"seconds", 25}});
  job.if_running = IfRunning::stop_previous;
  scheduler().schedule_job(job, SimpleTrigger::every(10s).times(3));
  start();
  clock->advance(2min);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-04 00:00:10"), at("01-04 00:00:20")}));
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::cancelled, Outcome::cancelled, Outcome::succeeded}));
}

TEST_P(Concurrency, ALimitHoldsAcrossNodesAndCanBeRaised) {
  scheduler().set_concurrency_limit("export", 3);
  for (int i = 0; i < 20; ++i) {
    JobDetail job = work(std::to_string(i), {{"seconds", 10}});
    job.limit = "export";
    job.non_concurrent = i % 2 == 0;
    scheduler().schedule_job(job, SimpleTrigger::after(1s));
  }
  options.threads = 2;
  for (int i = 0; i < 3; ++i) add_node().scheduler->start();
  clock->advance(25s);
  EXPECT_EQ(starts.size(), 9);
  EXPECT_EQ(most_at_once, 3);
  scheduler().set_concurrency_limit("export", 5);
  clock->advance(1min);
  EXPECT_EQ(starts.size(), 20);
  EXPECT_EQ(most_at_once, 5);
}

TEST_P(Concurrency, AWaiterThatNoNodeCanRunBlocksNoOther) {
  scheduler().set_concurrency_limit("export", 1);
  Scheduler& other = *add_node().scheduler;
  other.register_job("rare", [](JobExecutionContext&) {});
  const JobDetail common{.key = "common", .type = "work", .data = {{"seconds", 10}}, .limit = "export"};
  scheduler().schedule_jobs(
      {{common, SimpleTrigger::after(0s)}, {common, SimpleTrigger::after(2s).with_key("second")}});
  scheduler().schedule_job({.key = "rare", .type = "rare", .limit = "export"}, SimpleTrigger::after(1s));
  start();
  other.start();
  clock->advance(5s);
  EXPECT_EQ(scheduler().get_trigger_state("rare"), TriggerState::blocked);
  other.shutdown();
  clock->advance(5s);
  EXPECT_EQ(starts.size(), 2);
}

TEST_P(Concurrency, ManyBlockedTriggersDelayNoOtherJob) {
  JobDetail serial = work("serial", {{"seconds", 3600}});
  serial.non_concurrent = true;
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(2000);
  for (int i = 0; i < 2000; ++i) pairs.emplace_back(serial, SimpleTrigger::after(0s).with_key(std::to_string(i)));
  scheduler().schedule_jobs(pairs);
  scheduler().schedule_job(work("quick"), SimpleTrigger::after(1s).with_priority(1));
  start();
  EXPECT_LT(link().commits(), 30);
  EXPECT_TRUE(scheduler().status().backlog.empty());
  clock->advance(1s);
  EXPECT_EQ(started_jobs(), (Names{"serial", "quick"}));
}

TEST_P(Concurrency, AOneShotThatIsTooLateIsRecordedEvenWhileItsJobRuns) {
  JobDetail job = work("serial", {{"seconds", 10}});
  job.if_running = IfRunning::skip;
  scheduler().schedule_jobs({{job, SimpleTrigger::after(0s).with_key("first")},
                             {job, SimpleTrigger::after(1s).with_key("late").with_max_lateness(1s)}});
  clock->advance(5s);
  start();
  clock->advance(1min);
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::skipped, Outcome::succeeded}));
}

TEST_P(Concurrency, ARunIsStoppedByOneThatANodeFindsInItsFirstCommit) {
  JobDetail job = work("serial", {{"seconds", 600}});
  job.if_running = IfRunning::stop_previous;
  scheduler().schedule_jobs(
      {{job, SimpleTrigger::after(0s).with_key("first")}, {job, SimpleTrigger::after(1s).with_key("second")}});
  clock->advance(5s);
  start();
  clock->advance(1s);
  EXPECT_EQ(outcomes(), Outcomes{Outcome::cancelled});
  EXPECT_EQ(starts.all().back().trigger, "second");
}

}  // namespace tickwork
