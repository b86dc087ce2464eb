#pragma once

/// Transactions on several threads. A store may make them take turns, or let them overlap and refuse the loser.

#include <future>
#include <set>
#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

/// Reads, and gives the batch to commit.
using Plan = std::function<Batch(Transaction&)>;

/// False where the store refused it, with nothing changed.
inline bool attempt(JobStore& store, const Plan& plan) {
  try {
    const auto transaction = store.begin(Access::write);
    Batch batch = plan(*transaction);
    transaction->commit(batch);
    return true;
  } catch (const StoreUnavailable&) {
    return false;
  }
}

inline void insist(JobStore& store, const Plan& plan) {
  for (int tries = 0; tries < 10'000; ++tries) {
    if (attempt(store, plan)) return;
  }
  throw StoreError{"the store refused one change 10,000 times"};
}

/// Runs `rival` on another thread between the reads and the commit of `plan`, as far as the store allows. The wait
/// only makes that overlap likely: every order must give a right result.
inline bool attempt_around(JobStore& store, const Plan& plan, const std::function<void()>& rival) {
  std::future<void> other;
  const bool won = attempt(store, [&](Transaction& transaction) {
    Batch batch = plan(transaction);
    other = std::async(std::launch::async, rival);
    other.wait_for(200ms);
    return batch;
  });
  if (!other.valid()) throw StoreError{"the store refused a transaction that had no rival"};
  other.get();
  return won;
}

inline void on_four_threads(const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> threads;
  for (std::size_t i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (auto& thread : threads) thread.get();
}

inline const RecordId counter_id{RecordKind::gate, RecordKey{"counter"}};

inline std::uint32_t number_in(const StoredRecord& stored) {
  return stored.record ? static_cast<const GateRecord&>(*stored.record).capacity : 0;
}

/// Adds one to the counter, and a run to the history.
inline Batch increment(Transaction& transaction) {
  const StoredRecord before = get_one(transaction, counter_id);
  Batch batch;
  batch.changes.push_back({counter_id, before, make_gate(counter_id.key, number_in(before) + 1)});
  batch.runs.push_back(make_run(std::to_string(number_in(before))));
  return batch;
}

inline Batch erasure(Transaction& transaction) {
  Batch batch;
  batch.changes.push_back({counter_id, get_one(transaction, counter_id), {}});
  return batch;
}

TEST_P(StoreConformance, OverlappingCreationsOrUpdatesNeverBothWin) {
  std::uint32_t wins = 0;
  for (const char* round : {"create", "update"}) {
    SCOPED_TRACE(round);
    const bool won = attempt_around(store(), increment, [&] { insist(store(), increment); });
    wins += won ? 2 : 1;
    EXPECT_EQ(number_in(get(counter_id)), wins);
    EXPECT_EQ(fire_ids({}).size(), wins);
  }
}

TEST_P(StoreConformance, TheLoserOfARaceChangesNothing) {
  put({make_gate(counter_id.key)});
  const Plan with_more = [](Transaction& transaction) {
    Batch batch = writing(transaction, {make_gate(RecordKey{"a"}), make_trigger(RecordKey{"z"})});
    batch.changes.insert(batch.changes.begin() + 1, increment(transaction).changes.at(0));
    batch.runs.push_back(make_run("more"));
    return batch;
  };
  const std::size_t won = attempt_around(store(), with_more, [&] { insist(store(), increment); }) ? 1 : 0;
  EXPECT_EQ(number_in(get(counter_id)), 2 + won);
  EXPECT_EQ(read()->count(RecordKind::gate), 1 + won);
  EXPECT_EQ(read()->count(RecordKind::trigger), won);
  EXPECT_EQ(due(noon).size(), won);
  EXPECT_EQ(fire_ids({.fire_id = "more"}).size(), won);
}

TEST_P(StoreConformance, AnUpdateDoesNotBringBackAnErasedRecord) {
  put({make_gate(counter_id.key)});
  attempt_around(store(), increment, [&] { insist(store(), erasure); });
  EXPECT_FALSE(get(counter_id).record);
}

TEST_P(StoreConformance, ARecordThatWasErasedAndMadeAgainIsNotAsItWasRead) {
  put({make_gate(counter_id.key)});
  attempt_around(store(), increment, [&] {
    insist(store(), erasure);
    put({make_gate(counter_id.key, 100)});
  });
  EXPECT_EQ(number_in(get(counter_id)), 100U);
}

/// Each side flips its own record between present and absent, but only while the other's is as it began.
TEST_P(StoreConformance, ACommitDependsOnWhatItOnlyChecks) {
  for (const int round : {0, 1, 2, 3}) {
    SCOPED_TRACE(round);
    const bool present = round % 2 == 1;
    const auto make = [&](int number) -> Ref<const Record> {
      const RecordKey key = numbered_key(2 * round + number);
      if (round < 2 || number == 0) return make_gate(key);
      return make_ref<PauseRecord>(key);
    };
    const Records pair{make(0), make(1)};
    if (present) put(pair);
    const auto flip = [&](std::size_t own) -> Plan {
      return [&, own](Transaction& transaction) {
        Batch batch = writing(transaction, pair);
        Change& checked = batch.changes[1 - own];
        if (static_cast<bool>(checked.before.record) != present) return Batch{};
        checked.after = checked.before.record;
        if (present) batch.changes[own].after = {};
        return batch;
      };
    };
    attempt_around(store(), flip(0), [&] { insist(store(), flip(1)); });
    EXPECT_NE(static_cast<bool>(get(id_of(*pair[0])).record), static_cast<bool>(get(id_of(*pair[1])).record));
  }
}

TEST_P(StoreConformance, RacingThreadsLoseNoUpdate) {
  on_four_threads([&](std::size_t /*thread*/) {
    for (int i = 0; i < 25; ++i) insist(store(), increment);
  });
  EXPECT_EQ(number_in(get(counter_id)), 100U);
  const Names runs = fire_ids({.limit = 1000});
  EXPECT_EQ(runs.size(), 100U);
  EXPECT_EQ(std::set(runs.begin(), runs.end()).size(), 100U);
}

TEST_P(StoreConformance, RacingThreadsClaimEachDueRecordOnce) {
  Records records;
  for (int i = 0; i < 120; ++i) records.push_back(make_trigger(numbered_key(i)));
  put(records);
  on_four_threads([&](std::size_t /*thread*/) {
    for (bool found = true; found;) {
      insist(store(), [&](Transaction& transaction) {
        Batch batch;
        for (const StoredRecord& stored : transaction.due({{&mail_type, 1}, {}, noon, 7}).records) {
          batch.changes.push_back({id_of(*stored.record), stored, {}});
          batch.runs.push_back(make_run(stored.record->key().name()));
        }
        found = !batch.changes.empty();
        return batch;
      });
    }
  });
  const Names runs = fire_ids({.limit = 1000});
  EXPECT_EQ(runs.size(), records.size());
  EXPECT_EQ(std::set(runs.begin(), runs.end()).size(), records.size());
}

TEST_P(StoreConformance, AReaderNeverSeesHalfABatch) {
  const std::vector<RecordId> ids{{RecordKind::gate, RecordKey{"a"}}, {RecordKind::gate, RecordKey{"b"}}};
  auto writer = std::async(std::launch::async, [&] {
    for (std::uint32_t i = 1; i <= 50; ++i) put({make_gate(ids[0].key, i), make_gate(ids[1].key, i)});
  });
  do {
    std::vector<StoredRecord> found(2);
    read()->get(ids, found);
    ASSERT_EQ(number_in(found[0]), number_in(found[1]));
  } while (writer.wait_for(100us) != std::future_status::ready);
  writer.get();
}

TEST_P(StoreConformance, RacingThreadsNeverShareAnId) {
  constexpr std::size_t count = 100;
  std::array<std::vector<std::uint64_t>, 4> firsts;
  on_four_threads([&](std::size_t thread) {
    for (int i = 0; i < 20; ++i) {
      std::uint64_t first = 0;
      insist(store(), [&](Transaction& transaction) {
        first = transaction.take_ids(count);
        return Batch{};
      });
      firsts.at(thread).push_back(first);
    }
  });
  std::vector<std::uint64_t> all;
  for (const auto& of_thread : firsts) {
    EXPECT_TRUE(std::ranges::is_sorted(of_thread));
    all.insert(all.end(), of_thread.begin(), of_thread.end());
  }
  std::ranges::sort(all);
  for (std::size_t i = 1; i < all.size(); ++i) EXPECT_GE(all[i], all[i - 1] + count);
}

}  // namespace tickwork::conformance
