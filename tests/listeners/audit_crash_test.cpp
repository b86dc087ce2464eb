#include <atomic>
#include <latch>

#include "audit_fixture.hpp"

namespace tickwork {
namespace {

void die() { ::kill(::getpid(), SIGKILL); }

/// Added ahead of the AuditListener, it ends the process after the commit and before the closing line.
struct DiesOnOutcome : JobListener {
  void job_was_executed(const JobRun& /*run*/) override { die(); }
};

class AuditCrash : public AuditFixture {
 protected:
  using Body = std::function<void(JobExecutionContext&)>;
  using Prepare = std::function<void(Scheduler&)>;

  static void succeed(JobExecutionContext& /*context*/) {}
  static void crash(JobExecutionContext& /*context*/) { die(); }
  static void schedule(Scheduler& scheduler) {
    scheduler.schedule_job({.key = "a", .type = "work"}, SimpleTrigger::after(0s));
  }
  static void die_on_outcome(Scheduler& scheduler) { scheduler.add_listener(std::make_shared<DiesOnOutcome>()); }

  /// One life of the program, until it has nothing left to do now.
  void live(const Body& body, const Prepare& prepare = {}) const {
    const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{2027y / 3 / 1});
    Scheduler scheduler{open_store(store), {.clock = clock}};
    scheduler.register_job("work", body);
    if (prepare) prepare(scheduler);
    if (options) scheduler.add_listener(audit(*options));
    scheduler.start();
    clock->advance(1min);
  }

  void live_and_die(const Body& body, const Prepare& prepare = {}) const {
    ASSERT_EQ(Child{[&] { live(body, prepare); }}.wait(), -SIGKILL);
  }

  std::string store = "sqlite:" + (folder.path() / "jobs.db").string();
  /// Unset, a life has no audit trail.
  std::optional<AuditOptions> options = AuditOptions{};
};

TEST_F(AuditCrash, InMidRunIsClosedAsInterrupted) {
  live_and_die(crash, schedule);
  EXPECT_EQ(events("run_started").size(), 1);
  live(succeed);
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), (Words{"interrupted", "succeeded"}));
  EXPECT_TRUE(events("run_reported").empty());
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, ThreeTimesIsClosedAsAbandoned) {
  live_and_die(crash, schedule);
  live_and_die(crash);
  live_and_die(crash);
  live(succeed);
  expect_each_start_closed_once();
  EXPECT_EQ(column("run_ended", "outcome").back(), "abandoned");
}

TEST_F(AuditCrash, AfterTheCommitIsClosedFromTheHistory) {
  live_and_die(succeed, [](Scheduler& scheduler) {
    schedule(scheduler);
    die_on_outcome(scheduler);
  });
  EXPECT_TRUE(events("run_ended").empty());
  live(succeed);
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), Words{"succeeded"});
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, ClearedUpByAnotherProgramIsClosedFromTheHistory) {
  live_and_die(crash, schedule);
  options.reset();
  live(succeed);
  options.emplace();
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), Words{"interrupted"});
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, WithNoHistoryIsClosedAsUnknown) {
  store = "ram:";
  live_and_die(crash, schedule);
  live(succeed);
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), Words{"unknown"});
  EXPECT_EQ(column("run_ended", "job"), Words{"a"});
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, IsClosedWithoutReadingRotatedFiles) {
  store = "ram:";
  options->rotate_bytes = 1;
  live_and_die(crash, schedule);
  const Words started = column("run_started", "fencing_number");
  for (const auto& file : files()) std::filesystem::remove(file);
  live(succeed);
  EXPECT_EQ(started.size(), 1);
  EXPECT_EQ(column("run_ended", "fencing_number"), started);
}

TEST_F(AuditCrash, IsClosedAfterAnotherToolMovedTheFile) {
  store = "ram:";
  const auto move_and_crash = [&](JobExecutionContext& context) {
    std::filesystem::rename(path, folder.path() / "archived.jsonl");
    context.scheduler().pause_all();
    die();
  };
  live_and_die(move_and_crash, schedule);
  live(succeed);
  EXPECT_EQ(events("run_ended").size(), 1);
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, IsClosedAfterMegabytesOfLaterLines) {
  store = "ram:";
  live_and_die(crash, schedule);
  const auto other = audit();
  for (int i = 0; i < 50; ++i) other->scheduler_error(problem(std::string(100'000, 'x')));
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), Words{"unknown"});
}

TEST_F(AuditCrash, ATornClosingLineDoesNotCount) {
  live(succeed, schedule);
  std::string kept;
  for (const std::string& line : lines()) {
    kept += line + '\n';
    if (line.find("run_ended") != std::string::npos) break;
  }
  std::ofstream{path} << kept.substr(0, kept.size() - 5);
  live(succeed);
  EXPECT_EQ(column("run_ended", "outcome"), Words{"succeeded"});
}

TEST_F(AuditCrash, ALivingWritersRunIsLeftToIt) {
  store = "ram:";
  std::latch running{1};
  std::latch release{1};
  Scheduler first{open_store(store)};
  first.add_listener(audit());
  first.register_job("work", [&](JobExecutionContext& /*context*/) {
    running.count_down();
    release.wait();
  });
  schedule(first);
  first.start();
  running.wait();
  live(succeed);
  EXPECT_TRUE(events("run_ended").empty());
  release.count_down();
  first.shutdown();
  EXPECT_EQ(column("run_ended", "outcome"), Words{"succeeded"});
}

TEST_F(AuditCrash, AClaimedRunThatEndsUnheardIsClosedAtALaterRun) {
  const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{2027y / 3 / 1});
  const auto shared = open_store("ram:");
  Scheduler first{shared, {.clock = clock}};
  first.register_job("work", [&](JobExecutionContext& /*context*/) { clock->sleep_for(10s); });
  schedule(first);
  {
    const auto short_lived = audit();
    first.add_listener(short_lived);
    first.start();
    clock->settle();
    first.remove_listener(short_lived);
  }

  Scheduler second{shared, {.clock = clock}};
  second.register_job("other", succeed);
  second.schedule_job({.key = "b", .type = "other"}, SimpleTrigger::after(1min));
  second.add_listener(audit());
  second.start();
  EXPECT_TRUE(events("run_ended").empty());
  clock->advance(2min);
  EXPECT_EQ(column("run_ended", "job"), (Words{"a", "b"}));
  EXPECT_EQ(column("run_ended", "outcome"), (Words{"succeeded", "succeeded"}));
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, ALateReportOfAClosedRunDoesNotCloseItAgain) {
  live_and_die(crash, schedule);
  live(succeed);
  const Scheduler client{open_store(store)};
  audit()->job_was_executed(client.history({.outcome = Outcome::interrupted}).at(0));
  EXPECT_EQ(column("run_reported", "outcome"), Words{"interrupted"});
  expect_each_start_closed_once();
}

TEST_F(AuditCrash, OfTwoBusyProcessesAgainAndAgain) {
  std::vector<std::pair<JobDetail, Trigger>> work;
  work.reserve(1500);
  for (int i = 0; i < 1500; ++i) {
    work.emplace_back(JobDetail{.key = std::to_string(i), .type = "work"}, SimpleTrigger::at(earliest_time + 24h));
  }
  const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{2027y / 3 / 1});
  Scheduler{open_store(store), {.clock = clock}}.schedule_jobs(work);
  options->rotate_bytes = 30'000;

  const auto life = [&](int runs) {
    return [this, runs] {
      std::atomic<int> left = runs;
      live([&](JobExecutionContext& /*context*/) {
        if (--left == 0) die();
      });
    };
  };
  for (int round = 1; round <= 5; ++round) {
    Child first{life(17 * round)};
    Child second{life(100 - 13 * round)};
    EXPECT_NE(first.wait(), 1);
    EXPECT_NE(second.wait(), 1);
  }
  live(succeed);
  EXPECT_GT(events("run_started").size(), 1000);
  expect_each_start_closed_once();
}

}  // namespace
}  // namespace tickwork
