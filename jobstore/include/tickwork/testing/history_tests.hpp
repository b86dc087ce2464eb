#pragma once

/// Batch::runs and Transaction::history.

#include <tickwork/testing/store_fixture.hpp>

namespace tickwork::conformance {

inline std::vector<RunRecord> numbered_runs(int first, int count) {
  std::vector<RunRecord> runs;
  for (int i = first; i < first + count; ++i) runs.push_back(make_run(std::to_string(i)));
  return runs;
}

TEST_P(StoreConformance, EveryFieldOfARunComesBack) {
  std::vector runs{full_run(), make_run("first", earliest_time), make_run("last", latest_time)};
  for (int outcome = 0; outcome < static_cast<int>(Outcome::lost); ++outcome) {
    runs.emplace_back(make_run("outcome")).outcome = static_cast<Outcome>(outcome);
  }
  append(runs);
  const auto found = read()->history({.oldest_first = true});
  ASSERT_EQ(found.size(), runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i].id = found[i].id;
    EXPECT_TRUE(found[i] == runs[i]) << "run " << i;
  }
}

TEST_P(StoreConformance, RunsKeepTheOrderOfTheirCommitsWhateverTheirTimes) {
  append({make_run("a", noon + 1h), make_run("b", noon - 1h)});
  append({make_run("c", noon)});
  EXPECT_EQ(fire_ids({}), (Names{"c", "b", "a"}));
  EXPECT_EQ(fire_ids({.oldest_first = true}), (Names{"a", "b", "c"}));
  EXPECT_EQ(fire_ids({.limit = 0}), Names{});
  EXPECT_EQ(fire_ids({.limit = SIZE_MAX}).size(), 3U);
  std::uint64_t last = 0;
  for (const RunRecord& run : read()->history({.oldest_first = true})) EXPECT_LT(std::exchange(last, run.id), run.id);
}

TEST_P(StoreConformance, EachFilterOfTheHistoryMustMatch) {
  std::vector runs{make_run("a", noon - 1us), make_run("b", noon), make_run("b", noon + 1us),
                   make_run("b%", noon + 2us)};
  runs[0].job = runs[2].job = RecordKey{"b.c", "a"};
  runs[1].job = RecordKey{"c", "a.b"};
  runs[0].outcome = runs[1].outcome = Outcome::failed;
  append(runs);
  const Key job{"b.c", "a"};
  EXPECT_EQ(fire_ids({.job = job}), (Names{"b", "a"}));
  EXPECT_EQ(fire_ids({.job = Key{"b.c", "other"}}), Names{});
  EXPECT_EQ(fire_ids({.fire_id = "b"}), (Names{"b", "b"}));
  EXPECT_EQ(fire_ids({.fire_id = "b%"}), Names{"b%"});
  EXPECT_EQ(fire_ids({.outcome = Outcome::failed}), (Names{"b", "a"}));
  EXPECT_EQ(fire_ids({.outcome = Outcome::succeeded}), (Names{"b%", "b"}));
  EXPECT_EQ(fire_ids({.since = noon + 1us}), (Names{"b%", "b"}));
  EXPECT_EQ(fire_ids({.until = noon}), Names{"a"});
  EXPECT_EQ(fire_ids({.since = noon, .until = noon + 1us}), Names{"b"});
  EXPECT_EQ(fire_ids({.since = earliest_time, .until = latest_time}).size(), 4U);
  EXPECT_EQ(fire_ids({.job = job, .outcome = Outcome::failed}), Names{"a"});
  EXPECT_EQ(fire_ids({.job = job, .fire_id = "b", .outcome = Outcome::failed}), Names{});
}

TEST_P(StoreConformance, TheHistoryIsPagedInBothDirections) {
  append(numbered_runs(0, 10));
  for (const bool oldest_first : {true, false}) {
    HistoryQuery query{.oldest_first = oldest_first, .limit = 4};
    std::string seen;
    for (int page = 0; page < 4; ++page) {
      for (const RunRecord& run : read()->history(query)) {
        seen += run.fire_id.name();
        query.after = run.id;
      }
      seen += '|';
    }
    EXPECT_EQ(seen, oldest_first ? "0123|4567|89||" : "9876|5432|10||");
  }
  EXPECT_EQ(fire_ids({.oldest_first = true, .after = 0, .limit = 1}), Names{"0"});
  EXPECT_EQ(fire_ids({.after = 0}), Names{});
  EXPECT_EQ(fire_ids({.after = UINT64_MAX, .limit = 1}), Names{"9"});
  EXPECT_EQ(fire_ids({.oldest_first = true, .after = UINT64_MAX}), Names{});
}

TEST_P(StoreConformance, TheLimitOfTheHistoryCountsOnlyMatches) {
  append(numbered_runs(0, 2500));
  EXPECT_EQ(fire_ids({.fire_id = "0", .limit = 1}), Names{"0"});
  EXPECT_EQ(fire_ids({.fire_id = "2499", .oldest_first = true, .limit = 1}), Names{"2499"});
}

TEST_P(StoreConformance, TheHistoryKeepsAboutItsLimitOfTheNewest) {
  constexpr std::size_t limit = 500;
  constexpr int total = 4000;
  for (int first = 0; first < total; first += 200) append(numbered_runs(first, 200), limit);
  const Names kept = fire_ids({.limit = total});
  EXPECT_GE(kept.size(), limit * 9 / 10);
  EXPECT_LE(kept.size(), limit * 3);
  for (std::size_t i = 0; i < kept.size(); ++i) ASSERT_EQ(kept[i], std::to_string(total - 1 - i));
  EXPECT_EQ(fire_ids({.fire_id = "0"}), Names{});
  EXPECT_EQ(fire_ids({.job = Key{"job", "default"}, .limit = total}), kept);
}

TEST_P(StoreConformance, ABatchWithoutRunsDropsNone) {
  append(numbered_runs(0, 50));
  append({}, 1);
  EXPECT_EQ(fire_ids({}).size(), 50U);
}

TEST_P(StoreConformance, TheIdsOfDroppedRunsAreNotUsedAgain) {
  append(numbered_runs(0, 3));
  const std::uint64_t dropped = read()->history({}).at(0).id;
  append(numbered_runs(3, 1), 0);
  append({make_run("new")});
  EXPECT_GT(read()->history({.fire_id = "new"}).at(0).id, dropped);
}

}  // namespace tickwork::conformance
