#pragma once

#include <array>
#include <optional>
#include <span>
#include <tickwork/job_store.hpp>
#include <vector>

#include "due_index.hpp"
#include "entry_table.hpp"
#include "scan_index.hpp"

namespace tickwork::ram {

/// Every record, and the indexes that find it.
class Tables {
 public:
  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) const;
  std::vector<StoredRecord> scan(const Scan& scan);
  std::uint64_t count(RecordKind kind) const { return kinds_[number(kind)].size; }
  DueIndex& due_index() { return due_index_; }
  /// It alone needs no lock.
  void prefetch(RecordKind kind, const RecordKey& key) const { tables_[table_of(kind)].prefetch(key); }

  /// Makes the large allocations that apply() needs, while failing still changes nothing.
  void prepare(std::span<const Change> changes);
  /// Moves from `changes`.
  void apply(std::span<Change> changes) noexcept;

 private:
  struct Kind {
    std::size_t size = 0;
    /// One for each Scan::By, built by the first scan that needs it.
    std::array<std::optional<ScanIndex>, 3> indexes;
    std::size_t changes_since_scan = 0;
  };

  static std::size_t number(RecordKind kind) { return static_cast<std::size_t>(kind); }
  /// Jobs are kept with the triggers.
  static std::size_t table_of(RecordKind kind) { return std::max(number(kind), number(RecordKind::trigger)); }
  static_assert(RecordKind::job == record_kinds[0] && RecordKind::trigger == record_kinds[1]);

  void write(Change& change);

  std::array<Kind, record_kinds.size()> kinds_;
  std::array<EntryTable, record_kinds.size()> tables_;
  DueIndex due_index_;
};

}  // namespace tickwork::ram
