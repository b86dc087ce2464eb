#include <atomic>
#include <list>

#include "sqlite_fixture.hpp"
#include "volatile_disk.hpp"

namespace tickwork::conformance {
namespace {

class SqlitePower : public SqliteTest {
 protected:
  /// What a power cut left, and how many calls had returned by then.
  struct Cut {
    TempDir folder;
    std::uint64_t acknowledged = 0;
  };

  void cut_power(std::mt19937* luck = nullptr) {
    const std::lock_guard lock{mutex};
    Cut& cut = cuts.emplace_back();
    cut.acknowledged = acknowledged;
    disk.cut_power(cut.folder.path(), luck);
  }

  VolatileDisk disk;
  const SQLiteOptions on_disk{.vfs = VolatileDisk::name};
  std::atomic<std::uint64_t> acknowledged = 0;
  std::mutex mutex;
  std::list<Cut> cuts;
};

TEST_F(SqlitePower, TheDiskDoesLoseWhatWasNotSynced) {
  const Sql careless{path, VolatileDisk::name};
  careless.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (n); INSERT INTO t VALUES (1)");
  careless.run("PRAGMA synchronous = NORMAL; INSERT INTO t VALUES (2)");
  cut_power();
  EXPECT_EQ(Sql{cuts.back().folder.path() / "jobs.db"}.run("SELECT n FROM t"), "1");
}

/// The power goes after each call and in the middle of each sync: while the store is made, written, checkpointed and
/// closed.
TEST_F(SqlitePower, EveryAcknowledgedCallSurvivesWhole) {
  std::mt19937 luck{2027};
  disk.on_sync = [&] {
    cut_power(&luck);
    return SQLITE_OK;
  };
  for (int life = 0; life < 2; ++life) {
    const auto scheduler = make_scheduler(on_disk);
    for (int call = 0; call < 12; ++call) {
      const std::string name = std::to_string(acknowledged);
      scheduler->schedule_jobs({{{.key = name + "a", .type = "mail"}, SimpleTrigger::after(1h)},
                                {{.key = name + "b", .type = "mail"}, SimpleTrigger::after(1h)}});
      ++acknowledged;
      cut_power();
      if (call == 6) Sql{path, VolatileDisk::name}.run("SELECT * FROM tickwork_meta; PRAGMA wal_checkpoint(RESTART)");
    }
  }
  cut_power();

  for (const Cut& cut : cuts) {
    SCOPED_TRACE("after " + std::to_string(cut.acknowledged) + " calls");
    path = cut.folder.path() / "jobs.db";
    const Status status = make_scheduler()->status();
    EXPECT_TRUE(status.jobs == 2 * cut.acknowledged || status.jobs == 2 * cut.acknowledged + 2) << status.jobs;
    EXPECT_EQ(status.triggers, status.jobs);
    EXPECT_EQ(Sql{path}.run("PRAGMA integrity_check"), "ok");
  }
}

TEST_F(SqlitePower, AClaimIsOnDiskBeforeItsJobRuns) {
  {
    const auto scheduler = make_scheduler(on_disk);
    scheduler->register_job("charge", [&](JobExecutionContext& /*context*/) { cut_power(); });
    scheduler->schedule_job({.key = "card", .type = "charge", .at_most_once = true}, SimpleTrigger::after(1s));
    scheduler->start();
    clock->advance(1s);
    cut_power();
  }
  ASSERT_EQ(cuts.size(), 2U);
  for (const Cut& cut : cuts) {
    path = cut.folder.path() / "jobs.db";
    const auto scheduler = make_scheduler();
    scheduler->register_job("charge", [](JobExecutionContext& /*context*/) { ADD_FAILURE() << "it ran twice"; });
    scheduler->start();
    clock->advance(1min);
    const auto runs = scheduler->history();
    ASSERT_EQ(runs.size(), 1U);
    EXPECT_EQ(runs[0].outcome, &cut == &cuts.front() ? Outcome::interrupted : Outcome::succeeded);
  }
}

TEST_F(SqlitePower, ASyncThatFailsIsAnUnknownOutcome) {
  const auto store = open(on_disk);
  disk.on_sync = [] { return SQLITE_IOERR_FSYNC; };
  EXPECT_THROW(put_records(*store, {make_job(RecordKey{"job"})}), OutcomeUnknown);
  disk.on_sync = [] { return SQLITE_OK; };
  put_records(*store, {make_job(RecordKey{"job"})});
  EXPECT_EQ(store->begin(Access::read)->count(RecordKind::job), 1U);
}

}  // namespace
}  // namespace tickwork::conformance
