// What spares the server work must never change an answer: MULTI for large commits, ranges, remembered claims, guesses
// and the index of lanes.

#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "redis_support.hpp"

namespace tickwork::redis_test {
namespace {

using Records = std::vector<Ref<const Record>>;

constexpr int many = 600;

Records numbered(int first, int count) {
  Records records;
  for (int i = first; i < first + count; ++i) records.push_back(owed(std::to_string(10'000 + i)));
  return records;
}

/// Reads the records, and gives a batch that writes them.
Batch writing_over(Transaction& transaction, const Records& records) {
  Batch batch = adding(records);
  std::vector<RecordId> ids;
  ids.reserve(batch.changes.size());
  for (const Change& change : batch.changes) ids.push_back(change.id);
  std::vector<StoredRecord> found(ids.size());
  transaction.get(ids, found);
  for (std::size_t i = 0; i < ids.size(); ++i) batch.changes[i].before = found[i];
  return batch;
}

Batch erasing(Transaction& transaction, const Records& records) {
  Batch batch = writing_over(transaction, records);
  for (Change& change : batch.changes) change.after = {};
  return batch;
}

void commit_with(JobStore& store, Batch (*plan)(Transaction&, const Records&), const Records& records) {
  const auto transaction = store.begin(Access::write);
  Batch batch = plan(*transaction, records);
  transaction->commit(batch);
}

DueWork due_mail(Transaction& transaction, std::size_t limit) {
  const RecordKey type{"mail"};
  return transaction.due({{&type, 1}, {}, noon, limit});
}

/// Each test has a server of its own, whose commands it can count.
class RedisShortcuts : public testing::Test {
 protected:
  /// Since the last call.
  int calls_of(const std::string& command) {
    const std::string statistics = server.command({"INFO", "commandstats"});
    server.command({"CONFIG", "RESETSTAT"});
    const std::string label = "cmdstat_" + command + ":calls=";
    const std::size_t at = statistics.find(label);
    return at == std::string::npos ? 0 : std::stoi(statistics.substr(at + label.size()));
  }

  /// Adds `many` firings with their job, and claims them.
  void claim_many() {
    auto job = make_ref<JobRecord>(RecordKey{"job", "group"});
    job->definition = make_ref<JobDefinition>(JobDetail{.key = "job", .type = "mail"}, RecordKey{});
    add(store, {job});
    add(store, numbered(0, many));

    const auto transaction = store.begin(Access::write);
    Batch batch;
    for (const StoredRecord& stored : due_mail(*transaction, many).records) {
      auto claimed = make_ref<FiringRecord>(static_cast<const FiringRecord&>(*stored.record));
      claimed->node = RecordKey{"node"};
      batch.changes.push_back({{RecordKind::firing, claimed->key()}, stored, claimed});
    }
    const RecordId job_id{RecordKind::job, job->key()};
    StoredRecord found;
    transaction->get({&job_id, 1}, {&found, 1});
    transaction->commit(batch);
  }

  RedisServer server;
  std::string url = server.url();
  RedisJobStore store{url};
  RedisJobStore rival{url};
};

TEST_F(RedisShortcuts, ALargeCommitGoesAsMultiUnlessAnotherHasWrittenSinceItBegan) {
  commit_with(store, writing_over, numbered(0, many));
  EXPECT_EQ(calls_of("exec"), 1);

  const auto transaction = store.begin(Access::write);
  Batch batch = writing_over(*transaction, numbered(many, many));
  add(rival, {owed("unrelated")});
  transaction->commit(batch);
  EXPECT_EQ(calls_of("exec"), 0);
  EXPECT_EQ(firings_in(store), 2U * many + 1);
}

TEST_F(RedisShortcuts, ALargeCommitLosesToAChangeOfOneOfItsRecords) {
  // Without CLIENT INFO, it is EXEC that finds out.
  for (const char* rule : {"+client", "-client"}) {
    server.command({"ACL", "SETUSER", "default", rule});
    const auto transaction = store.begin(Access::write);
    Batch batch = writing_over(*transaction, numbered(0, many));
    add(rival, numbered(77, 1));
    EXPECT_THROW(transaction->commit(batch), Conflict) << rule;
    EXPECT_EQ(firings_in(store), 1U);
    commit_with(rival, erasing, numbered(77, 1));
  }
}

TEST_F(RedisShortcuts, ALargeCommitIsWholeWhicheverShortcutTheUserMayNotTake) {
  for (const char* rule : {"-multi", "-exec", "-watch", "-info", "-client", "-zremrangebyrank"}) {
    SCOPED_TRACE(rule);
    server.command({"ACL", "SETUSER", "default", "+@all", rule});
    commit_with(store, writing_over, numbered(0, many));
    EXPECT_EQ(due_mail(*store.begin(Access::read), std::size_t{2} * many).records.size(), many);
    commit_with(store, erasing, numbered(0, many));
    EXPECT_EQ(server.command({"KEYS", key_in(url, "*:*")}), "");
  }
}

TEST_F(RedisShortcuts, AKeyOfTheWrongTypeFailsAllOfALargeCommit) {
  for (const char* part : {"keys:firing", "lanes"}) {
    server.command({"SET", key_in(url, part), "mine"});
    EXPECT_TRUE(
        fails_with<StoreError>(key_in(url, part), [&] { commit_with(store, writing_over, numbered(0, many)); }));
    EXPECT_EQ(firings_in(store), 0U);
    server.command({"DEL", key_in(url, part)});
  }
}

TEST_F(RedisShortcuts, AServerThatFillsUpTakesAllOfALargeCommitOrNone) {
  const std::string memory = server.command({"INFO", "memory"});
  const long used = std::stol(memory.substr(memory.find("used_memory:") + 12));
  int stored = 0;
  int refusals = 0;
  for (long room = 0; stored < 5 * many; room += 40'000) {
    server.command({"CONFIG", "SET", "maxmemory", std::to_string(used + room)});
    try {
      commit_with(store, writing_over, numbered(stored, many));
      stored += many;
    } catch (const StoreUnavailable& error) {
      ASSERT_NE(std::string{error.what()}.find("OOM"), std::string::npos) << error.what();
      ++refusals;
    }
    ASSERT_EQ(firings_in(store), stored);
    ASSERT_EQ(server.command({"ZCARD", key_in(url, "keys:firing")}), std::to_string(stored));
  }
  EXPECT_GT(refusals, 0);
  EXPECT_EQ(store.begin(Access::read)->backlog(noon, std::uint64_t{10} * many).at(0).count, stored);

  server.command({"CONFIG", "SET", "maxmemory", "1"});
  commit_with(store, erasing, numbered(0, stored));
  EXPECT_EQ(firings_in(store), 0U);
}

TEST_F(RedisShortcuts, ErasingManyLeavesThoseBetweenThem) {
  Records records = numbered(0, many);
  add(store, records);
  records.erase(records.begin() + 300);
  records.erase(records.begin() + 128);
  commit_with(store, erasing, records);
  EXPECT_GT(calls_of("zremrangebyrank"), 0);
  EXPECT_EQ(server.command({"ZRANGE", key_in(url, "keys:firing"), "0", "-1"}), "\t10128\n\t10300");
  EXPECT_EQ(due_mail(*store.begin(Access::read), many).records.size(), 2U);
  EXPECT_EQ(store.begin(Access::read)->backlog(noon, many).at(0).count, 2U);
}

TEST_F(RedisShortcuts, ErasingManyLeavesWhatTheSameCommitPutsBetweenThem) {
  add(store, numbered(0, many));
  const auto transaction = store.begin(Access::write);
  Batch batch = erasing(*transaction, numbered(0, many));
  batch.changes.push_back(adding({owed("10300 and a half")}).changes.at(0));
  transaction->commit(batch);
  EXPECT_EQ(server.command({"ZRANGE", key_in(url, "keys:firing"), "0", "-1"}), "\t10300 and a half");
  EXPECT_EQ(store.begin(Access::read)->backlog(noon, many).at(0).count, 1U);
}

TEST_F(RedisShortcuts, ALargeCommitThatCannotBeEncodedLeavesNothingBehind) {
  Records records = numbered(0, many);
  records.push_back(make_ref<DamagedRecord>(RecordKind::firing, RecordKey{"last"}, "it is a test"));
  EXPECT_THROW(commit_with(store, writing_over, records), InvalidArgument);
  EXPECT_EQ(firings_in(store), 0U);
  commit_with(store, writing_over, numbered(0, many));
  EXPECT_EQ(firings_in(store), many);
}

TEST_F(RedisShortcuts, TheHistoryFindsAwkwardNamesAndTimesAmongManyRuns) {
  const std::vector<std::string> names{"plain", "end", R"(,"end":1)", "back\\slash", "tab\t", "\u00e9", "a/b", "%a+"};
  Batch batch;
  for (int i = 0; i < many; ++i) {
    RunRecord& run = batch.runs.emplace_back();
    run.fire_id = RecordKey{std::to_string(i)};
    run.job = run.trigger = RecordKey{i % 75 == 0 ? names.at(static_cast<std::size_t>(i / 75)) : "other", "group"};
    run.type = RecordKey{"mail"};
    run.end_time = latest_time - Duration{many - i};
    run.details = {{"result", JobData{{"a", 1}, {"end", 5}}}};
  }
  store.begin(Access::write)->commit(batch);

  const auto transaction = store.begin(Access::read);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const TimePoint end = latest_time - Duration{many - static_cast<int>(75 * i)};
    const auto found = transaction->history({.job = Key{names[i], "group"},
                                             .since = end,
                                             .until = end + Duration{1},
                                             .oldest_first = i % 2 == 0,
                                             .limit = 2});
    ASSERT_EQ(found.size(), 1U) << names[i];
    EXPECT_EQ(found[0].fire_id.name(), std::to_string(75 * i));
  }
}

TEST_F(RedisShortcuts, ALongListOfDueWorkLeavesOutWhatWasDeletedByHand) {
  add(store, numbered(0, many));
  server.command({"HDEL", key_in(url, "records:firing"), "\t10005"});
  const DueWork work = due_mail(*store.begin(Access::write), many);
  EXPECT_EQ(work.records.size(), many - 1);
  EXPECT_EQ(store.begin(Access::read)->backlog(noon, many).at(0).count, many - 1);
}

TEST_F(RedisShortcuts, ClaimsAreNotReadAgainIfNobodyHasWritten) {
  claim_many();
  calls_of("hmget");
  commit_with(store, erasing, numbered(0, many / 2));
  commit_with(store, erasing, numbered(many / 2, many / 2));
  EXPECT_EQ(calls_of("hmget"), 0);
  EXPECT_EQ(firings_in(store), 0U);
  EXPECT_FALSE(read_firing(*store.begin(Access::write), "10000").record);
}

TEST_F(RedisShortcuts, AClaimThatAnotherHasChangedIsReadAgain) {
  claim_many();
  erase_firing(rival, "10007");
  EXPECT_FALSE(read_firing(*store.begin(Access::write), "10007").record);
}

TEST_F(RedisShortcuts, AClaimThatTheStoreItselfHasChangedIsReadAgain) {
  claim_many();
  const auto transaction = store.begin(Access::write);
  read_firing(*transaction, "other");
  Batch batch = erasing(*transaction, numbered(0, many / 2));
  transaction->commit(batch);
  EXPECT_FALSE(read_firing(*store.begin(Access::write), "10007").record);
}

TEST_F(RedisShortcuts, ARememberedClaimThatChangesBeforeTheCommitIsAConflict) {
  claim_many();
  const auto transaction = store.begin(Access::write);
  Batch batch = erasing(*transaction, numbered(0, many));
  erase_firing(rival, "10007");
  EXPECT_THROW(transaction->commit(batch), Conflict);
  EXPECT_EQ(firings_in(store), many - 1);
}

TEST_F(RedisShortcuts, CallsInQuickSuccessionSeeATakenKeyAndAnothersPause) {
  Scheduler scheduler{open_store(url)};
  Scheduler other{open_store(url)};
  const Trigger later = SimpleTrigger::after(std::chrono::hours{1});
  for (int i = 0; i < 20; ++i) {
    const JobDetail job{.key = std::to_string(i), .type = "mail"};
    const bool paused = i % 2 == 1;
    paused ? other.pause_all() : other.resume_all();
    scheduler.schedule_job(job, later);
    EXPECT_THROW(scheduler.schedule_job(job, later), AlreadyExists);
    EXPECT_EQ(scheduler.get_trigger_state(job.key) == TriggerState::paused, paused);
  }
}

TEST_F(RedisShortcuts, AWrongGuessIsAConflictEvenWithNothingToWrite) {
  claim_many();
  const RecordId id{RecordKind::job, RecordKey{"job", "group"}};
  for (const bool commits : {false, true}) {
    // The store guesses only just after it has heard from the server, so this tries until it has.
    StoredRecord found;
    std::unique_ptr<Transaction> transaction;
    int tries = 0;
    do {
      transaction.reset();
      transaction = store.begin_guessing(Guess::absence);
      transaction->store_time();
      transaction->get({&id, 1}, {&(found = {}), 1});
    } while (found.record && ++tries < 1000);
    ASSERT_FALSE(found.record);
    Batch batch = adding({owed("new")});
    EXPECT_THROW(commits ? transaction->commit(batch) : transaction->confirm(), Conflict);
  }
  EXPECT_EQ(firings_in(store), many);
}

TEST_F(RedisShortcuts, OfManyTypesOnlyThoseWithWorkDueAreSearched) {
  std::vector<RecordKey> types;
  Records records{owed("due", noon, 5, "7"), owed("foreign", noon, 5, "foreign")};
  for (int i = 0; i < 500; ++i) {
    types.emplace_back(std::to_string(i));
    records.push_back(owed(std::to_string(i), noon + std::chrono::seconds{500 - i}, 5, std::to_string(i)));
  }
  add(store, records);
  const auto expect_one_found = [&] {
    const DueWork work = store.begin(Access::read)->due({types, {}, noon, 10});
    ASSERT_EQ(work.records.size(), 1U);
    EXPECT_EQ(work.records[0].record->key().name(), "due");
    EXPECT_EQ(work.next, noon + std::chrono::seconds{1});
  };
  calls_of("zrangebyscore");
  expect_one_found();
  EXPECT_LT(calls_of("zrangebyscore"), 10);

  // A score of 0 says nothing of the lane's times.
  for (const char* type : {"7", "499"})
    server.command({"ZADD", key_in(url, "lanes"), "0", std::string{"\t\t\t"} + type});
  expect_one_found();
}

}  // namespace
}  // namespace tickwork::redis_test
