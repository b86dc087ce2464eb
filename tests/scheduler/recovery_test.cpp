#include <algorithm>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Recovery);

TEST_P(Recovery, S01NoStoreErrorLeavesAJobStuckOrRunsItTwice) {
  using Fault = FaultyStore::Fault;
  JobDetail job = work("tick", {{"seconds", 1}});
  job.non_concurrent = true;
  scheduler().schedule_job(job, SimpleTrigger::every(10s).starting_after(5s));
  start();
  for (const Fault fault : {Fault::refuse, Fault::lose_call, Fault::lose_reply}) {
    for (const bool at_claim : {true, false}) {
      for (const int failures : {1, 3}) {
        link().on_commit([=, left = failures](const Batch& batch) mutable {
          const bool claims = std::ranges::any_of(
              batch.changes, [](const Change& change) { return change.id.kind == RecordKind::firing && change.after; });
          const bool chosen = left < failures || (at_claim ? claims : !batch.runs.empty());
          return chosen && left-- > 0 ? fault : Fault::none;
        });
        clock->advance(20s);
        EXPECT_EQ(scheduler().get_trigger_state("tick"), TriggerState::normal);
        EXPECT_TRUE(scheduler().get_firings().items.empty());
      }
    }
  }
  Times expected;
  for (int i = 0; i < 24; ++i) expected.push_back(at("01-04 00:00:05") + i * 10s);
  EXPECT_EQ(scheduled_times(), expected);
  EXPECT_EQ(outcomes(), Outcomes(24, Outcome::succeeded));
  EXPECT_EQ(scheduler().history().size(), 24);
  EXPECT_EQ(told->count(Problem::Kind::store_failed), 12);
}

TEST_P(Recovery, ACallWhoseReplyIsLostSaysSoAndCanBeRepeated) {
  link().on_commit([](const Batch&) { return FaultyStore::Fault::lose_reply; });
  EXPECT_THROW(scheduler().schedule_job(work("order"), SimpleTrigger::after(1s)), OutcomeUnknown);
  link().on_commit({});
  EXPECT_THROW(scheduler().schedule_job(work("order"), SimpleTrigger::after(1s)), AlreadyExists);
  start();
  clock->advance(1min);
  EXPECT_EQ(starts.size(), 1);
}

TEST_P(Recovery, S02KilledWhileHoldingANonConcurrentJob) {
  for (const bool at_most_once : {false, true}) {
    JobDetail job = work(at_most_once ? "once" : "again", {{"seconds", 1}});
    job.non_concurrent = true;
    job.at_most_once = at_most_once;
    for (int i = 0; i < 5; ++i) {
      scheduler().schedule_job(job, SimpleTrigger::after(0s).with_key(std::to_string(i)), IfExists::replace);
    }
    start();
    crash();
    start();
    await_takeover();
    clock->advance(10s);
    EXPECT_EQ(scheduler().history({.job = job.key, .outcome = Outcome::succeeded}).size(), at_most_once ? 4 : 5);
    EXPECT_EQ(scheduler().history({.job = job.key, .outcome = Outcome::interrupted}).size(), 1);
    EXPECT_EQ(scheduler().get_failed_firings().items.size(), at_most_once ? 1 : 0);
    expect_empty_store();
    stop();
  }
  EXPECT_EQ(most_at_once, 1);
  EXPECT_EQ(std::ranges::count(outcomes(), Outcome::interrupted), 2);
}

TEST_P(Recovery, S03NonConcurrentMeansTheWholeCluster) {
  JobDetail job = work("long", {{"seconds", 45 * 60}});
  job.non_concurrent = true;
  for (const char* name : {"a", "b", "c"}) {
    scheduler().schedule_job(job, SimpleTrigger::after(1s).with_key(name), IfExists::replace);
  }
  liveness = FaultyStore::Liveness::by_lease;
  for (int i = 0; i < 3; ++i) add_node().scheduler->start();
  clock->advance(136min);
  EXPECT_EQ(outcomes(), Outcomes(3, Outcome::succeeded));
  EXPECT_EQ(starts.size(), 3);
  EXPECT_EQ(most_at_once, 1);
  EXPECT_TRUE(std::ranges::is_sorted(starts.each(&Start::fencing_number)));
}

TEST_P(Recovery, S04ANodeTakenForDeadLosesAndCarriesOn) {
  liveness = FaultyStore::Liveness::by_lease;
  std::atomic<bool> was_stopped = false;
  const auto body = [&](JobExecutionContext& context) {
    note(context);
    context.save("attempt", context.attempt());
    if (context.attempt() == 1) was_stopped = !clock->sleep_for(1h, context.stop_token());
  };
  scheduler().register_job("saving", body);
  scheduler().add_job({.key = "job", .type = "saving", .saves_data = true});
  scheduler().trigger_job("job");
  start();
  Scheduler& other = *add_node().scheduler;
  other.register_job("saving", body);
  other.start();
  link().set_reachable(false);
  clock->advance(29s);
  EXPECT_EQ(starts.size(), 1);
  clock->advance(61s);
  link().set_reachable(true);
  clock->advance(5s);

  const auto seen = starts.all();
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[1].fire_id, seen[0].fire_id);
  EXPECT_GT(seen[1].fencing_number, seen[0].fencing_number);
  EXPECT_LE(seen[1].started, at("01-04 00:00:35"));
  EXPECT_TRUE(was_stopped);
  EXPECT_EQ(other.get_job("job")->saved_data.get<int>("attempt"), 2);
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::interrupted, Outcome::succeeded, Outcome::lost}));
  EXPECT_EQ(told->count(Problem::Kind::claim_lost), 1);

  other.shutdown();
  scheduler().schedule_job(work("later"), SimpleTrigger::after(0s));
  clock->settle();
  EXPECT_EQ(starts.all().back().node, scheduler().node_id());
}

TEST_P(Recovery, AnOutageOfAllIsNoReasonToTakeOver) {
  liveness = FaultyStore::Liveness::by_lease;
  scheduler().schedule_job(work("long", {{"seconds", 600}}), SimpleTrigger::after(0s));
  start();
  TestNode& other = add_node();
  other.scheduler->start();
  clock->advance(20s);
  link().set_reachable(false);
  other.link->set_reachable(false);
  clock->advance(2min);
  other.link->set_reachable(true);
  clock->advance(20s);
  link().set_reachable(true);
  clock->advance(10min);
  EXPECT_EQ(outcomes(), Outcomes{Outcome::succeeded});
}

TEST_P(Recovery, S05ARerunIsTheSameFiring) {
  scheduler().schedule_job(work("daily", {{"seconds", 600}}), cron("0 4 * * *").with_data({{"region", "eu"}}));
  start();
  clock->advance_to(at("01-04 04:01"));
  for (const char* restart : {"01-04 06:30", "01-04 07:00"}) {
    crash();
    clock->advance_to(at(restart));
    start();
    await_takeover();
  }
  clock->advance(1h);
  const auto seen = starts.all();
  EXPECT_EQ(starts.each(&Start::attempt), (std::vector{1, 2, 3}));
  for (const Start& attempt : seen) {
    EXPECT_EQ(attempt.fire_id, seen[0].fire_id);
    EXPECT_EQ(attempt.trigger, "daily");
    EXPECT_EQ(attempt.scheduled, at("01-04 04:00"));
    EXPECT_EQ(attempt.data.get<std::string>("region"), "eu");
  }
  EXPECT_EQ(scheduler().get_trigger("daily")->next_fire_time, at("01-05 04:00"));
}

TEST_P(Recovery, S06TheThirdInterruptionAbandonsAFiringAndNotItsNeighbour) {
  scheduler().schedule_job(work("poison", {{"seconds", 100}}), SimpleTrigger::every(24h).with_priority(9));
  scheduler().schedule_job(work("healthy", {{"seconds", 100}}), SimpleTrigger::after(0s));
  start();
  for (int crashes = 0; crashes < 3; ++crashes) {
    crash();
    start();
    await_takeover();
  }
  clock->advance(1h);
  EXPECT_EQ(scheduler().history({.job = "healthy"}).at(0).outcome, Outcome::succeeded);
  const auto failed = scheduler().get_failed_firings().items;
  ASSERT_EQ(failed.size(), 1);
  EXPECT_EQ(failed[0].last_run.job, "poison");
  EXPECT_EQ(failed[0].last_run.outcome, Outcome::abandoned);
  EXPECT_EQ(failed[0].last_run.attempt, 3);
  EXPECT_EQ(std::ranges::count(outcomes(), Outcome::abandoned), 1);
  EXPECT_EQ(scheduler().get_trigger("poison")->next_fire_time, at("01-05 00:00"));
}

TEST_P(Recovery, AtMostOnceWorkIsClaimedOnlyForAFreeThread) {
  options.threads = 1;
  for (int i = 0; i < 30; ++i) {
    JobDetail job = work(std::to_string(i), {{"seconds", i == 20 ? 60 : 0}});
    job.at_most_once = true;
    scheduler().schedule_job(job, SimpleTrigger::at(at("01-03 23:59:30") + i * 1ms));
  }
  start();
  crash();
  start();
  await_takeover();
  EXPECT_EQ(starts.size(), 30);
  EXPECT_EQ(scheduler().get_failed_firings().items.size(), 1);
}

TEST_P(Recovery, AWriteThatTheStoreWillNotTakeFailsNoOtherInItsCommit) {
  link().on_commit([](const Batch& batch) {
    const auto is_too_large = [](const Change& change) { return change.id.key.name() == "too large"; };
    if (std::ranges::any_of(batch.changes, is_too_large)) throw InvalidArgument{"too large"};
    return FaultyStore::Fault::none;
  });
  constexpr int callers = 4;
  constexpr int calls = 25;
  const auto call = [&](int caller) {
    for (int i = 0; i < calls; ++i) {
      EXPECT_THROW(scheduler().add_job(work("too large")), InvalidArgument);
      EXPECT_NO_THROW(scheduler().add_job(work(std::to_string(caller * calls + i))));
    }
  };
  std::vector<std::jthread> threads(callers);
  for (int caller = 0; auto& thread : threads) thread = std::jthread{call, caller++};
  threads.clear();
  EXPECT_EQ(scheduler().status().jobs, callers * calls);
}

TEST_P(Recovery, S17AnUnknownTypeWaitsWhole) {
  scheduler().schedule_job({.key = "report", .type = "report"}, cron("* * * * *"));
  scheduler().schedule_job(work("own"), SimpleTrigger::every(1min).starting_after(30s));
  start();
  clock->advance(10min);
  EXPECT_EQ(started_jobs(), Names(10, "own"));
  EXPECT_EQ(told->count(Problem::Kind::unknown_type), 1);
  EXPECT_EQ(scheduler().get_trigger("report")->next_fire_time, at("01-04 00:00"));
  EXPECT_FALSE(scheduler().health().ok());

  Scheduler& other = *add_node().scheduler;
  other.register_job("report", [&](JobExecutionContext& context) { note(context); });
  other.start();
  clock->advance(1min);
  EXPECT_EQ(scheduler().history({.job = "report"}).size(), 2);
  EXPECT_EQ(starts.all().at(10).slots, 11);
  EXPECT_TRUE(scheduler().health().ok());
}

TEST_P(Recovery, S21AnOutageIsWaitedOutQuietly) {
  scheduler().schedule_job(work("tick", {{"seconds", 5}}), SimpleTrigger::every(10s));
  start();
  std::size_t outages = 0;
  for (const Duration length : {Duration{40s}, Duration{2h}}) {
    const std::size_t runs = starts.size();
    const std::size_t tries = link().transactions();
    link().set_reachable(false);
    clock->advance(length);
    EXPECT_FALSE(scheduler().health().ok());
    EXPECT_LT(link().transactions() - tries, length / 1s);
    link().set_reachable(true);
    clock->advance(9s);
    EXPECT_EQ(starts.size(), runs + 1);
    EXPECT_TRUE(scheduler().health().ok());
    EXPECT_EQ(told->problems.size(), 2 * ++outages);
    clock->advance(1s);
  }
  EXPECT_EQ(starts.each(&Start::attempt), std::vector(5, 1));
  EXPECT_EQ(outcomes(), Outcomes(4, Outcome::succeeded));
}

TEST_P(Recovery, S23FailingWritesAreChargedToNoJob) {
  scheduler().schedule_job(work("minutely"), cron("* * * * *"));
  start();
  link().on_commit([](const Batch&) { return FaultyStore::Fault::refuse; });
  clock->advance(30min + 10s);
  EXPECT_THROW(scheduler().schedule_job(work("new"), SimpleTrigger::after(1s)), StoreUnavailable);
  link().on_commit({});
  clock->advance(50s);
  EXPECT_EQ(scheduled_times(), (Times{at("01-04 00:00"), at("01-04 00:30"), at("01-04 00:31")}));
  EXPECT_EQ(outcomes(), Outcomes(3, Outcome::succeeded));
  EXPECT_EQ(told->count(Problem::Kind::store_failed), 1);
  EXPECT_FALSE(scheduler().get_job("new"));
}

TEST_P(Recovery, SeveralNodesShareTheWorkAndRunEachFiringOnce) {
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(600);
  for (int i = 0; i < 600; ++i) pairs.emplace_back(work(std::to_string(i), {{"seconds", 1}}), SimpleTrigger::after(1s));
  scheduler().schedule_jobs(pairs);
  for (int i = 0; i < 3; ++i) add_node().scheduler->start();
  clock->advance(2min);
  const Names names = started_jobs();
  const Names nodes = starts.each(&Start::node);
  EXPECT_EQ(names.size(), 600);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 600);
  EXPECT_EQ(std::set(nodes.begin(), nodes.end()).size(), 3);
  expect_empty_store();
}

}  // namespace tickwork
