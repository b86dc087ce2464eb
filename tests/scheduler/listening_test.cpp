#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <algorithm>
#include <sstream>

#include "fixture.hpp"

namespace tickwork {
namespace {

/// Writes down the name of each call, and then throws if told to.
struct Diarist : JobListener, TriggerListener, SchedulerListener {
  struct Call {
    std::string name;
  };
  void heard(const char* name) {
    calls.add({name});
    if (throws) throw std::runtime_error{name};
  }
  void job_to_be_executed(const JobExecutionContext& /*context*/) override { heard("to be executed"); }
  void job_execution_vetoed(const JobExecutionContext& /*context*/) override { heard("vetoed"); }
  void job_was_executed(const JobRun& /*run*/) override { heard("was executed"); }
  void trigger_fired(const JobExecutionContext& /*context*/) override { heard("fired"); }
  bool veto_job_execution(const JobExecutionContext& context) override {
    heard("veto?");
    return context.data().contains("veto");
  }
  void trigger_complete(const JobRun& /*run*/) override { heard("complete"); }
  void scheduler_started(Scheduler& /*scheduler*/) override { heard("started"); }
  void scheduler_in_standby_mode() override { heard("standby"); }
  void scheduler_shutting_down() override { heard("shutting down"); }
  void scheduler_shutdown() override { heard("shutdown"); }
  void scheduler_error(const Problem& /*problem*/) override { heard("error"); }

  Log<Call> calls;
  bool throws = false;
};

}  // namespace

TICKWORK_SUITE(Listening);

TEST_P(Listening, OneObjectHearsEverythingInOrder) {
  const auto diarist = std::make_shared<Diarist>();
  scheduler().add_listener(diarist);
  scheduler().schedule_job(work("runs"), SimpleTrigger::after(0s));
  scheduler().schedule_job(work("stopped", {{"veto", true}}), SimpleTrigger::after(1s));
  start();
  clock->advance(1min);
  scheduler().standby();
  stop();
  EXPECT_EQ(diarist->calls.each(&Diarist::Call::name),
            (Names{"started", "fired", "veto?", "to be executed", "was executed", "complete", "fired", "veto?",
                   "vetoed", "was executed", "complete", "standby", "shutting down", "shutdown"}));
  EXPECT_EQ(started_jobs(), Names{"runs"});
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::succeeded, Outcome::vetoed}));
  expect_empty_store();
}

TEST_P(Listening, S14WhatListenersAndJobsThrowStopsNothing) {
  const auto thrower = std::make_shared<Diarist>();
  const auto second = std::make_shared<Diarist>();
  thrower->throws = true;
  scheduler().add_listener(thrower);
  scheduler().add_listener(second);
  std::atomic<int> runs = 0;
  scheduler().register_job("odd", [&](JobExecutionContext&) {
    const int run = ++runs;
    if (run % 4 == 1) throw std::runtime_error{"odd"};
    // NOLINTNEXTLINE(misc-throw-by-value-catch-by-reference): users' jobs may throw anything.
    if (run % 4 == 3) throw run;
  });
  scheduler().schedule_job({.key = "job", .type = "odd", .non_concurrent = true}, SimpleTrigger::every(1s));
  start();
  clock->advance(9500ms);
  EXPECT_EQ(runs, 10);
  EXPECT_EQ(std::ranges::count(outcomes(), Outcome::failed), 5);
  EXPECT_EQ(told->runs.all()[2].error, "an exception of type int");
  EXPECT_EQ(std::ranges::count(second->calls.each(&Diarist::Call::name), "complete"), 10);
  EXPECT_EQ(told->count(Problem::Kind::listener_threw), 51);
  EXPECT_TRUE(scheduler().get_currently_executing_jobs().items.empty());
}

TEST_P(Listening, AFactoryThatThrowsOrGivesNothingFailsTheAttempt) {
  scheduler().register_job("throws", []() -> std::unique_ptr<Job> { throw std::runtime_error{"no database"}; });
  scheduler().register_job("null", [] { return std::unique_ptr<Job>{}; });
  for (const char* type : {"throws", "null"})
    scheduler().schedule_job({.key = type, .type = type}, SimpleTrigger::every(1h));
  start();
  EXPECT_EQ(outcomes(), Outcomes(2, Outcome::failed));
}

TEST_P(Listening, MatchersChooseAndListenersComeAndGo) {
  const auto picky = std::make_shared<Recorder>();
  options.threads = 1;
  int priority = 9;
  for (const Key& key : {Key{"a", "g"}, Key{"b", "g"}, Key{"c"}, Key{"d"}}) {
    scheduler().schedule_job(work(key), SimpleTrigger::every(1min).with_priority(priority--));
  }
  start();
  scheduler().add_listener(picky, (Matcher::group("g") && !Matcher::key({"b", "g"})) || Matcher::key("d"));
  clock->advance(1min);
  EXPECT_TRUE(scheduler().remove_listener(picky));
  EXPECT_FALSE(scheduler().remove_listener(picky));
  clock->advance(1min);
  EXPECT_EQ(picky->runs.each(&JobRun::job), (std::vector<Key>{{"a", "g"}, Key{"d"}}));
}

TEST_P(Listening, EachChangeIsToldOnce) {
  using enum ScheduleChange::Kind;
  scheduler().schedule_job(work("job"), SimpleTrigger::after(1h));
  scheduler().pause_trigger("job");
  scheduler().pause_trigger("job");
  scheduler().resume_job("job");
  scheduler().reschedule_job("job", SimpleTrigger::after(1s));
  start();
  clock->advance(1s);
  EXPECT_EQ(told->changes.each(&ScheduleChange::kind),
            (std::vector{job_added, job_scheduled, trigger_paused, job_resumed, job_rescheduled, trigger_finalized,
                         job_deleted}));
  EXPECT_EQ(told->changes.all()[0].job_detail, work("job"));
  EXPECT_EQ(told->changes.all()[4].next_fire_time, at("01-04 00:00:01"));
}

TEST_P(Listening, AListenerThatIsFarBehindHoldsClaimingBackAndMissesNothing) {
  if (GetParam() != "ram") GTEST_SKIP() << "it takes many runs, and the store plays no part";
  struct Slow : JobListener {
    explicit Slow(ManualClock& manual) : clock{manual} {}
    void job_was_executed(const JobRun& /*run*/) override {
      if (++heard == 1) clock.sleep_for(1min);
    }
    ManualClock& clock;
    std::atomic<std::size_t> heard = 0;
  };
  constexpr std::size_t count = 60'000;
  const auto slow = std::make_shared<Slow>(*clock);
  Scheduler node{open_again(), options};
  node.register_job("nothing", [](JobExecutionContext& /*context*/) {});
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  while (pairs.size() < count) {
    pairs.emplace_back(JobDetail{.key = std::to_string(pairs.size()), .type = "nothing"}, SimpleTrigger::after(0s));
  }
  node.schedule_jobs(pairs);
  node.add_listener(slow);
  node.start();
  clock->settle();
  EXPECT_GT(node.status().jobs, 0);
  clock->advance(1min);
  EXPECT_EQ(slow->heard, count);
}

TEST_P(Listening, AFailureThatNoOneHearsIsLogged) {
  std::ostringstream log;
  options.logger = std::make_shared<spdlog::logger>("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  scheduler().remove_listener(told);
  scheduler().schedule_job(work("bad\n{}", {{"fail", true}}), SimpleTrigger::every(1h));
  start();
  stop();
  EXPECT_NE(log.str().find("job \"bad\\n{}\" failed"), std::string::npos) << log.str();
}

}  // namespace tickwork
