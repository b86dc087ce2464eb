#include "tables.hpp"

#include <algorithm>
#include <bit>

namespace tickwork::ram {
namespace {

/// How far ahead in a batch the slots of the hash tables are fetched.
constexpr std::size_t lookahead = 16;

}  // namespace

StoredRecord Tables::find(RecordKind kind, const RecordKey& key) const {
  if (can_wait(kind)) {
    const Entry* entry = table(kind).entries.find(key);
    return entry ? entry->stored() : StoredRecord{};
  }
  const auto& record = table(kind).records.find(key);
  return {record, std::bit_cast<std::uintptr_t>(record.get())};
}

void Tables::get(std::span<const RecordId> ids, std::span<StoredRecord> found) const {
  for (std::size_t i = 0; i < std::min(lookahead, ids.size()); ++i) prefetch(ids[i]);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + lookahead < ids.size()) prefetch(ids[i + lookahead]);
    found[i] = find(ids[i].kind, ids[i].key);
  }
}

std::vector<StoredRecord> Tables::scan(const Scan& scan) {
  Table& source = table(scan.kind);
  source.changes_since_scan = 0;
  auto& index = source.indexes[static_cast<std::size_t>(scan.by)];
  if (!index) {
    std::vector<const Record*> records;
    records.reserve(source.size());
    source.records.for_each([&](const Ref<const Record>& record) { records.push_back(record.get()); });
    source.entries.for_each([&](const Entry* entry) { records.push_back(entry->record.get()); });
    index.emplace(scan.by, records);
  }
  std::vector<StoredRecord> found;
  for (const RecordKey& key : index->select(scan)) found.push_back(find(scan.kind, key));
  return found;
}

void Tables::prepare(std::span<const Change> changes) {
  std::array<std::size_t, record_kinds.size()> added{};
  unsigned touched = 0;
  for (const Change& change : changes) {
    const auto kind = static_cast<std::size_t>(change.id.kind);
    touched |= 1U << kind;
    if (change.after && !change.before.record) ++added[kind];
  }
  for (; touched != 0; touched &= touched - 1) {
    const auto kind = static_cast<std::size_t>(std::countr_zero(touched));
    Table& target = tables_[kind];
    if (can_wait(record_kinds[kind])) {
      target.entries.reserve(added[kind]);
      target.pool.reserve(added[kind]);
    } else {
      target.records.reserve(added[kind]);
    }
  }
}

void Tables::apply(std::span<Change> changes) noexcept {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (i + lookahead < changes.size()) prefetch(changes[i + lookahead].id);
    Change& change = changes[i];
    if (change.after == change.before.record) continue;
    Table& target = table(change.id.kind);
    ++target.changes_since_scan;
    can_wait(change.id.kind) ? write_entry(target, change) : write_record(target, change);
  }
  table(RecordKind::trigger).pool.trim();

  // Firings come and go by the million and are seldom scanned. Their indexes are dropped as soon as keeping them has
  // cost more than building them again would.
  constexpr std::size_t least_changes = 1000;
  Table& firings = table(RecordKind::firing);
  firings.pool.trim();
  if (firings.changes_since_scan > firings.size() + least_changes) {
    for (auto& index : firings.indexes) index.reset();
  }
}

void Tables::write_record(Table& target, Change& change) {
  if (!change.after) return reindex(target, target.records.take(change.id.key).get(), nullptr);
  Ref<const Record>& held = target.records.find_or_add(change.id.key);
  reindex(target, held.get(), change.after.get());
  held = std::move(change.after);
}

void Tables::write_entry(Table& target, Change& change) {
  Entry* entry = nullptr;
  if (change.before.record) {
    entry = &Entry::of(change.before.version);
  } else {
    Entry*& held = target.entries.find_or_add(change.id.key);
    if (!held) held = &target.pool.take();
    entry = held;
  }
  reindex(target, entry->record.get(), change.after.get());
  due_index_.remove(*entry);
  if (change.after) {
    entry->record = std::move(change.after);
    due_index_.add(*entry);
  } else {
    target.entries.take(change.id.key);
    target.pool.give_back(*entry);
  }
}

void Tables::reindex(Table& target, const Record* before, const Record* after) {
  for (auto& index : target.indexes) {
    if (index) index->replace(before, after);
  }
}

}  // namespace tickwork::ram
