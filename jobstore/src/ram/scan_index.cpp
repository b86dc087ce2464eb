#include "scan_index.hpp"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <optional>
#include <span>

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

/// How far ahead of a walk the texts of keys are fetched.
constexpr std::size_t keys_ahead = 16;

struct Ranked {
  std::uint64_t digit = 0;
  IndexRow row;
};

constexpr std::size_t row_texts = 4;
constexpr std::size_t digit_bytes = 7;

/// Rows are in the order of these texts.
std::string_view text_of(const IndexRow& row, std::size_t text) {
  const RecordKey& key = text < 2 ? row.value : row.key;
  return text % 2 == 0 ? key.group() : key.name();
}

/// A number in the order of the first bytes of `text`. Its lowest byte says how many it holds.
std::uint64_t first_digit(std::string_view text) {
  std::uint64_t digit = std::min(text.size(), digit_bytes);
  for (std::size_t i = 0; i < std::min(text.size(), digit_bytes); ++i) {
    digit |= std::uint64_t{static_cast<unsigned char>(text[i])} << (8 * (digit_bytes - i));
  }
  return digit;
}

/// Sorts rows that are equal up to `offset` in their `text`, a few bytes at a time. Comparing whole keys would miss the
/// cache at each step, and the store is locked meanwhile.
void sort_rows(std::span<Ranked> rows, std::size_t text, std::size_t offset) {
  if (rows.size() < 2 || text == row_texts) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + keys_ahead < rows.size()) __builtin_prefetch(rows[i + keys_ahead].row.key.address());
    rows[i].digit = first_digit(text_of(rows[i].row, text).substr(offset));
  }
  if (!std::ranges::is_sorted(rows, {}, &Ranked::digit)) std::ranges::sort(rows, {}, &Ranked::digit);
  for (auto first = rows.begin(); first != rows.end();) {
    const std::uint64_t digit = first->digit;
    const auto end = std::find_if(first, rows.end(), [&](const Ranked& other) { return other.digit != digit; });
    const bool goes_on = digit % 256 == digit_bytes;
    sort_rows({std::exchange(first, end), end}, goes_on ? text : text + 1, goes_on ? offset + digit_bytes : 0);
  }
}

}  // namespace

struct ScanIndex::Tree {
  absl::btree_set<IndexRow> rows;
};

ScanIndex::ScanIndex(Scan::By by, const std::vector<const Record*>& records)
    : by_{by}, tree_{std::make_unique<Tree>()} {
  std::vector<Ranked> rows;
  rows.reserve(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (i + 2 * keys_ahead < records.size()) {
      __builtin_prefetch(records[i + 2 * keys_ahead]);
      __builtin_prefetch(records[i + keys_ahead]->key().address());
    }
    if (auto row = row_of(records[i], by)) rows.push_back({.row = std::move(*row)});
  }
  sort_rows(rows, by == Scan::By::key ? 2 : 0, 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + keys_ahead < rows.size()) __builtin_prefetch(rows[i + keys_ahead].row.key.address());
    tree_->rows.insert(tree_->rows.end(), std::move(rows[i].row));
  }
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
  auto ahead = row;
  for (std::size_t i = 0; i < keys_ahead && ahead != rows.end(); ++i) ++ahead;
  for (; row != rows.end() && row->value == value && keys.size() < scan.limit; ++row) {
    if (ahead != rows.end()) __builtin_prefetch(ahead++->key.address());
    if (one_group && row->key.group() != *scan.group) break;
    if (!by_key || row->key.name().find(scan.name_contains) != std::string_view::npos) keys.push_back(row->key);
  }
  return keys;
}

}  // namespace tickwork::ram
