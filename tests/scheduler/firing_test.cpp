#include <latch>
#include <set>
#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/records.hpp>

#include "fixture.hpp"
#include "support/sanitizer.hpp"

namespace tickwork {

TICKWORK_SUITE(Firing);

TEST_P(Firing, AOneShotRunsAtItsTimeAndCleansUp) {
  EXPECT_EQ(scheduler().schedule_job(work("order"), SimpleTrigger::after(30min)), at("01-04 00:30"));
  start();
  clock->advance(30min - 1us);
  EXPECT_EQ(starts.size(), 0);
  clock->advance(1us);
  EXPECT_EQ(start_times(), Times{at("01-04 00:30")});
  expect_empty_store();

  const auto history = scheduler().history();
  ASSERT_EQ(history.size(), 1);
  EXPECT_EQ(history[0].job, "order");
  EXPECT_EQ(history[0].outcome, Outcome::succeeded);
  EXPECT_EQ(history[0].fire_id, starts.all()[0].fire_id);
  EXPECT_EQ(history[0].node, scheduler().node_id());
}

TEST_P(Firing, TheContextHasMergedDataAndTheTimesAround) {
  const Trigger trigger = cron("0 9 * * *").with_key({"morning", "reports"}).with_data({{"b", 2}, {"c", 3}});
  scheduler().schedule_job(work("report", {{"a", 1}, {"b", 1}}), trigger);
  start();
  clock->advance(48h);
  const auto seen = starts.all();
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].previous, std::nullopt);
  EXPECT_EQ(seen[1].data, (JobData{{"a", 1}, {"b", 2}, {"c", 3}}));
  EXPECT_EQ(seen[1].trigger, (Key{"morning", "reports"}));
  EXPECT_EQ(seen[1].previous, at("01-04 09:00"));
  EXPECT_EQ(seen[1].scheduled, at("01-05 09:00"));
  EXPECT_EQ(seen[1].next, at("01-06 09:00"));
  EXPECT_EQ(seen[1].attempt, 1);
  EXPECT_NE(seen[0].fire_id, seen[1].fire_id);
  EXPECT_LT(seen[0].fencing_number, seen[1].fencing_number);
}

TEST_P(Firing, DataReadsBackExactly) {
  const JobData data{{"double", 0.1 + 0.2},
                     {"whole", 1.0},
                     {"least", INT64_MIN},
                     {"most", UINT64_MAX},
                     {"text", std::string{"a\0'\"\\%\n\u00e9", 9}},
                     {"nested", JobData{{"list", Value::Array{1, nullptr, true, "x"}}}}};
  const Key key{"it's \"a\" \u00e9.%_", "g:1"};
  scheduler().schedule_job(work(key, data), SimpleTrigger::after(1s));
  stop();
  EXPECT_EQ(scheduler().get_job_detail(key), work(key, data));
  start();
  clock->advance(1s);
  EXPECT_EQ(starts.each(&Start::data), std::vector{data});
}

TEST_P(Firing, EachRunGetsAFreshInstance) {
  struct Counter : Job {
    explicit Counter(Log<Value>& seen) : log{seen} {}
    void execute(JobExecutionContext& /*context*/) override { log.add(++runs); }
    Log<Value>& log;
    int runs = 0;
  };
  Log<Value> seen;
  scheduler().register_job("counter", [&] { return std::make_unique<Counter>(seen); });
  scheduler().schedule_job({.key = "count", .type = "counter"}, SimpleTrigger::every(1s).times(3));
  start();
  clock->advance(1min);
  EXPECT_EQ(seen.all(), (std::vector<Value>{1, 1, 1}));
  expect_empty_store();
}

TEST_P(Firing, AYearPassesWithoutTicking) {
  scheduler().schedule_job(work("daily"), cron("30 4 * * *"));
  start();
  clock->advance(std::chrono::days{365});
  EXPECT_EQ(starts.size(), 365);
  EXPECT_EQ(start_times(), scheduled_times());
  EXPECT_LT(link().transactions(), 365 * 6);
}

TEST_P(Firing, AFixedRateKeepsItsGridAndAFixedDelayCountsFromTheEnd) {
  scheduler().schedule_job(work("rate", {{"seconds", 20}}), SimpleTrigger::every(1min).starting_after(10s).times(3));
  start();
  clock->advance_to(at("01-04 01:00"));
  scheduler().schedule_job(work("delay", {{"seconds", 20}}),
                           SimpleTrigger::fixed_delay(1min).ending_at(at("01-04 01:03")));
  clock->advance(10s);
  EXPECT_EQ(scheduler().get_trigger_state("delay"), TriggerState::blocked);
  clock->advance(1h);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00:10"), at("01-04 00:01:10"), at("01-04 00:02:10"), at("01-04 01:00"),
                                  at("01-04 01:01:20"), at("01-04 01:02:40")}));
  expect_empty_store();
}

TEST_P(Firing, RunsOfOneJobMayOverlap) {
  scheduler().schedule_job(work("slow", {{"seconds", 10}}), SimpleTrigger::every(1s).times(3));
  start();
  clock->advance(1min);
  EXPECT_EQ(most_at_once, 3);
}

TEST_P(Firing, AStartInThePastIsAnAnchorAndNotABacklog) {
  const Trigger hourly = SimpleTrigger::every(1h).starting_at(at("01-03 21:20"));
  EXPECT_EQ(scheduler().schedule_job(work("anchored"), hourly), at("01-04 00:20"));
  EXPECT_EQ(scheduler().schedule_job(work("backfill"), hourly.on_misfire(MisfirePolicy::run_all)), at("01-03 21:20"));
  EXPECT_EQ(scheduler().schedule_job(work("late"), SimpleTrigger::at(at("01-01 00:00"))), at("01-01 00:00"));
  start();
  EXPECT_EQ(starts.size(), 4);
}

TEST_P(Firing, ThousandsDueAtOnceEachRunOnceInFewCommits) {
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(3000);
  for (int i = 0; i < 3000; ++i) pairs.emplace_back(work(std::to_string(i)), SimpleTrigger::after(1s));
  scheduler().schedule_jobs(pairs);
  start();
  clock->advance(1s);
  const Names names = started_jobs();
  EXPECT_EQ(names.size(), 3000);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 3000);
  EXPECT_LT(link().commits(), 3000);
  EXPECT_EQ(scheduler().metrics().count(Outcome::succeeded), 3000);
  expect_empty_store();
}

TEST_P(Firing, AJobThatTurnsSlowAmongQuickOnesDoesNotKeepItsNeighboursFromStarting) {
  options.clock = nullptr;
  constexpr int neighbours = 3;
  std::latch all_started{neighbours};
  scheduler().register_job("quick", [&](JobExecutionContext& context) {
    if (context.data().contains("meets")) all_started.arrive_and_wait();
  });
  const TimePoint first = system_clock()->now() + 50ms;
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  for (int i = 0; i < 100; ++i) {
    JobDetail job{.key = std::to_string(i), .type = "quick"};
    const bool meets = i >= 90 && i < 90 + neighbours;
    if (meets) job.data.set("meets", true);
    pairs.emplace_back(job, SimpleTrigger::at(first + (meets ? 90 : i) * 1ms));
  }
  scheduler().schedule_jobs(pairs);
  start();
  told->runs.wait_for(pairs.size());
  stop();
  EXPECT_EQ(outcomes(), Outcomes(pairs.size(), Outcome::succeeded));
}

TEST_P(Firing, OnTheRealClockNothingIsEarly) {
  options.clock = nullptr;
  scheduler().register_job("real", [&](JobExecutionContext& context) {
    EXPECT_GE(std::chrono::system_clock::now(), context.scheduled_time());
    note(context);
  });
  scheduler().start();
  for (int i = 0; i < 20; ++i) {
    scheduler().schedule_job({.key = std::to_string(i), .type = "real"}, SimpleTrigger::after(i * 3ms));
  }
  told->runs.wait_for(20);
  EXPECT_EQ(outcomes(), Outcomes(20, Outcome::succeeded));
}

TEST_P(Firing, S26OnTheRealClockAnAncientTimeIsDueAtOnce) {
  options.clock = nullptr;
  scheduler().start();
  std::size_t runs = 0;
  for (int year = 1; year < 2000; year += 100) {
    const std::chrono::sys_days day = std::chrono::year{year} / 1 / 1;
    system_clock()->make_alarm()->wait(SteadyTime{day - at("01-04 00:00")}, std::nullopt);
    scheduler().schedule_job(work(std::to_string(year)), SimpleTrigger::at(day));
    told->runs.wait_for(++runs);
  }
  EXPECT_EQ(outcomes(), Outcomes(20, Outcome::succeeded));
}

TEST_P(Firing, S10AFixedTimeFiresOnceAtEachClockChange) {
  clock->advance_to(at("03-27 12:00"));
  scheduler().declare(work("night"), cron("30 2 * * *", "Europe/Berlin"));
  start();
  clock->advance(24h);
  EXPECT_EQ(scheduled_times(), Times{at("03-28 01:00")});
  scheduler().pause_job("night");
  clock->advance_to(at("10-30 12:00"));
  scheduler().resume_job("night");
  clock->advance_to(at("10-31 01:10"));
  stop();
  scheduler().declare(work("night"), cron("30 2 * * *", "Europe/Berlin"));
  start();
  clock->advance(12h);
  EXPECT_EQ(scheduled_times(), (Times{at("03-28 01:00"), at("10-31 00:30")}));
}

TEST_P(Firing, S11AnIntervalKeepsItsPaceAtClockChanges) {
  start();
  for (const auto& [from, to, runs] : {std::tuple{at("03-14 05:00"), at("03-15 04:00"), std::size_t{92}},
                                       std::tuple{at("11-07 04:00"), at("11-08 05:00"), std::size_t{100}}}) {
    const std::size_t before = starts.size();
    scheduler().schedule_job(work("quarter"),
                             cron("*/15 * * * *", "America/New_York").starting_at(from).ending_at(to - 1s));
    clock->advance_to(to);
    const auto seen = starts.all();
    ASSERT_EQ(seen.size() - before, runs);
    for (std::size_t i = before + 1; i < seen.size(); ++i) {
      EXPECT_EQ(seen[i].scheduled - seen[i - 1].scheduled, 15min);
      EXPECT_NE(seen[i].fire_id, seen[i - 1].fire_id);
    }
  }
}

TEST_P(Firing, S25HigherPriorityGoesFirst) {
  options.threads = 1;
  for (const int priority : {1, 5, 9}) {
    scheduler().schedule_job(work(std::to_string(priority)),
                             SimpleTrigger::at(at("01-04 12:00")).with_priority(priority));
  }
  start();
  clock->advance(12h);
  EXPECT_EQ(started_jobs(), (Names{"9", "5", "1"}));
}

TEST_P(Firing, S25PriorityCountsWhenAWorkerFreesUp) {
  options.threads = 1;
  for (int i = 0; i < 100; ++i) {
    scheduler().schedule_job(work(std::to_string(i), {{"seconds", 1}}), SimpleTrigger::after(0s).with_priority(1));
  }
  scheduler().schedule_job(work("urgent"), SimpleTrigger::after(10500ms).with_priority(9));
  start();
  clock->advance(2min);
  ASSERT_EQ(starts.size(), 101);
  EXPECT_EQ(started_jobs()[11], "urgent");
  EXPECT_EQ(start_times()[11], at("01-04 00:00:11"));
}

TEST_P(Firing, WhatWasClaimedAheadIsHandedBackUncharged) {
  options.threads = 1;
  for (int i = 0; i < 40; ++i) {
    scheduler().schedule_job(work(std::to_string(i), {{"seconds", i == 20 ? 60 : 0}}),
                             SimpleTrigger::at(at("01-03 23:59:30") + i * 1ms));
  }
  start();
  EXPECT_EQ(starts.size(), 21);
  EXPECT_GT(scheduler().get_currently_executing_jobs().items.size(), 1);
  clock->advance(1s);
  EXPECT_EQ(scheduler().get_currently_executing_jobs().items.size(), 1);
  clock->advance(1min);
  EXPECT_EQ(starts.each(&Start::attempt), std::vector(40, 1));
  expect_empty_store();
}

TEST_P(Firing, S26HugeValuesWaitOrAreRefused) {
  using std::chrono::days;
  scheduler().schedule_job(work("month"), SimpleTrigger::every(days{30}).starting_after(days{30}));
  scheduler().schedule_job(work("centuries"), SimpleTrigger::every(days{109'500}).starting_after(days{109'500}));
  scheduler().schedule_job(work("9999"), SimpleTrigger::at(std::chrono::sys_days{9999y / 12 / 31}));
  EXPECT_THROW(SimpleTrigger::every(std::chrono::hours::max()), InvalidArgument);
  EXPECT_THROW(SimpleTrigger::at(TimePoint::max()), InvalidArgument);
  EXPECT_THROW(SimpleTrigger::every(0s), InvalidArgument);
  EXPECT_THROW(scheduler().schedule_job(work("past 9999"), SimpleTrigger::after(days{3'000'000})), InvalidArgument);
  start();
  scheduler().schedule_job(work("second"), SimpleTrigger::every(1s).times(2));
  clock->advance(days{30});
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-04 00:00:01"), at("02-03 00:00")}));
  EXPECT_LT(link().transactions(), 100);
}

TEST_P(Firing, S27MonthsDoNotDriftAcrossRestarts) {
  for (int month = 0; month < 5; ++month) {
    scheduler().declare(work("bill"),
                        CalendarIntervalTrigger{1, IntervalUnit::month, "UTC"}.starting_at(at("01-31 09:00")));
    start();
    clock->advance_to(*scheduler().get_trigger("bill")->next_fire_time);
    stop();
  }
  EXPECT_EQ(scheduled_times(),
            (Times{at("01-31 09:00"), at("02-28 09:00"), at("03-31 09:00"), at("04-30 09:00"), at("05-31 09:00")}));
}

TEST_P(Firing, S28ATriggerThatCanNeverFireIsRefused) {
  EXPECT_TRUE(
      refuses<InvalidArgument>([&] { scheduler().schedule_job(work("feb"), cron("0 0 30 2 *")); }, "never fire"));
  EXPECT_THROW(scheduler().declare(work("feb"), cron("0 0 30 2 *")), InvalidArgument);
  EXPECT_THROW(scheduler().schedule_job(work("over"), cron("0 0 * * *").ending_at(at("01-01 00:00"))), InvalidArgument);
  expect_empty_store();
}

TEST_P(Firing, S29WeekdaysSurviveTheStoreInTheirDialect) {
  scheduler().schedule_job(work("unix"), cron("30 7 * * 4"));
  scheduler().schedule_job(work("quartz"), CronTrigger{"0 30 7 ? * 5", "UTC", CronDialect::quartz});
  stop();
  const Times thursdays{at("01-07 07:30"), at("01-14 07:30")};
  EXPECT_EQ(scheduler().next_times("unix", 2), thursdays);
  EXPECT_EQ(scheduler().next_times("quartz", 2), thursdays);
}

TEST_P(Firing, JitterSpreadsKeysAndIsStableForEach) {
  for (int i = 0; i < 20; ++i) scheduler().schedule_job(work(std::to_string(i)), cron("0 1 * * *").with_jitter(1h));
  const Times planned = scheduler().next_times("7", 2);
  EXPECT_EQ(planned[1] - planned[0], 24h);
  start();
  clock->advance_to(at("01-04 02:00"));
  const Times times = start_times();
  EXPECT_EQ(std::set(times.begin(), times.end()).size(), 20);
  EXPECT_GE(times.front(), at("01-04 01:00"));
  EXPECT_EQ(scheduler().history({.job = "7"}).at(0).scheduled_time, planned[0]);
}

TEST_P(Firing, S33StorageStaysBounded) {
  options.history_limit = 100;
  options.failure_limit = 20;
  // All 100,000 firings of the scenario pass on the store, and in the build, that is quick enough for that.
  const auto length = GetParam() == "ram" && !is_sanitized ? 50'000s : 400s;
  scheduler().remove_listener(told);
  scheduler().schedule_job(work("good"), SimpleTrigger::every(1s));
  scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::every(1s));
  scheduler().schedule_job(work("pending"), SimpleTrigger::after(1000h));
  start();
  clock->advance(length - 1s);
  EXPECT_EQ(starts.size(), 2 * length.count());
  EXPECT_EQ(start_times(), scheduled_times());
  const auto history = scheduler().history({.limit = 1000});
  EXPECT_GE(history.size(), 100);
  EXPECT_LT(history.size(), 200);
  const auto failed = scheduler().get_failed_firings().items;
  ASSERT_EQ(failed.size(), 20);
  EXPECT_EQ(failed.back().last_run.scheduled_time, clock->now());
  EXPECT_EQ(scheduler().status().triggers, 3);
  EXPECT_LT(SchedulerOptions{}.history_limit, SIZE_MAX);
}

TEST_P(Firing, ASchedulerAtTheDefaultLimitsKeepsWhatAnotherAskedToKeep) {
  const SchedulerOptions defaults;
  // Old runs and failures, a few more than the defaults keep. Only RAM takes so many runs quickly.
  const std::size_t old_runs = GetParam() == "ram" ? defaults.history_limit + 5 : 0;
  const std::size_t old_failures = defaults.failure_limit + 5;
  RunRecord run;
  run.fire_id = run.type = RecordKey{"work"};
  run.job = run.trigger = RecordKey::of("old");
  Batch batch;
  batch.runs.assign(old_runs, run);
  const auto definition = make_ref<JobDefinition>(work("old"), RecordKey{});
  for (std::size_t i = 0; i < old_failures; ++i) {
    auto failure = make_ref<FailureRecord>(RecordKey{"00-" + std::to_string(i)});
    failure->last_run = run;
    failure->definition = definition;
    batch.changes.push_back({{RecordKind::failure, failure->key()}, {}, failure});
  }
  open_again()->begin(Access::write)->commit(batch);

  const auto kept_after_a_failure = [&](std::size_t history_limit, std::size_t failure_limit) {
    options.history_limit = history_limit;
    options.failure_limit = failure_limit;
    scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::every(1s).times(1));
    start();
    stop();
    const auto store = open_again();
    const auto reading = store->begin(Access::read);
    return std::pair{reading->history({.limit = SIZE_MAX}).size(), reading->count(RecordKind::failure)};
  };
  EXPECT_EQ(kept_after_a_failure(SIZE_MAX, old_failures + 2), std::pair(old_runs + 1, old_failures + 1));
  EXPECT_EQ(kept_after_a_failure(defaults.history_limit, defaults.failure_limit),
            std::pair(old_runs + 2, old_failures + 2));
  EXPECT_EQ(kept_after_a_failure(defaults.history_limit, defaults.failure_limit),
            std::pair(old_runs + 3, old_failures + 2));
  EXPECT_EQ(kept_after_a_failure(defaults.history_limit, defaults.failure_limit - 1).second,
            defaults.failure_limit - 1);
  EXPECT_EQ(kept_after_a_failure(defaults.history_limit, defaults.failure_limit).second, defaults.failure_limit);
  EXPECT_EQ(kept_after_a_failure(defaults.history_limit, defaults.failure_limit).second, defaults.failure_limit);
}

}  // namespace tickwork
