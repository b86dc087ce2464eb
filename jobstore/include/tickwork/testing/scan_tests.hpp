#pragma once

/// Transaction::scan.

#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

TEST_P(StoreConformance, ScansOrderByGroupAndThenByName) {
  put({make_job(RecordKey{"a", "b"}), make_job(RecordKey{"z", "a"}), make_job(RecordKey{"Z", "a"}),
       make_job(RecordKey{"a", "a b"}), make_job(RecordKey{"z"}), make_gate(RecordKey{"other kind"})});
  EXPECT_EQ(scan({}), (Names{"z", "a/Z", "a/z", "a b/a", "b/a"}));
  EXPECT_EQ(scan({.limit = 2}), (Names{"z", "a/Z"}));
  EXPECT_EQ(scan({.limit = 0}), Names{});
  EXPECT_EQ(scan({.limit = SIZE_MAX}).size(), 5U);
  EXPECT_EQ(scan({.after = RecordKey{"m", "a"}}), (Names{"a/z", "a b/a", "b/a"})) << "`after` need not exist";
}

TEST_P(StoreConformance, ScansSelectOneGroup) {
  put({make_job(RecordKey{"1"}), make_job(RecordKey{"1", "a"}), make_job(RecordKey{"2", "a"}),
       make_job(RecordKey{"1", "ab"}), make_job(RecordKey{"1", "A"})});
  EXPECT_EQ(scan({.group = "a"}), (Names{"a/1", "a/2"}));
  EXPECT_EQ(scan({.group = ""}), Names{"1"});
  EXPECT_EQ(scan({.group = "%"}), Names{});
  EXPECT_EQ(scan({.group = "a", .after = RecordKey{"1", "a"}}), Names{"a/2"});
  EXPECT_EQ(scan({.group = "a", .after = RecordKey{"9", "A"}}), (Names{"a/1", "a/2"}));
  EXPECT_EQ(scan({.group = "a", .after = RecordKey{"0", "ab"}}), Names{});
}

TEST_P(StoreConformance, ScansMatchNamesAsPlainText) {
  Records records{make_job(RecordKey{"x", "mail"}), make_job(RecordKey{"mail", "g"})};
  for (const char* name : {"Mail", "e-mails", "50%", "a_b", "a\\b", "a.b", "a*b", "[ab]", "it's", "café"}) {
    records.push_back(make_job(RecordKey{name}));
  }
  put(records);
  EXPECT_EQ(scan({.name_contains = "mail"}), (Names{"e-mails", "g/mail"}));
  EXPECT_EQ(scan({.group = "g", .name_contains = "mail"}), Names{"g/mail"});
  const std::vector<std::pair<std::string, std::string>> cases{{"%", "50%"},  {"_", "a_b"}, {"\\", "a\\b"},
                                                               {".", "a.b"},  {"*", "a*b"}, {"[", "[ab]"},
                                                               {"'", "it's"}, {"é", "café"}};
  for (const auto& [text, name] : cases) EXPECT_EQ(scan({.name_contains = text}), Names{name});
}

TEST_P(StoreConformance, TheLimitOfAScanCountsOnlyMatches) {
  Records records;
  for (int i = 0; i < 2500; ++i) records.push_back(make_gate(numbered_key(i)));
  records.push_back(make_gate(RecordKey{"needle 1"}));
  records.push_back(make_gate(RecordKey{"needle 2"}));
  put(records);
  EXPECT_EQ(scan({.kind = RecordKind::gate, .name_contains = "needle", .limit = 1}), Names{"needle 1"});
  EXPECT_EQ(scan({.kind = RecordKind::gate}).size(), Scan{}.limit);
}

TEST_P(StoreConformance, PagesOfEveryScanMeetWithoutGapOrOverlap) {
  const RecordKey job{"job", "default"};
  Records records;
  Names all;
  for (int i = 0; i < 25; ++i) {
    const RecordKey key{numbered_key(i % 10).name(), "group " + std::to_string(i / 10)};
    auto trigger = make_trigger(key, noon, default_priority, mail_type, "holidays");
    trigger->job = job;
    records.insert(records.begin(), trigger);
    all.push_back(label_of(key));
  }
  put(records);
  for (Scan query : {Scan{}, Scan{.by = Scan::By::owner, .value = job},
                     Scan{.by = Scan::By::calendar, .value = RecordKey{"holidays"}}}) {
    query.kind = RecordKind::trigger;
    query.limit = 7;
    Names seen;
    for (int page = 0; page < 5; ++page) {
      const auto found = read()->scan(query);
      for (const StoredRecord& stored : found) seen.push_back(label_of(query.after = stored.record->key()));
      EXPECT_EQ(seen.size(), std::min<std::size_t>(query.limit * static_cast<std::size_t>(page + 1), all.size()));
    }
    EXPECT_EQ(seen, all);
  }
}

TEST_P(StoreConformance, ScansByOwnerKeepToOneKindAndFollowChanges) {
  const RecordKey owner{"owner"};
  const auto owned = [&](RecordKind kind, const RecordKey& by) {
    return scan({.kind = kind, .by = Scan::By::owner, .value = by});
  };
  const auto claimed_by = [](const RecordKey& node) {
    auto firing = make_firing(RecordKey{"firing"});
    firing->node = node;
    return firing;
  };
  auto trigger = make_trigger(RecordKey{"trigger"});
  trigger->job = owner;
  put({make_job(RecordKey{"declared"}, owner), make_job(RecordKey{"added"}), trigger, make_trigger(owner),
       claimed_by(owner)});
  EXPECT_EQ(owned(RecordKind::job, owner), Names{"declared"});
  EXPECT_EQ(owned(RecordKind::trigger, owner), Names{"trigger"});
  EXPECT_EQ(owned(RecordKind::firing, owner), Names{"firing"});

  put({claimed_by(RecordKey{"other"})});
  EXPECT_EQ(owned(RecordKind::firing, owner), Names{});
  EXPECT_EQ(owned(RecordKind::firing, RecordKey{"other"}), Names{"firing"});
  put({claimed_by({})});
  EXPECT_EQ(owned(RecordKind::firing, RecordKey{"other"}), Names{});
  erase(id_of(*trigger));
  EXPECT_EQ(owned(RecordKind::trigger, owner), Names{});
}

TEST_P(StoreConformance, ScansByCalendarFollowChanges) {
  const RecordKey key{"trigger"};
  const auto users = [&](const char* calendar) {
    return scan({.kind = RecordKind::trigger, .by = Scan::By::calendar, .value = RecordKey{calendar}});
  };
  put({make_trigger(key, noon, default_priority, mail_type, "old"), make_trigger(RecordKey{"plain"})});
  EXPECT_EQ(users("old"), Names{"trigger"});
  put({make_trigger(key, noon, default_priority, mail_type, "new")});
  EXPECT_EQ(users("old"), Names{});
  EXPECT_EQ(users("new"), Names{"trigger"});
  erase({RecordKind::trigger, key});
  EXPECT_EQ(users("new"), Names{});
}

}  // namespace tickwork::conformance
