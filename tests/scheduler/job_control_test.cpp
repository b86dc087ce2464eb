#include <algorithm>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(JobControl);

TEST_P(JobControl, AOneShotGetsFiveAttemptsWithBackoffAcrossRestarts) {
  scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::after(0s));
  start();
  stop();
  start();
  clock->advance(1h);
  ASSERT_EQ(starts.each(&Start::attempt), (std::vector{1, 2, 3, 4, 5}));
  const Times times = start_times();
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_GE(times[i + 1] - times[i], 1000ms * (1 << i));
    EXPECT_LE(times[i + 1] - times[i], 1250ms * (1 << i));
    EXPECT_EQ(told->runs.all()[i].retry_time, times[i + 1]);
  }
  EXPECT_EQ(told->runs.all()[4].error, "it failed");
  EXPECT_EQ(told->runs.all()[4].retry_time, std::nullopt);
  expect_empty_store();
}

TEST_P(JobControl, ARepeatingTriggerWaitsForItsNextSlotAndAtMostOnceGetsOneAttempt) {
  JobDetail once = work("once", {{"fail", true}});
  once.at_most_once = true;
  scheduler().schedule_job(once, SimpleTrigger::after(0s));
  scheduler().schedule_job(work("hourly", {{"fail", true}}), SimpleTrigger::every(1h));
  start();
  clock->advance(1h);
  EXPECT_EQ(starts.each(&Start::attempt), (std::vector{1, 1, 1}));
  EXPECT_EQ(scheduler().get_failed_firings().items.size(), 3);
}

TEST_P(JobControl, APolicyIsFollowedUpToItsCap) {
  JobDetail job = work("bad", {{"fail", true}});
  job.retry = {.attempts = 5, .delay = 1min, .multiplier = 3, .max_delay = 10min, .jitter = 0};
  scheduler().schedule_job(job, SimpleTrigger::every(24h));
  start();
  clock->advance(12h);
  EXPECT_EQ(start_times(),
            (Times{at("01-04 00:00"), at("01-04 00:01"), at("01-04 00:04"), at("01-04 00:13"), at("01-04 00:23")}));
}

TEST_P(JobControl, AJobChoosesWhenAndWhetherToRetry) {
  scheduler().register_job("choosy", [&](JobExecutionContext& context) {
    note(context);
    if (context.attempt() == 1) throw RetryAfter{10min};
    throw DoNotRetry{"the order is gone"};
  });
  scheduler().schedule_job({.key = "job", .type = "choosy"}, SimpleTrigger::every(24h));
  start();
  clock->advance(12h);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-04 00:10")}));
  EXPECT_EQ(scheduler().get_failed_firings().items.at(0).last_run.error, "the order is gone");
}

TEST_P(JobControl, AFailedFiringRunsAgainEvenIfItsJobHasGone) {
  scheduler().register_job("flaky", [&](JobExecutionContext& context) {
    note(context);
    if (context.attempt() == 1) throw DoNotRetry{"not yet"};
  });
  scheduler().schedule_job({.key = "job", .type = "flaky", .data = {{"a", 1}}},
                           SimpleTrigger::after(1s).with_key("t").with_data({{"b", 2}}));
  start();
  clock->advance(1h);
  expect_empty_store();
  const std::string fire_id = scheduler().get_failed_firings().items.at(0).last_run.fire_id;
  scheduler().retry(fire_id);
  EXPECT_TRUE(refuses<NotFound>([&] { scheduler().retry(fire_id); }, fire_id));
  clock->settle();
  const Start again = starts.all().at(1);
  EXPECT_EQ(again.fire_id, fire_id);
  EXPECT_EQ(again.attempt, 2);
  EXPECT_EQ(again.trigger, "t");
  EXPECT_EQ(again.scheduled, at("01-04 00:00:01"));
  EXPECT_EQ(again.data, (JobData{{"a", 1}, {"b", 2}}));
  EXPECT_TRUE(scheduler().get_failed_firings().items.empty());
  expect_empty_store();
}

TEST_P(JobControl, AJobUnschedulesItsTriggerOrAllOfThem) {
  scheduler().register_job("quitter", [&](JobExecutionContext& context) {
    note(context);
    context.trigger_key() == "one" ? context.unschedule_trigger() : context.unschedule_all_triggers();
    throw std::runtime_error{"not retried"};
  });
  const JobDetail job{.key = "job", .type = "quitter", .retry = RetryPolicy{}};
  scheduler().schedule_jobs({{job, SimpleTrigger::every(1min).with_key("one")},
                             {job, SimpleTrigger::after(1h).with_key("all")},
                             {job, SimpleTrigger::after(2h).with_key("never")}});
  start();
  clock->advance(3h);
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"one", "all"}));
  expect_empty_store();
}

TEST_P(JobControl, SavingNeedsTheFlagAndOutlastsAFailure) {
  scheduler().register_job("saver", [&](JobExecutionContext& context) {
    note(context);
    context.save("done", context.attempt());
    if (context.attempt() == 1) throw std::runtime_error{"half way"};
  });
  scheduler().schedule_job({.key = "with", .type = "saver", .saves_data = true}, SimpleTrigger::after(0s));
  scheduler().schedule_job({.key = "without", .type = "saver", .at_most_once = true}, SimpleTrigger::after(1min));
  start();
  clock->advance(1min);
  EXPECT_EQ(starts.all().at(1).data, (JobData{{"done", 1}}));
  EXPECT_NE(told->runs.all().at(2).error.find("saves_data"), std::string::npos);
}

TEST_P(JobControl, ATimeOutSetsTheTokenAndFailsTheAttempt) {
  JobDetail job = work("slow", {{"seconds", 3600}});
  job.timeout = 30s;
  job.retry = RetryPolicy::fixed(2, 10s);
  scheduler().schedule_job(job, SimpleTrigger::after(0s));
  start();
  clock->advance(2min);
  EXPECT_EQ(outcomes(), Outcomes(2, Outcome::timed_out));
  EXPECT_EQ(told->runs.each(&JobRun::end_time), (Times{at("01-04 00:00:30"), at("01-04 00:01:10")}));
}

TEST_P(JobControl, AJobThatIgnoresItsTokenIsReportedAndNotKilled) {
  scheduler().register_job("deaf", [&](JobExecutionContext&) { clock->sleep_for(5min); });
  scheduler().schedule_job({.key = "job", .type = "deaf", .timeout = 1s}, SimpleTrigger::after(0s));
  start();
  clock->advance(5min);
  EXPECT_EQ(told->count(Problem::Kind::stop_ignored), 1);
  EXPECT_EQ(outcomes(), Outcomes{Outcome::succeeded});
}

TEST_P(JobControl, AnInterruptReachesTheNodeAndIsNotRetried) {
  scheduler().schedule_job(work("slow", {{"seconds", 3600}}), SimpleTrigger::after(0s));
  scheduler().schedule_job(work("other", {{"seconds", 3600}}), SimpleTrigger::after(1s));
  start();
  clock->advance(1s);
  Scheduler& client = *add_node().scheduler;
  EXPECT_EQ(client.interrupt("slow"), 1);
  clock->advance(1min);
  EXPECT_EQ(outcomes(), Outcomes{Outcome::cancelled});
  EXPECT_EQ(client.interrupt("slow"), 0);
  EXPECT_TRUE(client.interrupt_firing(client.get_currently_executing_jobs().items.at(0).fire_id));
  clock->settle();
  expect_empty_store();
}

TEST_P(JobControl, FollowUpsGetTheResultOnceTheFiringHasEndedForGood) {
  scheduler().register_job("first", [](JobExecutionContext& context) {
    context.set_result(JobData{{"rows", 7}});
    if (context.data().contains("fail")) throw std::runtime_error{"no rows"};
  });
  const std::vector<FollowUp> follow_ups{
      {"on success"}, {"on failure", FollowUp::On::failure}, {"always", FollowUp::On::either}, {"missing"}};
  for (const char* name : {"on success", "on failure", "always"}) scheduler().add_job(work(name));
  JobDetail job{.key = "a", .type = "first", .retry = RetryPolicy::fixed(2, 1s), .follow_ups = follow_ups};
  scheduler().schedule_job(job, SimpleTrigger::after(0s));
  start();
  job.data.set("fail", true);
  scheduler().schedule_job(job, SimpleTrigger::after(1min));
  clock->advance(1h);

  Names seen;
  for (const Start& run : starts.all()) {
    const auto previous = run.data.get<JobData>("previous");
    EXPECT_EQ(previous.get<std::string>("job"), "a");
    EXPECT_EQ(previous.get<JobData>("result").get<int>("rows"), 7);
    seen.push_back(run.job + ": " + previous.get<std::string>("outcome"));
  }
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (Names{"always: failed", "always: succeeded", "on failure: failed", "on success: succeeded"}));
  EXPECT_EQ(told->count(Problem::Kind::missing_follow_up), 1);
}

TEST_P(JobControl, AFollowUpIsCommittedWithTheOutcome) {
  JobDetail job = work("a");
  job.follow_ups = {{"b"}};
  scheduler().add_job({.key = "b", .type = "elsewhere"});
  scheduler().schedule_job(job, SimpleTrigger::after(0s));
  std::atomic<bool> together = false;
  link().on_commit([&](const Batch& batch) {
    together = together || (!batch.runs.empty() && std::ranges::any_of(batch.changes, [](const Change& change) {
                 return change.id.kind == RecordKind::trigger && change.after && change.id.key.group() == "FOLLOW_UP";
               }));
    return FaultyStore::Fault::none;
  });
  start();
  stop();
  EXPECT_TRUE(together);
}

}  // namespace tickwork
