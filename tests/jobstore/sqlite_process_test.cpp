#include <future>
#include <set>

#include "sqlite_fixture.hpp"

namespace tickwork::conformance {
namespace {

using SqliteProcesses = SqliteTest;

TEST_F(SqliteProcesses, ANodeIsPresentWhileItsProcessLivesEvenFrozen) {
  const RecordKey node{"node"};
  Child child{[&](const Child::Say& say) {
    const auto store = open();
    const auto presence = store->announce(node);
    // A POSIX lock would go with the descriptor that this closes.
    say(store->is_present(node) == true ? "announced" : "missing");
    Child::wait_to_be_killed();
  }};
  ASSERT_EQ(child.hear(), "announced");
  const auto store = open();
  EXPECT_EQ(store->is_present(node), true);
  EXPECT_EQ(store->is_present(RecordKey{"other"}), false);
  child.freeze();
  EXPECT_EQ(store->is_present(node), true);
  child.kill();
  EXPECT_EQ(store->is_present(node), false);
}

TEST_F(SqliteProcesses, AForkedChildDoesNotKeepANodePresent) {
  const RecordKey node{"node"};
  const auto store = open();
  auto presence = store->announce(node);
  const Child child{[](const Child::Say& /*say*/) { Child::wait_to_be_killed(); }};
  presence.reset();
  EXPECT_EQ(store->is_present(node), false);
}

TEST_F(SqliteProcesses, ALinkToTheFileLeadsToTheSameNodes) {
  const auto store = open();
  const auto presence = store->announce(RecordKey{"node"});
  fs::create_symlink(path, folder.path() / "link.db");
  EXPECT_EQ(SQLiteJobStore{folder.path() / "link.db"}.is_present(RecordKey{"node"}), true);
}

TEST_F(SqliteProcesses, AClientsJobStartsWithoutWaitingForAPoll) {
  const Child worker{[&](const Child::Say& say) {
    Scheduler scheduler{open(), {.poll_interval = 1h}};
    scheduler.register_job("mail", [&](JobExecutionContext& context) { say(context.job_key().name); });
    scheduler.start();
    say("started");
    Child::wait_to_be_killed();
  }};
  ASSERT_EQ(worker.hear(), "started");
  Scheduler client{open({.busy_timeout = 60s})};
  for (const char* name : {"first", "second", "third"}) {
    client.schedule_job({.key = name, .type = "mail"}, SimpleTrigger::after(0s));
    EXPECT_EQ(worker.hear(), name);
  }
}

TEST_F(SqliteProcesses, ARunThatAKillCutShortRunsAgainAtOnce) {
  Child child{[&](const Child::Say& say) {
    Scheduler scheduler{open(), {.clock = clock}};
    scheduler.register_job("mail", [&](JobExecutionContext& context) {
      say(context.fire_id());
      Child::wait_to_be_killed();
    });
    scheduler.schedule_job({.key = "job", .type = "mail"}, SimpleTrigger::after(0s));
    scheduler.start();
    Child::wait_to_be_killed();
  }};
  const std::string fire_id = child.hear();
  child.kill();

  const auto scheduler = make_scheduler();
  scheduler->start();
  clock->advance(1s);
  const auto runs = scheduler->history({.fire_id = fire_id, .oldest_first = true});
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].outcome, Outcome::interrupted);
  EXPECT_EQ(runs[1].outcome, Outcome::succeeded);
  EXPECT_EQ(runs[1].attempt, 2);
}

TEST_F(SqliteProcesses, KillsUnderLoadLoseNoAcknowledgedJob) {
  std::set<std::string> acknowledged;
  for (int round = 0; round < 20; ++round) {
    Child child{[&](const Child::Say& say) {
      const auto scheduler = make_scheduler();
      scheduler->start();
      for (int i = 0;; ++i) {
        const std::string name = std::to_string(round) + "-" + std::to_string(i);
        scheduler->schedule_job({.key = name, .type = "mail"}, SimpleTrigger::after(0s));
        say(name);
      }
    }};
    for (int i = 0; i < 5 + round; ++i) acknowledged.insert(child.hear());
    child.kill();
    for (std::string name; !(name = child.hear()).empty();) acknowledged.insert(name);
  }

  const auto scheduler = make_scheduler();
  scheduler->start();
  clock->advance(1h);
  // A firing that three kills cut short is given up, in plain sight.
  std::set<std::string> ended;
  for (const JobRun& run : scheduler->history({.limit = 100'000})) {
    if (run.outcome == Outcome::interrupted) continue;
    EXPECT_TRUE(run.outcome == Outcome::succeeded || run.outcome == Outcome::abandoned);
    EXPECT_TRUE(ended.insert(run.job.name).second) << run.job.name;
  }
  EXPECT_TRUE(std::ranges::includes(ended, acknowledged));
  EXPECT_EQ(Sql{path}.run("PRAGMA integrity_check"), "ok");
}

TEST_F(SqliteProcesses, ABackupOfARunningStoreIsAStore) {
  const auto scheduler = make_scheduler();
  scheduler->schedule_job({.key = "job", .type = "mail"}, SimpleTrigger::after(1h));
  scheduler->start();
  clock->settle();
  const fs::path backup = folder.path() / "backup.db";
  Sql{path}.run("VACUUM INTO '" + backup.string() + "'");
  scheduler->shutdown();

  path = backup;
  const auto restored = make_scheduler({.mode = OpenMode::existing});
  restored->start();
  clock->advance(1h);
  EXPECT_EQ(witness->runs(), Names{"job"});
  EXPECT_EQ(Sql{path}.run("PRAGMA journal_mode"), "wal");
}

}  // namespace
}  // namespace tickwork::conformance
