#include "scan_index.hpp"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <optional>

namespace tickwork::ram {

struct IndexRow {
  /// The owner or the calendar; none in the index by key.
  RecordKey value;
  RecordKey key;

  bool operator==(const IndexRow&) const = default;
  bool operator<(const IndexRow& other) const { return value != other.value ? value < other.value : key < other.key; }
};

namespace {

std::optional<IndexRow> row_of(const Record* record, Scan::By by) {
  if (!record) return std::nullopt;
  if (by == Scan::By::key) return IndexRow{{}, record->key()};
  RecordKey value = by == Scan::By::owner ? record->owner() : record->calendar();
  if (!value) return std::nullopt;
  return IndexRow{std::move(value), record->key()};
}

}  // namespace

struct ScanIndex::Tree {
  absl::btree_set<IndexRow> rows;
};

ScanIndex::ScanIndex(Scan::By by, const std::vector<const Record*>& records)
    : by_{by}, tree_{std::make_unique<Tree>()} {
  std::vector<IndexRow> rows;
  for (const Record* record : records) {
    if (auto row = row_of(record, by)) rows.push_back(std::move(*row));
  }
  std::sort(rows.begin(), rows.end());
  for (IndexRow& row : rows) tree_->rows.insert(tree_->rows.end(), std::move(row));
}

ScanIndex::~ScanIndex() = default;

void ScanIndex::replace(const Record* before, const Record* after) {
  const auto old_row = row_of(before, by_);
  auto new_row = row_of(after, by_);
  if (old_row == new_row) return;
  if (old_row) tree_->rows.erase(*old_row);
  if (new_row) tree_->rows.insert(std::move(*new_row));
}

std::vector<RecordKey> ScanIndex::select(const Scan& scan) const {
  const bool by_key = by_ == Scan::By::key;
  const bool one_group = by_key && scan.group;
  const RecordKey value = by_key ? RecordKey{} : scan.value;
  const auto& rows = tree_->rows;
  auto row = rows.begin();
  if (one_group && (!scan.after || scan.after.group() < *scan.group)) {
    row = rows.lower_bound({value, RecordKey{"", *scan.group}});
  } else {
    row = scan.after ? rows.upper_bound({value, scan.after}) : rows.lower_bound({value, {}});
  }

  std::vector<RecordKey> keys;
  for (; row != rows.end() && row->value == value && keys.size() < scan.limit; ++row) {
    if (one_group && row->key.group() != *scan.group) break;
    if (!by_key || row->key.name().find(scan.name_contains) != std::string_view::npos) keys.push_back(row->key);
  }
  return keys;
}

}  // namespace tickwork::ram
