#include <algorithm>
#include <future>
#include <set>

#include "postgres/fixture.hpp"

namespace tickwork::postgres_test {
namespace {

class PostgresConcurrency : public PostgresTest {
 protected:
  /// Commits `changes` and a run, but stops just short of the end for as long as `holder` is in its transaction.
  std::future<void> commit_slowly(const Client& holder, const std::vector<Change>& changes) {
    server().sql("SET search_path = " + schema + R"(;
      CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
      AS 'BEGIN PERFORM pg_advisory_xact_lock(42); RETURN NULL; END';
      CREATE TRIGGER hold AFTER INSERT ON runs FOR EACH ROW WHEN (NEW.fire_id = 'slow') EXECUTE FUNCTION hold())");
    EXPECT_TRUE(holder.run("BEGIN; SELECT pg_advisory_xact_lock(42)"));
    auto slow = std::async(std::launch::async, [this, changes] {
      commit(*open_store(url + "&timeout=5m")->begin(Access::write), changes, {run_of("slow")});
    });
    EXPECT_TRUE(eventually([] { return server().sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1"; }));
    return slow;
  }

  std::shared_ptr<JobStore> store = open_store(url);
};

TEST_F(PostgresConcurrency, AClaimLocksOnlyWhatItReturns) {
  for (const std::string second_type : {"t", "u"}) {
    const auto own = open_store(server().url() + "&timeout=5m");
    for (int i = 0; i < 9; ++i) add(*own, owed_firing(std::to_string(i), i % 2 ? second_type : "t", Duration{i}));
    std::vector<std::unique_ptr<Transaction>> claimers;
    std::string order;
    for (int i = 0; i < 5; ++i) {
      claimers.push_back(own->begin(Access::write));
      for (const StoredRecord& found : due(*claimers.back(), 2)) order += found.record->key().name();
      order += '|';
    }
    EXPECT_EQ(order, "01|23|45|67|8|");
  }
}

TEST_F(PostgresConcurrency, ALargeClaimFindsEachJobWhereverItLies) {
  Scheduler scheduler{store};
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  std::vector<RecordId> ids;
  for (int i = 0; i < 100; ++i) {
    const JobDetail job{.key = std::to_string(i), .type = "t", .data = {{"number", i}}};
    const Trigger trigger = SimpleTrigger::after(1h);
    // Some triggers have the key of no job, and lie behind another's.
    pairs.emplace_back(job, i % 3 == 0 ? trigger.with_key(job.key.name + "!") : trigger);
    ids.push_back({RecordKind::job, RecordKey::of(pairs.back().second.key().value_or(job.key))});
  }
  scheduler.schedule_jobs(pairs);
  scheduler.pause_trigger("1");
  scheduler.resume_trigger("1");
  scheduler.add_job({.key = "2", .type = "t", .data = {{"number", 2}, {"new", true}}}, IfExists::replace);

  const auto transaction = store->begin(Access::write);
  const RecordKey type{"t"};
  ASSERT_EQ(transaction->due({{&type, 1}, {}, latest_time, 200}).records.size(), 100);
  std::vector<StoredRecord> found(ids.size());
  transaction->get(ids, found);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto* job = dynamic_cast<const JobRecord*>(found[i].record.get());
    ASSERT_EQ(job == nullptr, i % 3 == 0) << i;
    if (!job) continue;
    EXPECT_EQ(job->data.get<std::size_t>("number"), i);
    EXPECT_EQ(job->data.contains("new"), i == 2);
  }
}

TEST_F(PostgresConcurrency, AConflictLeavesLaterStatementsUsable) {
  add(*store, owed_firing("a"));
  EXPECT_THROW(commit(*store->begin(Access::write), {creation(owed_firing("a"))}, {run_of("lost")}), Conflict);
  commit(*store->begin(Access::write), {}, {run_of("kept")});
  EXPECT_EQ(store->begin(Access::read)->history({}).size(), 1);
}

TEST_F(PostgresConcurrency, ChecksOfAnAbsentRecordExcludeItsCreationButNotEachOther) {
  const auto pause = make_ref<PauseRecord>(RecordKey{"summary"});
  const Change check{{RecordKind::pause, pause->key()}, {}, {}};
  const Client holder;
  auto slow = commit_slowly(holder, {check});
  EXPECT_NO_THROW(commit(*store->begin(Access::write), {check, creation(owed_firing("a"))}));
  EXPECT_THROW(add(*store, pause), Conflict);
  EXPECT_TRUE(holder.run("COMMIT"));
  slow.get();
  add(*store, pause);
  EXPECT_THROW(commit(*store->begin(Access::write), {check}), Conflict);
}

TEST_F(PostgresConcurrency, AFollowerMissesNoRunThatCommitsOutOfOrder) {
  const auto follow = [&](std::uint64_t after) {
    return store->begin(Access::read)->history({.oldest_first = true, .after = after});
  };
  commit(*store->begin(Access::write), {}, {run_of("first")});
  const Client holder;
  auto slow = commit_slowly(holder, {});
  commit(*store->begin(Access::write), {}, {run_of("quick")});
  const auto early = follow(0);
  EXPECT_EQ(store->begin(Access::read)->history({}).size(), 2);
  EXPECT_TRUE(holder.run("COMMIT"));
  slow.get();

  ASSERT_EQ(early.size(), 1);
  const auto late = follow(early[0].id);
  ASSERT_EQ(late.size(), 2);
  EXPECT_EQ(late[0].fire_id.name(), "slow");
  EXPECT_EQ(late[1].fire_id.name(), "quick");
}

TEST_F(PostgresConcurrency, ReadersLeaveAConnectionForWriters) {
  const auto small = open_store(url + "&pool_size=2&timeout=3s");
  const auto reader = small->begin(Access::read);
  EXPECT_THROW(small->begin(Access::read), StoreUnavailable);
  EXPECT_NO_THROW(add(*small, owed_firing("a")));
}

TEST_F(PostgresConcurrency, CountsSurviveTheFoldingOfTallies) {
  Scheduler scheduler{store};
  for (int i = 0; i < 120; ++i)
    scheduler.schedule_job({.key = std::to_string(i), .type = "t"}, SimpleTrigger::after(1h));
  scheduler.delete_job("7");
  open_store(url)->begin(Access::write);
  EXPECT_LE(std::stoi(server().sql("SELECT count(*) FROM " + schema + ".tallies")), 100);
  EXPECT_EQ(count(*store, RecordKind::job), 119);
  EXPECT_EQ(count(*store, RecordKind::trigger), 119);
}

TEST_F(PostgresConcurrency, ThreeNodesRunEachJobOnce) {
  constexpr std::size_t jobs = 1500;
  Mailbox<std::string> ran;
  std::vector<std::unique_ptr<Scheduler>> nodes;
  for (int i = 0; i < 3; ++i) {
    Scheduler& node = *nodes.emplace_back(std::make_unique<Scheduler>(open_store(url)));
    for (const char* type : {"t", "u"}) {
      node.register_job(type, [&](JobExecutionContext& context) { ran.put(context.job_key().name); });
    }
    node.start();
  }
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  for (std::size_t i = 0; i < jobs; ++i) {
    pairs.emplace_back(JobDetail{.key = std::to_string(i), .type = i % 2 ? "t" : "u"}, SimpleTrigger::after(0s));
  }
  Scheduler{store}.schedule_jobs(pairs);
  ran.await(jobs);
  nodes.clear();

  const auto names = ran.await(jobs);
  EXPECT_EQ(names.size(), jobs);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), jobs);
  EXPECT_EQ(count(*store, RecordKind::job), 0);
}

}  // namespace
}  // namespace tickwork::postgres_test
