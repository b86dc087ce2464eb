#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <ostream>
#include <tickwork/job_store.hpp>
#include <tickwork/testing/sample_records.hpp>

namespace tickwork::conformance {

using Names = std::vector<std::string>;

struct StoreFactory {
  std::function<std::shared_ptr<JobStore>()> make;

  friend void PrintTo(const StoreFactory& /*factory*/, std::ostream* out) { *out << "a new store"; }
};

inline RecordId id_of(const Record& record) { return {record.kind(), record.key()}; }

inline StoredRecord get_one(Transaction& transaction, const RecordId& id) {
  StoredRecord found;
  transaction.get({&id, 1}, {&found, 1});
  return found;
}

/// A batch that writes `records` over whatever `transaction` finds in their place.
inline Batch writing(Transaction& transaction, const Records& records) {
  std::vector<RecordId> ids;
  for (const auto& record : records) ids.push_back(id_of(*record));
  std::vector<StoredRecord> found(ids.size());
  transaction.get(ids, found);
  Batch batch;
  for (std::size_t i = 0; i < ids.size(); ++i) batch.changes.push_back({ids[i], found[i], records[i]});
  return batch;
}

inline void put_records(JobStore& store, const Records& records) {
  const auto transaction = store.begin(Access::write);
  Batch batch = writing(*transaction, records);
  transaction->commit(batch);
}

/// "group/name", or the bare name.
inline std::string label_of(const RecordKey& key) {
  return key.group().empty() ? std::string{key.name()} : std::string{key.group()} + "/" + std::string{key.name()};
}

inline Names labels_of(const std::vector<StoredRecord>& found) {
  Names labels;
  for (const StoredRecord& stored : found) labels.push_back(label_of(stored.record->key()));
  return labels;
}

/// These sort as their numbers do.
inline RecordKey numbered_key(int number) { return RecordKey{std::to_string(100'000 + number)}; }

/// Each helper is one transaction.
class StoreConformance : public ::testing::TestWithParam<StoreFactory> {
 protected:
  void SetUp() override {
    store_ = GetParam().make();
    if (!IsSkipped()) {
      ASSERT_TRUE(store_) << "the factory gave no store";
    }
  }

  JobStore& store() { return *store_; }
  std::unique_ptr<Transaction> read() { return store_->begin(Access::read); }
  std::unique_ptr<Transaction> write() { return store_->begin(Access::write); }

  void put(const Records& records) { put_records(*store_, records); }
  void erase(const RecordId& id) {
    const auto transaction = write();
    Batch batch;
    batch.changes.push_back({id, get_one(*transaction, id), {}});
    transaction->commit(batch);
  }
  void append(std::vector<RunRecord> runs, std::size_t history_limit = SIZE_MAX) {
    Batch batch;
    batch.runs = std::move(runs);
    batch.history_limit = history_limit;
    write()->commit(batch);
  }
  std::uint64_t take_ids(std::size_t count) {
    const auto transaction = write();
    const std::uint64_t first = transaction->take_ids(count);
    Batch batch;
    transaction->commit(batch);
    return first;
  }

  StoredRecord get(const RecordId& id) { return get_one(*read(), id); }
  Names scan(const Scan& scan) { return labels_of(read()->scan(scan)); }
  /// Asks both a read and a write transaction, which must agree.
  Names due(TimePoint now, std::size_t limit = 100, const std::vector<RecordKey>& types = {mail_type},
            const RecordKey& gate = {}) {
    Names found = labels_of(read()->due({types, gate, now, limit}).records);
    EXPECT_EQ(labels_of(write()->due({types, gate, now, limit}).records), found);
    return found;
  }
  Names fire_ids(const HistoryQuery& query) {
    Names found;
    for (const RunRecord& run : read()->history(query)) found.emplace_back(run.fire_id.name());
    return found;
  }

  void expect_stored(const Records& records) {
    for (const auto& record : records) {
      SCOPED_TRACE(std::string{to_string(record->kind())} + " " + label_of(record->key()));
      const StoredRecord found = get(id_of(*record));
      ASSERT_TRUE(found.record);
      EXPECT_NE(found.version, 0U);
      EXPECT_EQ(differences(*found.record, *record), "");
    }
  }

 private:
  std::shared_ptr<JobStore> store_;
};

}  // namespace tickwork::conformance
