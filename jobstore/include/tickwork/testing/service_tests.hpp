#pragma once

/// Ids, loading, and what a store may offer: a clock, presence and hints.

#include <condition_variable>
#include <mutex>
#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

/// For JobStore::load: one batch for each part, each with one run.
inline std::function<bool(Batch&)> batches_of(std::vector<Records> parts, std::uint64_t id_floor = 0) {
  return [parts = std::move(parts), id_floor, next = std::size_t{0}](Batch& batch) mutable {
    if (next == parts.size()) return false;
    for (const auto& record : parts[next]) batch.changes.push_back({id_of(*record), {}, record});
    batch.runs.push_back(make_run(std::to_string(next)));
    if (next++ == 0) batch.id_floor = id_floor;
    return true;
  };
}

TEST_P(StoreConformance, IdsRiseAndStartFromTheTime) {
  // Far more than can have passed since the store was made.
  std::uint64_t lowest = first_id() / 100 * 99;
  for (const std::size_t count : {std::size_t{1}, Transaction::max_ids, std::size_t{7}, std::size_t{1}}) {
    const std::uint64_t first = take_ids(count);
    EXPECT_GE(first, lowest);
    lowest = first + count;
  }
}

TEST_P(StoreConformance, OneTransactionMayTakeIdsTwice) {
  std::uint64_t second = 0;
  {
    const auto transaction = write();
    const std::uint64_t first = transaction->take_ids(Transaction::max_ids);
    second = transaction->take_ids(5);
    EXPECT_GE(second, first + Transaction::max_ids);
    Batch batch;
    transaction->commit(batch);
  }
  EXPECT_GE(take_ids(1), second + 5);
}

TEST_P(StoreConformance, AFloorRaisesIdsAndNeverLowersThem) {
  const auto set_floor = [&](std::uint64_t floor) {
    Batch batch;
    batch.id_floor = floor;
    write()->commit(batch);
  };
  const std::uint64_t floor = 2 * first_id() + 1;
  set_floor(floor);
  const std::uint64_t first = take_ids(1);
  EXPECT_GT(first, floor);
  set_floor(5);
  EXPECT_GT(take_ids(1), first);
}

TEST_P(StoreConformance, LoadAddsEveryBatchToWhatIsThere) {
  const Records old{make_job(RecordKey{"old"})};
  put(old);
  const Records full = full_records(RecordKey{"full"});
  const std::uint64_t floor = 2 * first_id();
  store().load(batches_of({full, {}, {make_trigger(RecordKey{"due"})}}, floor));
  expect_stored(old);
  expect_stored(full);
  EXPECT_EQ(read()->count(RecordKind::job), 2U);
  EXPECT_EQ(due(noon), Names{"due"});
  EXPECT_EQ(fire_ids({}), (Names{"2", "1", "0"}));
  EXPECT_GT(take_ids(1), floor);
  EXPECT_NO_THROW(store().load(batches_of({})));
}

TEST_P(StoreConformance, LoadRefusesATakenKeyAndAddsNothing) {
  const Records old{make_gate(RecordKey{"old"}, 7)};
  put(old);
  const auto fresh = make_gate(RecordKey{"new"});
  EXPECT_THROW(store().load(batches_of({{fresh}, {make_gate(RecordKey{"old"})}})), AlreadyExists);
  EXPECT_THROW(store().load(batches_of({{fresh}, {fresh}})), AlreadyExists);
  EXPECT_EQ(scan({.kind = RecordKind::gate}), Names{"old"});
  expect_stored(old);
  EXPECT_EQ(fire_ids({}), Names{});
}

TEST_P(StoreConformance, LoadAddsNothingWhenItsSourceThrows) {
  auto first = batches_of({full_records(RecordKey{"full"})});
  const auto failing = [&](Batch& batch) { return first(batch) ? true : throw InvalidArgument{"a bad line"}; };
  EXPECT_THROW(store().load(failing), InvalidArgument);
  for (const RecordKind kind : record_kinds) EXPECT_EQ(read()->count(kind), 0U);
  EXPECT_EQ(fire_ids({}), Names{});
}

TEST_P(StoreConformance, TheStoresClockMovesOnIfItHasOne) {
  const auto first = read()->store_time();
  if (!first) {
    EXPECT_FALSE(write()->store_time());
    return;
  }
  bool moved = false;
  for (int tries = 0; tries < 100'000 && !moved; ++tries) moved = write()->store_time().value() > *first;
  EXPECT_TRUE(moved);
}

TEST_P(StoreConformance, ANodeIsPresentWhileAnnouncedIfTheStoreCanTell) {
  const RecordKey node{"host/1:'%"};
  const RecordKey other{"other"};
  auto presence = store().announce(node);
  if (!presence) {
    EXPECT_EQ(store().is_present(node), std::nullopt);
    return;
  }
  EXPECT_EQ(store().is_present(node), true);
  EXPECT_EQ(store().is_present(other), false);
  const auto other_presence = store().announce(other);
  presence.reset();
  EXPECT_EQ(store().is_present(node), false);
  EXPECT_EQ(store().is_present(other), true);
  presence = store().announce(node);
  EXPECT_EQ(store().is_present(node), true);
}

TEST_P(StoreConformance, HintsReachWatchersUntilTheyLeaveIfTheStoreHasThem) {
  std::mutex mutex;
  std::condition_variable arrived;
  std::array<std::vector<Hint>, 2> heard;
  const auto watch = [&](std::size_t watcher) {
    return store().watch([&, watcher](const Hint& hint) {
      const std::lock_guard lock{mutex};
      if (hint.origin != 0) heard.at(watcher).push_back(hint);
      arrived.notify_all();
    });
  };
  // A hint may be lost, so it is sent until it is heard.
  const auto reaches = [&](std::size_t watcher, Hint hint) {
    const auto is_it = [&](const Hint& other) { return other.origin == hint.origin && other.due == hint.due; };
    for (int tries = 0; tries < 300; ++tries) {
      Batch batch;
      batch.runs.push_back(make_run("news"));
      batch.hint = hint;
      write()->commit(batch);
      std::unique_lock lock{mutex};
      if (arrived.wait_for(lock, 100ms, [&] { return std::ranges::any_of(heard.at(watcher), is_it); })) return true;
    }
    return false;
  };

  auto leaving = watch(0);
  if (!leaving) return;
  const auto staying = watch(1);
  EXPECT_TRUE(reaches(0, {UINT64_MAX, latest_time}));
  EXPECT_TRUE(reaches(1, {1, earliest_time}));
  leaving.reset();
  EXPECT_TRUE(reaches(1, {2, noon + 1us}));
  const std::lock_guard lock{mutex};
  EXPECT_EQ(std::ranges::count(heard[0], 2U, &Hint::origin), 0);
}

}  // namespace tickwork::conformance
