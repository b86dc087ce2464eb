#include <algorithm>

#include "postgres/fixture.hpp"
#include "postgres/proxy.hpp"

namespace tickwork::postgres_test {
namespace {

class PostgresGuessing : public PostgresTest {
 protected:
  static Ref<const Record> claimed_firing(const RecordKey& key, int attempt) {
    auto firing = make_ref<FiringRecord>(static_cast<const FiringRecord&>(*owed_firing(std::string{key.name()})));
    firing->node = RecordKey{"node"};
    firing->attempt = attempt;
    return firing;
  }

  /// Enough for `store` to remember them. Gives their ids.
  std::vector<RecordId> claim_many() {
    std::vector<Change> changes(100);
    for (int i = 0; Change & change : changes) change = creation(owed_firing(std::to_string(i++)));
    commit(*store->begin(Access::write), changes);
    const auto transaction = store->begin(Access::write);
    std::vector<RecordId> ids;
    changes.clear();
    for (const StoredRecord& stored : due(*transaction, 100)) {
      ids.push_back({RecordKind::firing, stored.record->key()});
      changes.push_back({ids.back(), stored, claimed_firing(stored.record->key(), 1)});
    }
    commit(*transaction, changes);
    return ids;
  }

  static std::vector<Change> removals(Transaction& transaction, std::span<const RecordId> ids) {
    std::vector<StoredRecord> found(ids.size());
    transaction.get(ids, found);
    std::vector<Change> changes(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) changes[i] = {ids[i], found[i], {}};
    return changes;
  }

  void change_elsewhere(const RecordId& id) {
    const auto transaction = other->begin(Access::write);
    std::vector<Change> changes = removals(*transaction, {&id, 1});
    changes[0].after = claimed_firing(id.key, 2);
    commit(*transaction, changes);
  }

  std::shared_ptr<JobStore> store = open_store(url);
  std::shared_ptr<JobStore> other = open_store(url);
};

TEST_F(PostgresGuessing, WhatALargeClaimWroteIsRecalledWithoutTheServer) {
  SilentProxy proxy{server().port()};
  store = open_store(with_port(url, proxy.port()));
  const auto ids = claim_many();
  const auto transaction = store->begin_guessing(Guess::records);
  proxy.to_server = 0;
  const auto changes = removals(*transaction, ids);
  proxy.to_server = INT64_MAX;
  commit(*transaction, changes);
  EXPECT_EQ(count(*other, RecordKind::firing), 0);
}

TEST_F(PostgresGuessing, AStaleRecordIsAConflictWhateverIsDoneWithIt) {
  const auto ids = claim_many();
  for (const RecordId& id : std::span{ids}.first(4)) change_elsewhere(id);
  const auto recall = [&](std::size_t stale, const auto& finish) {
    const auto transaction = store->begin_guessing(Guess::records);
    finish(*transaction, removals(*transaction, std::array{ids[stale], ids[stale + 50]}));
  };
  EXPECT_THROW(recall(0, [](Transaction& in, const auto& changes) { commit(in, changes); }), Conflict);
  EXPECT_THROW(recall(1, [](Transaction& in, const auto& changes) { commit(in, {changes[1]}); }), Conflict);
  EXPECT_THROW(recall(2, [](Transaction& in, const auto&) { in.confirm(); }), Conflict);
  EXPECT_NO_THROW(recall(4, [](Transaction& in, const auto&) { in.confirm(); }));
  EXPECT_EQ(count(*other, RecordKind::firing), 100);

  const auto exact = store->begin(Access::write);
  commit(*exact, removals(*exact, ids));
  EXPECT_EQ(count(*other, RecordKind::firing), 0);
}

TEST_F(PostgresGuessing, ARowThatHasMovedIsNotTakenForItsNeighbour) {
  const auto ids = claim_many();
  // The rows share a version. This rewrites the table so that they are in each other's places.
  server().sql("SET search_path = " + schema + R"(;
    CREATE TEMP TABLE kept AS SELECT * FROM records; TRUNCATE records;
    INSERT INTO records SELECT version, due, rank, kind, 'padding', key_name, gate, type, owner, calendar, definition,
                               state FROM kept;
    INSERT INTO records SELECT * FROM kept ORDER BY key_name DESC)");
  for (const RecordId& id : ids) {
    const auto transaction = store->begin_guessing(Guess::records);
    ASSERT_THROW(commit(*transaction, removals(*transaction, {&id, 1})), Conflict);
  }
}

TEST_F(PostgresGuessing, AKeyThatWasPresumedFreeIsChecked) {
  Scheduler{other}.schedule_job({.key = "taken", .type = "t"}, SimpleTrigger::after(1h));
  const auto presume = [&](const char* name) {
    auto transaction = store->begin_guessing(Guess::absence);
    const RecordId id{RecordKind::job, RecordKey::of(name)};
    EXPECT_FALSE(removals(*transaction, {&id, 1})[0].before.record);
    return transaction;
  };
  EXPECT_NO_THROW(presume("free")->confirm());
  EXPECT_THROW(presume("taken")->confirm(), Conflict);
  EXPECT_THROW(commit(*presume("taken"), {creation(owed_firing("a"))}), Conflict);
  EXPECT_EQ(count(*other, RecordKind::firing), 0);
}

TEST_F(PostgresGuessing, SchedulingSeesWhatAnotherProcessHasJustDone) {
  Scheduler here{store};
  Scheduler there{other};
  const auto schedule = [](Scheduler& on, const char* name) {
    on.schedule_job({.key = name, .type = "t"}, SimpleTrigger::after(1h));
    return on.get_trigger_state(name);
  };
  EXPECT_EQ(schedule(here, "a"), TriggerState::normal);
  schedule(there, "b");
  EXPECT_THROW(schedule(here, "b"), AlreadyExists);
  there.pause_all();
  EXPECT_EQ(schedule(here, "c"), TriggerState::paused);
  EXPECT_EQ(schedule(here, "d"), TriggerState::paused);
  there.resume_all();
  EXPECT_EQ(schedule(here, "e"), TriggerState::normal);
  EXPECT_EQ(count(*other, RecordKind::trigger), 5);
}

TEST_F(PostgresGuessing, AGuessedTimeThatIsConfirmedLiesWithinItsTransaction) {
  int confirmed = 0;
  EXPECT_TRUE(eventually([&] {
    const TimePoint before = other->begin(Access::write)->store_time().value();
    store->begin(Access::write);
    const auto transaction = store->begin_guessing(Guess::time);
    try {
      transaction->confirm();
    } catch (const Conflict&) {
      return false;
    }
    EXPECT_GE(transaction->store_time(), before);
    EXPECT_LE(transaction->store_time(), other->begin(Access::write)->store_time());
    return ++confirmed == 20;
  }));
}

TEST_F(PostgresGuessing, TheServerRefusesATimeThatIsOff) {
  for (const std::string seconds : {"-60", "3600"}) {
    const std::string sql =
        "SELECT " + schema + ".check_reckoning(((extract(epoch FROM now()) + " + seconds + ") * 1e6)::bigint, true)";
    EXPECT_NE(message_of<std::runtime_error>([&] { server().sql(sql); }).find("wrong"), std::string::npos);
  }
}

TEST_F(PostgresGuessing, ANewerFormatIsNoticedInMidBurst) {
  const Client client;
  Scheduler scheduler{store};
  scheduler.schedule_job({.key = "a", .type = "t"}, SimpleTrigger::after(1h));
  ASSERT_TRUE(client.run("UPDATE " + schema + ".tickwork_format SET version = 3"));
  const std::string message =
      message_of<StoreError>([&] { scheduler.schedule_job({.key = "b", .type = "t"}, SimpleTrigger::after(1h)); });
  EXPECT_NE(message.find("newer"), std::string::npos);
}

TEST_F(PostgresGuessing, ASessionThatWasEndedInMidBurstIsReplacedUnnoticed) {
  const Client client;
  Scheduler scheduler{open_store(url + "&application_name=burst")};
  scheduler.schedule_job({.key = "a", .type = "t"}, SimpleTrigger::after(1h));
  ASSERT_TRUE(client.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'burst'"));
  ASSERT_TRUE(eventually([&] {
    return client.run("SELECT 1 / (count(*) = 0)::integer FROM pg_stat_activity WHERE application_name = 'burst'");
  }));
  scheduler.schedule_job({.key = "b", .type = "t"}, SimpleTrigger::after(1h));
  EXPECT_EQ(count(*other, RecordKind::job), 2);
}

}  // namespace
}  // namespace tickwork::postgres_test
