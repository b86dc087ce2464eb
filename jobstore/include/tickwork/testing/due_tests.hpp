#pragma once

/// Transaction::due and Transaction::backlog.

#include <climits>
#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

template <class Waiting>
Ref<Waiting> parked_behind(const RecordKey& gate, Ref<Waiting> record) {
  record->gate = gate;
  record->parked = true;
  return record;
}

TEST_P(StoreConformance, WorkIsDueFromItsVeryMicrosecond) {
  for (const TimePoint time : {earliest_time + 1us, TimePoint{-1us}, TimePoint{}, noon + 1us, latest_time}) {
    SCOPED_TRACE(format_time(time));
    const Records records{make_trigger(RecordKey{"trigger"}, time, 2), make_firing(RecordKey{"firing"}, time, 1)};
    put(records);
    expect_stored(records);
    EXPECT_EQ(due(time - 1us), Names{});
    EXPECT_EQ(due(time), (Names{"trigger", "firing"}));
    EXPECT_TRUE(read()->due({{&mail_type, 1}, {}, time - 1us, 10}).next == time);
  }
}

TEST_P(StoreConformance, DueWorkComesByPriorityAndThenByTimeAcrossTypesAndKinds) {
  const RecordKey report{"report"};
  put({make_trigger(RecordKey{"e"}, noon - 9h, 1), make_firing(RecordKey{"d"}, noon - 1s, 5, report),
       make_trigger(RecordKey{"c"}, noon - 2s, 5), make_trigger(RecordKey{"b"}, noon - 3s, 5, report),
       make_firing(RecordKey{"a"}, noon, 10), make_trigger(RecordKey{"later"}, noon + 1us, 99),
       make_trigger(RecordKey{"other type"}, noon, 99, RecordKey{"mail 2"})});
  Names expected{"a", "b", "c", "d", "e"};
  EXPECT_EQ(due(noon, SIZE_MAX, {mail_type, report}), expected);
  for (; !expected.empty(); expected.pop_back()) EXPECT_EQ(due(noon, expected.size(), {report, mail_type}), expected);
  EXPECT_EQ(due(noon, 0), Names{});
  EXPECT_EQ(due(noon, 100, {report}), (Names{"b", "d"}));
  EXPECT_EQ(due(noon, 100, {}), Names{});
}

TEST_P(StoreConformance, ExtremePrioritiesAndTimesKeepTheirOrder) {
  Records records;
  Names expected;
  for (const int priority : {INT_MAX, INT_MAX - 1, 1, 0, -1, INT_MIN + 1, INT_MIN}) {
    for (const TimePoint time :
         {earliest_time, earliest_time + 1us, TimePoint{-1us}, TimePoint{}, latest_time - 1us, latest_time}) {
      const RecordKey key = numbered_key(999 - static_cast<int>(records.size()));
      records.insert(records.begin(), make_trigger(key, time, priority));
      expected.push_back(label_of(key));
    }
  }
  put(records);
  expect_stored(records);
  EXPECT_EQ(due(latest_time), expected);
  EXPECT_EQ(due(earliest_time).size(), 7U);
}

TEST_P(StoreConformance, DueWorkIsFoundBelowManyPrioritiesThatAreNotDue) {
  Records records{make_trigger(RecordKey{"due"}, noon, -1)};
  for (int i = 0; i < 300; ++i) records.push_back(make_trigger(numbered_key(i), noon + 1h, i));
  put(records);
  EXPECT_EQ(due(noon, 1), Names{"due"});
}

TEST_P(StoreConformance, WorkDueAtOneInstantIsAllFoundAndOnlyOnce) {
  Records records;
  for (int i = 0; i < 600; ++i) {
    records.push_back(make_trigger(numbered_key(i)));
    records.push_back(make_firing(numbered_key(i)));
  }
  put(records);
  std::size_t taken = 0;
  for (int round = 0; round < 3; ++round) {
    const auto transaction = write();
    Batch batch;
    for (const StoredRecord& stored : transaction->due({{&mail_type, 1}, {}, noon, 500}).records) {
      batch.changes.push_back({id_of(*stored.record), stored, {}});
    }
    EXPECT_EQ(batch.changes.size(), std::min<std::size_t>(500, records.size() - taken));
    taken += batch.changes.size();
    transaction->commit(batch);
  }
  const auto transaction = read();
  EXPECT_EQ(transaction->count(RecordKind::trigger) + transaction->count(RecordKind::firing), 0U);
}

TEST_P(StoreConformance, WhatHasNoPlaceIsNeverDue) {
  const auto paused = make_trigger(RecordKey{"paused"});
  paused->paused = true;
  const auto finished = make_trigger(RecordKey{"finished"});
  finished->next.reset();
  const auto waiting = make_trigger(RecordKey{"waiting"});
  waiting->waits_for_run = true;
  const auto claimed = make_firing(RecordKey{"claimed"});
  claimed->node = RecordKey{"node"};
  const Records placed{make_trigger(paused->key()), make_trigger(finished->key()), make_trigger(waiting->key()),
                       make_firing(claimed->key())};
  for (int round = 0; round < 2; ++round) {
    put({paused, finished, waiting, claimed});
    EXPECT_EQ(due(latest_time), Names{});
    EXPECT_TRUE(read()->backlog(latest_time, 100).empty());
    put(placed);
    EXPECT_EQ(read()->due({{&mail_type, 1}, {}, noon, 10}).records.size(), placed.size());
  }
}

TEST_P(StoreConformance, WorkMovesWithItsTimePriorityAndType) {
  const RecordKey key{"moving"};
  put({make_trigger(key, noon - 1s), make_trigger(RecordKey{"fixed"})});
  EXPECT_EQ(due(noon), (Names{"moving", "fixed"}));
  put({make_trigger(key, noon - 1s, default_priority - 1)});
  EXPECT_EQ(due(noon), (Names{"fixed", "moving"}));
  put({make_trigger(key, noon + 1s)});
  EXPECT_EQ(due(noon), Names{"fixed"});
  put({make_trigger(key, noon, default_priority, RecordKey{"report"})});
  EXPECT_EQ(due(latest_time), Names{"fixed"});
  EXPECT_EQ(due(noon, 100, {RecordKey{"report"}}), Names{"moving"});
  erase({RecordKind::trigger, key});
  EXPECT_EQ(due(latest_time, 100, {RecordKey{"report"}}), Names{});
}

TEST_P(StoreConformance, EachGateHasItsOwnQueue) {
  const RecordKey gate{"gate", "a"};
  const RecordKey other{"gate", "b"};
  put({make_trigger(RecordKey{"free"}), parked_behind(gate, make_trigger(RecordKey{"second"}, noon - 1s)),
       parked_behind(gate, make_firing(RecordKey{"first"}, noon, 9)),
       parked_behind(gate, make_firing(RecordKey{"later"}, noon + 1s)),
       parked_behind(other, make_trigger(RecordKey{"elsewhere"}))});
  EXPECT_EQ(due(noon), Names{"free"});
  EXPECT_EQ(due(noon, 100, {mail_type}, gate), (Names{"first", "second"}));
  EXPECT_EQ(due(noon, 100, {mail_type}, other), Names{"elsewhere"});
  EXPECT_EQ(due(noon, 100, {RecordKey{"report"}}, gate), Names{});

  const auto let_through = make_firing(RecordKey{"first"}, noon, 9);
  let_through->gate = gate;
  put({let_through});
  EXPECT_EQ(due(noon), (Names{"first", "free"}));
  EXPECT_EQ(due(noon, 100, {mail_type}, gate), Names{"second"});
}

TEST_P(StoreConformance, NextIsAfterNowAndNoLaterThanTheNextWork) {
  const std::vector types{mail_type, RecordKey{"report"}};
  const auto expect_next_by = [&](TimePoint latest) {
    for (const Access access : {Access::read, Access::write}) {
      const auto next = store().begin(access)->due({types, {}, noon, 10}).next;
      ASSERT_TRUE(next);
      EXPECT_TRUE(*next > noon && *next <= latest) << format_time(*next);
    }
  };
  put({make_trigger(RecordKey{"a"}, noon + 9h, 9)});
  expect_next_by(noon + 9h);
  put({make_trigger(RecordKey{"b"}, noon + 3h, 1)});
  expect_next_by(noon + 3h);
  put({make_firing(RecordKey{"c"}, noon + 2h, 5, types[1])});
  expect_next_by(noon + 2h);
  put({make_trigger(RecordKey{"due"}, noon, 1), make_trigger(RecordKey{"d"}, noon + 1h, 1)});
  expect_next_by(noon + 1h);
}

TEST_P(StoreConformance, TheBacklogCountsWhatIsDueAndBehindNoGate) {
  put({make_trigger(RecordKey{"a"}, noon, 9), make_firing(RecordKey{"b"}, noon - 1h, 1),
       make_trigger(RecordKey{"c"}, noon - 1s), make_trigger(RecordKey{"later"}, noon + 1us),
       parked_behind(RecordKey{"gate"}, make_trigger(RecordKey{"parked"}, noon - 9h)),
       make_trigger(RecordKey{"d"}, noon - 2s, 5, RecordKey{"Report"}),
       make_trigger(RecordKey{"e"}, noon - 3s, 5, RecordKey{"éclair"}),
       make_trigger(RecordKey{"f"}, noon + 1h, 5, RecordKey{"idle"})});
  const std::vector<Backlog> expected{{"Report", 1, noon - 2s}, {"mail", 3, noon - 1h}, {"éclair", 1, noon - 3s}};
  EXPECT_EQ(read()->backlog(noon, 100), expected);
  EXPECT_EQ(read()->backlog(noon, UINT64_MAX), expected);

  const auto capped = read()->backlog(noon, 2);
  ASSERT_EQ(capped.size(), 3U);
  EXPECT_TRUE(capped[1].count == 2 || capped[1].count == 3) << capped[1].count;
  EXPECT_TRUE(capped[1].oldest == noon - 1h) << "the oldest is exact even where counting stops";
}

}  // namespace tickwork::conformance
