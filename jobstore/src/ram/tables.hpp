#pragma once

#include <array>
#include <optional>
#include <span>
#include <tickwork/job_store.hpp>
#include <vector>

#include "due_index.hpp"
#include "entry.hpp"
#include "key_table.hpp"
#include "scan_index.hpp"

namespace tickwork::ram {

/// Every record, and the indexes that find it.
class Tables {
 public:
  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) const;
  std::vector<StoredRecord> scan(const Scan& scan);
  std::uint64_t count(RecordKind kind) const { return table(kind).size(); }
  DueIndex& due_index() { return due_index_; }

  /// Makes the large allocations that apply() needs, while failing still changes nothing.
  void prepare(std::span<const Change> changes);
  /// Moves from `changes`.
  void apply(std::span<Change> changes) noexcept;

 private:
  /// Triggers and firings are in `entries`. The other kinds never wait, and are in `records` at no further cost.
  struct Table {
    KeyTable<Ref<const Record>> records;
    KeyTable<Entry*> entries;
    EntryPool pool;
    /// One for each Scan::By, built by the first scan that needs it.
    std::array<std::optional<ScanIndex>, 3> indexes;
    std::size_t changes_since_scan = 0;

    std::size_t size() const { return records.size() + entries.size(); }
  };

  static bool can_wait(RecordKind kind) { return kind == RecordKind::trigger || kind == RecordKind::firing; }
  Table& table(RecordKind kind) { return tables_[static_cast<std::size_t>(kind)]; }
  const Table& table(RecordKind kind) const { return tables_[static_cast<std::size_t>(kind)]; }

  [[gnu::always_inline]] void prefetch(const RecordId& id) const {
    can_wait(id.kind) ? table(id.kind).entries.prefetch(id.key) : table(id.kind).records.prefetch(id.key);
  }
  StoredRecord find(RecordKind kind, const RecordKey& key) const;
  void write_record(Table& target, Change& change);
  void write_entry(Table& target, Change& change);
  static void reindex(Table& target, const Record* before, const Record* after);

  std::array<Table, record_kinds.size()> tables_;
  DueIndex due_index_;
};

}  // namespace tickwork::ram
