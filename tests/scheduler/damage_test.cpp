#include <algorithm>
#include <tickwork/records.hpp>

#include "fixture.hpp"

namespace tickwork {
namespace {

TICKWORK_SUITE(Damage);

StoredRecord read_record(Transaction& transaction, const RecordId& id) {
  StoredRecord found;
  transaction.get({&id, 1}, {&found, 1});
  return found;
}

/// Stores a changed copy of a record. A store writes what it is given, and checks only what it reads.
template <class R>
RecordId spoil(JobStore& store, const Key& key, const auto& change) {
  RecordId id{R::record_kind, RecordKey::of(key)};
  const auto transaction = store.begin(Access::write);
  const StoredRecord before = read_record(*transaction, id);
  const auto after = make_ref<R>(dynamic_cast<const R&>(*before.record));
  change(*after);
  Batch batch;
  batch.changes.push_back({id, before, after});
  transaction->commit(batch);
  return id;
}

TEST_P(Damage, UnreadableRecordsAreReportedAndKeptWhileTheRestFire) {
  if (GetParam() == "ram") GTEST_SKIP() << "it keeps no text that could be damaged";
  const Trigger minutely = SimpleTrigger::every(1min).starting_after(1min);
  scheduler().schedule_job(work("sound"), minutely);
  for (const char* name : {"bad trigger", "bad job"}) scheduler().schedule_job(work(name), minutely.with_priority(9));
  stop();
  const std::array spoiled{
      spoil<TriggerRecord>(*open_again(), "bad trigger", [](auto& trigger) { trigger.previous = latest_time + 1us; }),
      spoil<JobRecord>(*open_again(), "bad job", [](auto& job) {
        job.definition = make_ref<JobDefinition>(JobDetail{.type = "work", .timeout = -1s}, RecordKey{});
      })};
  const auto versions = [&] {
    const auto store = open_again();
    std::vector<Version> all;
    for (const RecordId& id : spoiled) {
      const StoredRecord found = read_record(*store->begin(Access::read), id);
      EXPECT_TRUE(found.record && found.record->is_damaged());
      all.push_back(found.version);
    }
    return all;
  };
  const std::vector<Version> before = versions();

  options.threads = 1;
  start();
  clock->advance(3min);
  EXPECT_EQ(started_jobs(), Names(3, "sound"));
  EXPECT_EQ(versions(), before);
  for (const RecordId& id : spoiled) {
    EXPECT_TRUE(std::ranges::any_of(told->problems.all(), [&](const Problem& problem) {
      return problem.kind == Problem::Kind::unreadable_record &&
             problem.message.find(id.key.name()) != std::string::npos;
    })) << id.key.name();
  }
  EXPECT_EQ(scheduler().get_triggers().unreadable.size(), 1);
}

}  // namespace
}  // namespace tickwork
