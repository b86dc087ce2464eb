// The server finds due work in one way where little is due, and in another where much is.

#include <algorithm>
#include <random>
#include <set>

#include "postgres/fixture.hpp"

namespace tickwork::postgres_test {
namespace {

struct Shape {
  int records;
  int types;
  int priorities;
  int times;
};

/// What decides the order: the priority, negated, and the time.
using Turn = std::pair<int, TimePoint>;

Turn turn_of(const Record& record) { return {-record.place()->priority, record.place()->due}; }

class PostgresQueue : public PostgresTest, public ::testing::WithParamInterface<Shape> {
 protected:
  void SetUp() override {
    const Shape shape = GetParam();
    std::minstd_rand random{7};
    const auto below = [&](int bound) { return std::uniform_int_distribution{0, bound - 1}(random); };
    // Type 0 is another node's. Higher ones are ever rarer.
    for (int type = 1; type <= shape.types; ++type) types.emplace_back(std::to_string(type));
    std::vector<Change> changes;
    for (int i = 0; i < shape.records; ++i) {
      const int type = below(1 + below(shape.types + 1));
      auto firing = make_ref<FiringRecord>(static_cast<const FiringRecord&>(
          *owed_firing(std::to_string(i), std::to_string(type), Duration{below(shape.times)})));
      firing->priority = below(shape.priorities);
      changes.push_back(creation(firing));
      if (type == 0) continue;
      if (firing->due <= now) expected.push_back(turn_of(*firing));
      if (firing->due > now) next = std::min(next, firing->due);
    }
    commit(*store->begin(Access::write), changes);
    std::ranges::sort(expected);
  }

  std::shared_ptr<JobStore> store = open_store(url + "&timeout=5m&pool_size=20");
  TimePoint now{Duration{GetParam().times / 2}};
  std::vector<RecordKey> types;
  std::vector<Turn> expected;
  TimePoint next = latest_time;
};

TEST_P(PostgresQueue, AReaderSeesTheHeadInOrder) {
  for (const std::size_t limit : {1U, 7U, 200U, 5000U}) {
    const DueWork work = store->begin(Access::read)->due({types, {}, now, limit});
    std::vector<Turn> found;
    found.reserve(work.records.size());
    for (const StoredRecord& stored : work.records) found.push_back(turn_of(*stored.record));
    EXPECT_EQ(found, std::vector(expected.data(), expected.data() + std::min(limit, expected.size()))) << limit;
    if (found.size() < limit) {
      EXPECT_EQ(work.next, next);
    }
  }
}

TEST_P(PostgresQueue, ClaimersShareItOutInOrder) {
  std::vector<std::unique_ptr<Transaction>> claimers;
  std::vector<Turn> found;
  std::set<RecordKey> keys;
  for (const std::size_t limit : {30U, 1U, 2U, 100U, 3U, 5000U}) {
    for (const StoredRecord& stored :
         claimers.emplace_back(store->begin(Access::write))->due({types, {}, now, limit}).records) {
      found.push_back(turn_of(*stored.record));
      keys.insert(stored.record->key());
    }
  }
  EXPECT_EQ(found, expected);
  EXPECT_EQ(keys.size(), expected.size());
}

INSTANTIATE_TEST_SUITE_P(Shapes, PostgresQueue,
                         ::testing::Values(Shape{200, 30, 30, 1000}, Shape{3000, 1, 500, 1000},
                                           Shape{3000, 100, 1, 1000}, Shape{3000, 100, 1, 3},
                                           Shape{3000, 20, 50, 1000}));

class PostgresNextTime : public PostgresTest {};

TEST_F(PostgresNextTime, AnotherNodesWorkDoesNotKeepThisOneAwake) {
  const auto store = open_store(url);
  std::vector<Change> changes{creation(owed_firing("own", "t", 2h))};
  for (int i = 1; i <= 1000; ++i) changes.push_back(creation(owed_firing(std::to_string(i), "foreign", 1h + 1ms * i)));
  commit(*store->begin(Access::write), changes);
  const RecordKey type{"t"};
  const auto next_after = [&](Duration now) {
    return store->begin(Access::read)->due({{&type, 1}, {}, TimePoint{now}, 1}).next;
  };
  EXPECT_EQ(next_after(1h), TimePoint{2h});
  EXPECT_GT(next_after(0h), TimePoint{1h});
  EXPECT_LE(next_after(0h), TimePoint{2h});
}

}  // namespace
}  // namespace tickwork::postgres_test
