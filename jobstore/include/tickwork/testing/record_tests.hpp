#pragma once

/// Getting, writing and erasing records.

#include <tickwork/limits.hpp>
#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

/// Different keys that careless quoting, matching, joining or collating would mix up.
inline std::vector<RecordKey> awkward_keys() {
  const std::string longest(limits::name_bytes - 1, 'x');
  std::vector<RecordKey> keys{RecordKey{longest + "a", longest + "a"}, RecordKey{longest + "b", longest + "a"},
                              RecordKey{longest + "a", longest + "b"}};
  for (const char* text :
       {"a", "A",         "a ",   " a", "it's", "\"q\"", "%",  "_",   "\\",   "a\\b",
        "*", "[a]",       "{a}",  "$1", "?",    "1",     "01", "1.0", "null", "'; DROP TABLE records; --",
        "é", "e\xcc\x81", "日本", "～", "🙂"}) {
    keys.emplace_back(text);
    keys.emplace_back("name", text);
  }
  for (const std::string_view joined : {"a.b.c", "a:b:c", "a/b/c", "a|b|c", "a,b,c"}) {
    keys.emplace_back(joined.substr(2), "a");
    keys.emplace_back("c", joined.substr(0, 3));
    keys.emplace_back(joined);
  }
  keys.emplace_back("bc", "a");
  keys.emplace_back("c", "ab");
  return keys;
}

TEST_P(StoreConformance, ANewStoreIsEmpty) {
  EXPECT_NE(store().name(), "");
  const auto transaction = read();
  for (const RecordKind kind : record_kinds) {
    EXPECT_EQ(transaction->count(kind), 0U);
    EXPECT_TRUE(transaction->scan({.kind = kind}).empty());
    const StoredRecord found = get_one(*transaction, {kind, RecordKey{"absent"}});
    EXPECT_FALSE(found.record);
    EXPECT_EQ(found.version, 0U);
  }
  EXPECT_TRUE(transaction->due({{&mail_type, 1}, {}, latest_time, 10}).records.empty());
  EXPECT_TRUE(transaction->backlog(latest_time, 10).empty());
  EXPECT_TRUE(transaction->history({}).empty());
}

TEST_P(StoreConformance, EveryFieldOfEveryKindComesBack) {
  const RecordKey key{"one", "group"};
  for (const Records& records : {full_records(key), plain_records(key), full_records(key)}) {
    put(records);
    expect_stored(records);
    for (const auto& record : records) {
      const auto found = read()->scan({.kind = record->kind()});
      ASSERT_EQ(found.size(), 1U);
      EXPECT_EQ(differences(*found[0].record, *record), "");
    }
  }
}

TEST_P(StoreConformance, EachKindHasItsOwnKeys) {
  Records records = plain_records(RecordKey{"one"});
  put(records);
  while (!records.empty()) {
    const RecordId id = id_of(*records.back());
    EXPECT_EQ(read()->count(id.kind), 1U);
    erase(id);
    records.pop_back();
    EXPECT_FALSE(get(id).record);
    EXPECT_EQ(get(id).version, 0U);
    EXPECT_EQ(read()->count(id.kind), 0U);
    expect_stored(records);
  }
}

TEST_P(StoreConformance, GetAnswersInTheOrderAsked) {
  const RecordKey a{"a"};
  const RecordKey b{"b"};
  put({make_gate(a), make_gate(b), make_job(b)});
  const std::vector<RecordId> ids{
      {RecordKind::gate, b}, {RecordKind::job, a}, {RecordKind::job, b}, {RecordKind::gate, a}};
  std::vector<StoredRecord> found(ids.size());
  read()->get(ids, found);
  EXPECT_FALSE(found[1].record);
  for (const std::size_t i : {0U, 2U, 3U}) {
    ASSERT_TRUE(found[i].record);
    EXPECT_TRUE(id_of(*found[i].record) == ids[i]);
  }
  EXPECT_NO_THROW(read()->get({}, {}));
}

TEST_P(StoreConformance, AwkwardKeysStayApartAndSortByteByByte) {
  std::vector<RecordKey> keys = awkward_keys();
  Records records;
  for (const RecordKey& key : keys) records.push_back(make_gate(key, static_cast<std::uint32_t>(records.size() + 1)));
  put(records);
  expect_stored(records);

  std::ranges::sort(keys);
  RecordKey after;
  for (const RecordKey& key : keys) {
    const auto page = read()->scan({.kind = RecordKind::gate, .after = after, .limit = 1});
    ASSERT_EQ(page.size(), 1U);
    after = page[0].record->key();
    ASSERT_TRUE(after == key) << label_of(after) << " came in place of " << label_of(key);
  }
  EXPECT_EQ(scan({.kind = RecordKind::gate, .after = after}), Names{});
}

TEST_P(StoreConformance, AwkwardKeysServeAsOwnersCalendarsTypesAndGates) {
  const std::vector<RecordKey> keys = awkward_keys();
  Records records;
  for (const RecordKey& key : keys) {
    const RecordKey type = key.group().empty() ? key : mail_type;
    auto trigger = make_trigger(numbered_key(static_cast<int>(records.size())), noon, default_priority, type,
                                std::string{type.name()});
    trigger->job = trigger->gate = key;
    trigger->parked = true;
    records.push_back(trigger);
  }
  put(records);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    SCOPED_TRACE(label_of(keys[i]));
    const Names only{label_of(records[i]->key())};
    EXPECT_EQ(scan({.kind = RecordKind::trigger, .by = Scan::By::owner, .value = keys[i]}), only);
    EXPECT_EQ(due(noon, 100, {records[i]->place()->type}, keys[i]), only);
    if (!keys[i].group().empty()) continue;
    EXPECT_EQ(scan({.kind = RecordKind::trigger, .by = Scan::By::calendar, .value = keys[i]}), only);
  }
}

TEST_P(StoreConformance, TheLargestDataComesBack) {
  auto job = make_job(RecordKey{"large"});
  job->data = {{"text", std::string(limits::data_bytes - 100, '"')}};
  put({job});
  expect_stored({job});
}

TEST_P(StoreConformance, OneBatchCreatesReplacesErasesAndChecks) {
  const Records old{make_gate(RecordKey{"replaced"}), make_gate(RecordKey{"erased"}), make_gate(RecordKey{"checked"})};
  put(old);
  const Version checked = get(id_of(*old[2])).version;
  const Records written{make_gate(RecordKey{"created"}, 2), make_gate(RecordKey{"replaced"}, 3)};
  {
    const auto transaction = write();
    Batch batch = writing(*transaction, written);
    batch.changes.push_back({id_of(*old[1]), get_one(*transaction, id_of(*old[1])), {}});
    for (const char* name : {"checked", "absent"}) {
      const RecordId id{RecordKind::gate, RecordKey{name}};
      const StoredRecord found = get_one(*transaction, id);
      batch.changes.push_back({id, found, found.record});
    }
    transaction->commit(batch);
  }
  EXPECT_EQ(scan({.kind = RecordKind::gate}), (Names{"checked", "created", "replaced"}));
  EXPECT_EQ(read()->count(RecordKind::gate), 3U);
  expect_stored(written);
  EXPECT_EQ(get(id_of(*old[2])).version, checked) << "a check writes nothing";
}

TEST_P(StoreConformance, WhatScanAndDueFoundCanBeChanged) {
  const Records old{make_job(RecordKey{"job"}), make_trigger(RecordKey{"trigger"})};
  put(old);
  const auto moved = make_trigger(RecordKey{"trigger"}, noon + 1h);
  {
    const auto transaction = write();
    Batch batch;
    batch.changes.push_back({id_of(*old[0]), transaction->scan({.kind = RecordKind::job}).at(0), {}});
    batch.changes.push_back({id_of(*old[1]), transaction->due({{&mail_type, 1}, {}, noon, 1}).records.at(0), moved});
    transaction->commit(batch);
  }
  EXPECT_EQ(read()->count(RecordKind::job), 0U);
  expect_stored({moved});
}

TEST_P(StoreConformance, ATransactionWithoutACommitChangesNothing) {
  const Records old{make_trigger(RecordKey{"trigger"})};
  put(old);
  {
    const auto transaction = write();
    EXPECT_EQ(transaction->due({{&mail_type, 1}, {}, noon, 1}).records.size(), 1U);
    transaction->take_ids(1);
  }
  expect_stored(old);
  EXPECT_EQ(due(noon), Names{"trigger"});
}

TEST_P(StoreConformance, ARecordOutlivesItsTransactionAndItsPlaceInTheStore) {
  const RecordKey key{"job"};
  put({full_job(key)});
  const StoredRecord held = get({RecordKind::job, key});
  put({make_job(key)});
  erase({RecordKind::job, key});
  EXPECT_EQ(differences(*held.record, *full_job(key)), "");
}

TEST_P(StoreConformance, ABatchMayHoldThousandsOfChanges) {
  constexpr int count = 10'000;
  Records records;
  for (int i = 0; i < count; ++i) records.push_back(make_gate(numbered_key(i)));
  put(records);
  EXPECT_EQ(read()->count(RecordKind::gate), std::uint64_t{count});
  {
    const auto transaction = write();
    Batch batch = writing(*transaction, records);
    for (Change& change : batch.changes) {
      ASSERT_TRUE(change.before.record);
      change.after = {};
    }
    transaction->commit(batch);
  }
  EXPECT_EQ(read()->count(RecordKind::gate), 0U);
}

}  // namespace tickwork::conformance
