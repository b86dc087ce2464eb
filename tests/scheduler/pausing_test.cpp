#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Pausing);

TEST_P(Pausing, S09APauseSkipsItsSlotsAndSparesOtherTriggers) {
  clock->advance_to(at("01-04 09:30"));
  scheduler().schedule_job(work("hourly"), cron("0 * * * *"));
  scheduler().add_trigger("hourly", cron("15 12 * * *").with_key("noon"));
  start();
  scheduler().pause_trigger("hourly");
  EXPECT_EQ(scheduler().get_trigger_state("hourly"), TriggerState::paused);
  clock->advance_to(at("01-04 14:20"));
  scheduler().resume_trigger("hourly");
  clock->advance(1min);
  scheduler().resume_trigger("hourly");
  clock->advance_to(at("01-04 15:30"));
  EXPECT_EQ(start_times(), (Times{at("01-04 12:15"), at("01-04 15:00")}));
  EXPECT_EQ(told->misfires.size(), 0);
}

TEST_P(Pausing, OneShotsAndRetriesRunOnResume) {
  scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::after(0s));
  scheduler().schedule_job(work("once"), SimpleTrigger::after(1min).on_misfire(MisfirePolicy::skip));
  start();
  scheduler().pause_all();
  EXPECT_TRUE(scheduler().status().all_paused);
  clock->advance(1h);
  EXPECT_EQ(starts.size(), 1);
  scheduler().resume_all();
  clock->settle();
  EXPECT_EQ(starts.size(), 3);
}

TEST_P(Pausing, ARunThatFailsDuringAPauseWaitsWithItsRetry) {
  scheduler().schedule_job(work("bad", {{"fail", true}, {"seconds", 5}}), SimpleTrigger::after(0s));
  start();
  scheduler().pause_job("bad");
  clock->advance(1h);
  EXPECT_EQ(starts.size(), 1);
  scheduler().resume_job("bad");
  clock->settle();
  EXPECT_EQ(starts.size(), 2);
}

TEST_P(Pausing, GroupsAndJobsPauseTheTriggersThatTheyGain) {
  const Trigger soon = SimpleTrigger::after(1s);
  scheduler().schedule_job(work({"old", "jobs"}), soon.with_key("t1"));
  scheduler().schedule_job(work("j2"), soon.with_key({"old", "triggers"}));
  scheduler().add_job(work("single"));
  scheduler().pause_jobs("jobs");
  scheduler().pause_triggers("triggers");
  scheduler().pause_job("single");
  scheduler().schedule_job(work({"new", "jobs"}), soon.with_key("t3"));
  scheduler().schedule_job(work("j4"), soon.with_key({"new", "triggers"}));
  scheduler().add_trigger("single", soon);
  scheduler().schedule_job(work("free"), soon);
  stop();
  start();
  clock->advance(1min);
  EXPECT_EQ(started_jobs(), Names{"free"});

  scheduler().resume_jobs("jobs");
  clock->settle();
  EXPECT_EQ(starts.size(), 3);
  scheduler().resume_triggers("triggers");
  scheduler().schedule_job(work({"later", "jobs"}), SimpleTrigger::after(0s).with_key({"later", "triggers"}));
  clock->settle();
  EXPECT_EQ(starts.size(), 6);
  scheduler().resume_all();
  clock->settle();
  EXPECT_EQ(started_jobs().back(), "single");
  EXPECT_FALSE(scheduler().get_job("single")->paused);
}

TEST_P(Pausing, ATriggerThatMovesIntoAPausedGroupIsPaused) {
  scheduler().schedule_job(work("job"), SimpleTrigger::after(1h));
  scheduler().pause_triggers("held");
  scheduler().reschedule_job("job", SimpleTrigger::after(1s).with_key({"moved", "held"}));
  EXPECT_EQ(scheduler().get_trigger_state({"moved", "held"}), TriggerState::paused);
}

TEST_P(Pausing, PauseAllReachesEveryPageOfTriggers) {
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(2500);
  for (int i = 0; i < 2500; ++i) pairs.emplace_back(work("one"), SimpleTrigger::after(1s).with_key(std::to_string(i)));
  scheduler().schedule_jobs(pairs);
  scheduler().pause_all();
  scheduler().schedule_job(work("new"), SimpleTrigger::after(1s));
  start();
  clock->advance(2s);
  EXPECT_EQ(starts.size(), 0);
  scheduler().resume_all();
  clock->settle();
  EXPECT_EQ(starts.size(), 2501);
  expect_empty_store();
}

TEST_P(Pausing, TriggerJobRunsAPausedJob) {
  scheduler().add_job(work("manual", {{"a", 1}}));
  scheduler().pause_job("manual");
  start();
  const Key trigger = scheduler().trigger_job("manual", {{"b", 2}});
  clock->settle();
  ASSERT_EQ(starts.size(), 1);
  EXPECT_EQ(starts.all()[0].trigger, trigger);
  EXPECT_EQ(starts.all()[0].data, (JobData{{"a", 1}, {"b", 2}}));
  EXPECT_EQ(scheduler().get_job("manual")->trigger_count, 0);
  EXPECT_TRUE(refuses<NotFound>([&] { scheduler().pause_job("typo"); }, "job \"typo\""));
}

}  // namespace tickwork
