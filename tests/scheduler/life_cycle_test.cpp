#include <csignal>
#include <future>
#include <thread>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(LifeCycle);

TEST_P(LifeCycle, StandbyAndADelayedStartHoldWorkBack) {
  scheduler().schedule_job(work("tick", {{"seconds", 5}}), SimpleTrigger::every(1min));
  scheduler().start_delayed(30s);
  clock->advance(29s);
  EXPECT_TRUE(scheduler().is_in_standby_mode());
  clock->advance(1s);
  EXPECT_TRUE(scheduler().is_started());
  scheduler().standby();
  clock->advance(10min);
  EXPECT_EQ(outcomes(), Outcomes{Outcome::succeeded});
  start();
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00:30"), at("01-04 00:10:30")}));
}

TEST_P(LifeCycle, ShutdownWaitsAndLeavesAClient) {
  scheduler().schedule_job(work("slow", {{"seconds", 600}}), SimpleTrigger::every(1min));
  start();
  struct Watcher : SchedulerListener {
    void scheduler_shutting_down() override { begun.set_value(); }
    std::promise<void> begun;
  };
  const auto watcher = std::make_shared<Watcher>();
  scheduler().add_listener(watcher);
  std::jthread stopper{[&] { scheduler().shutdown(); }};
  watcher->begun.get_future().wait();
  clock->advance(10min);
  stopper.join();
  EXPECT_EQ(outcomes(), Outcomes{Outcome::succeeded});
  EXPECT_TRUE(scheduler().is_shutdown());
  EXPECT_TRUE(scheduler().status().nodes.empty());
  EXPECT_THROW(scheduler().start(), Error);
}

TEST_P(LifeCycle, AJobThatGivesWayToAShutdownStaysOwedUncharged) {
  JobDetail once = work("once", {{"seconds", 600}});
  once.at_most_once = true;
  scheduler().schedule_job(once, SimpleTrigger::after(0s));
  scheduler().schedule_job(work("owed", {{"seconds", 600}}), SimpleTrigger::after(0s));
  for (int i = 0; i < 5; ++i) {
    start();
    stop();
  }
  EXPECT_EQ(starts.each(&Start::attempt), std::vector(6, 1));
  EXPECT_EQ(outcomes(), Outcomes(6, Outcome::interrupted));
  EXPECT_EQ(scheduler().get_failed_firings().items.at(0).last_run.job, "once");
  start();
  clock->advance(10min);
  expect_empty_store();
}

TEST_P(LifeCycle, StopTokensAreSetOnlyWhenTheGraceEnds) {
  scheduler().register_job("stopper", [](JobExecutionContext& context) { context.scheduler().shutdown(20s); });
  scheduler().schedule_job(work("short", {{"seconds", 15}}), SimpleTrigger::after(0s));
  scheduler().schedule_job(work("long", {{"seconds", 600}}), SimpleTrigger::after(0s));
  scheduler().schedule_job({.key = "stopper", .type = "stopper"}, SimpleTrigger::after(1s));
  start();
  clock->advance(1min);
  scheduler().shutdown();
  EXPECT_EQ(outcomes(), (Outcomes{Outcome::succeeded, Outcome::succeeded, Outcome::interrupted}));
  EXPECT_EQ(told->runs.all().back().end_time, at("01-04 00:00:21"));
}

TEST_P(LifeCycle, S15JobsAndListenersMayCallTheScheduler) {
  struct Caller : JobListener {
    void job_to_be_executed(const JobExecutionContext& /*context*/) override { before(); }
    void job_was_executed(const JobRun& /*run*/) override { after(); }
    std::function<void()> before = [] {};
    std::function<void()> after = [] {};
  };
  for (const std::size_t threads : {1U, 4U}) {
    for (const std::string_view place : {"job", "before", "after"}) {
      options.threads = threads;
      Scheduler& inner = scheduler();
      const std::function<void()> call = [&] {
        inner.add_trigger("job", SimpleTrigger::after(1s).with_key("added"));
        inner.pause_trigger("job");
        inner.shutdown();
      };
      const auto caller = std::make_shared<Caller>();
      if (place != "job") (place == "before" ? caller->before : caller->after) = call;
      inner.add_listener(caller);
      inner.register_job("caller", [&](JobExecutionContext&) { place == "job" ? call() : void(); });
      inner.schedule_job({.key = "job", .type = "caller"}, SimpleTrigger::every(1s));
      start();
      clock->advance(1min);
      inner.shutdown();
      EXPECT_EQ(inner.get_trigger_state("job"), TriggerState::paused) << place;
      EXPECT_EQ(inner.delete_job("job"), Removal::removed) << place;
      stop();
    }
  }
  EXPECT_EQ(outcomes(), Outcomes(6, Outcome::succeeded));
  EXPECT_EQ(told->problems.size(), 0);
}

TEST_P(LifeCycle, S16TheDestructorWaitsForTheRun) {
  options.clock = nullptr;
  struct Releaser : SchedulerListener {
    void scheduler_shutting_down() override { release.set_value(); }
    std::promise<void> release;
  };
  const auto releaser = std::make_shared<Releaser>();
  const std::shared_future<void> released = releaser->release.get_future();
  {
    Scheduler doomed{open_again(), options};
    doomed.add_listener(releaser);
    doomed.add_listener(told);
    doomed.register_job("held", [&](JobExecutionContext& context) {
      note(context);
      released.wait();
      EXPECT_TRUE(context.scheduler().get_job(context.job_key()));
    });
    doomed.schedule_job({.key = "job", .type = "held"}, SimpleTrigger::every(1ms));
    doomed.start();
    starts.wait_for(1);
  }
  EXPECT_EQ(outcomes(), Outcomes(starts.size(), Outcome::succeeded));
  EXPECT_EQ(told.use_count(), 1);
}

TEST_P(LifeCycle, AJobMayDropTheLastOwnerOfItsScheduler) {
  struct Farewell : SchedulerListener {
    explicit Farewell(std::shared_ptr<std::promise<void>> promise) : gone{std::move(promise)} {}
    ~Farewell() override { gone->set_value(); }
    std::shared_ptr<std::promise<void>> gone;
  };
  const auto gone = std::make_shared<std::promise<void>>();
  std::promise<std::unique_ptr<Scheduler>> handed_over;
  auto owner = std::make_unique<Scheduler>(open_again(), SchedulerOptions{});
  owner->add_listener(std::make_shared<Farewell>(gone));
  owner->register_job("last", [&](JobExecutionContext&) { handed_over.get_future().get().reset(); });
  owner->schedule_job({.key = "job", .type = "last"}, SimpleTrigger::after(0s));
  owner->start();
  handed_over.set_value(std::move(owner));
  gone->get_future().wait();
  EXPECT_EQ(scheduler().history().at(0).outcome, Outcome::succeeded);
}

TEST_P(LifeCycle, RunEndsOnASignalAndASecondSetsTheTokens) {
  options.clock = nullptr;
  struct Signaller : SchedulerListener {
    void scheduler_shutting_down() override { std::raise(SIGINT); }
  };
  scheduler().add_listener(std::make_shared<Signaller>());
  scheduler().register_job("waiter", [](JobExecutionContext& context) {
    std::promise<void> stopped;
    const std::stop_callback on_stop{context.stop_token(), [&] { stopped.set_value(); }};
    std::raise(SIGTERM);
    stopped.get_future().wait();
    context.throw_if_stopped();
  });
  scheduler().schedule_job({.key = "job", .type = "waiter"}, SimpleTrigger::after(0s));
  scheduler().run();
  EXPECT_EQ(outcomes(), Outcomes{Outcome::interrupted});
}

TEST_P(LifeCycle, JobsRunOnTheApplicationsExecutorWhichMayStall) {
  options.clock = nullptr;
  const auto tasks = std::make_shared<Log<Value>>();
  std::mutex mutex;
  std::function<void()> task;
  options.executor = [&, tasks](std::function<void()> posted) {
    const std::lock_guard lock{mutex};
    task = std::move(posted);
    tasks->add(true);
  };
  const auto run_task = [&] {
    std::unique_lock lock{mutex};
    const auto taken = std::exchange(task, {});
    lock.unlock();
    taken();
  };
  scheduler().start();
  scheduler().schedule_job(work("runs"), SimpleTrigger::after(0s));
  tasks->wait_for(1);
  run_task();
  EXPECT_EQ(started_jobs(), Names{"runs"});
  scheduler().schedule_job(work("never starts"), SimpleTrigger::after(0s));
  tasks->wait_for(2);
  stop();
  run_task();
  EXPECT_EQ(starts.size(), 1);
  EXPECT_EQ(scheduler().get_firings().items.at(0).attempt, 0);
}

TEST_P(LifeCycle, ARunThatIsCancelledDuringAShutdownIsNoFailure) {
  scheduler().register_job("slow to stop", [&](JobExecutionContext& context) {
    context.scheduler().shutdown(1s);
    clock->sleep_for(1h, context.stop_token());
    context.scheduler().interrupt(context.job_key());
    context.throw_if_stopped();
  });
  scheduler().schedule_job({.key = "job", .type = "slow to stop"}, SimpleTrigger::after(1s));
  start();
  clock->advance(1min);
  scheduler().shutdown();
  EXPECT_EQ(outcomes(), Outcomes{Outcome::cancelled});
  EXPECT_TRUE(scheduler().get_failed_firings().items.empty());
}

}  // namespace tickwork
