#include "tables.hpp"

#include <algorithm>
#include <bit>

namespace tickwork::ram {
namespace {

/// How far ahead in a batch the slots of the hash tables are fetched.
constexpr std::size_t lookahead = 16;

}  // namespace

void Tables::get(std::span<const RecordId> ids, std::span<StoredRecord> found) const {
  // Taking a reference waits for every read before it, so all the look-ups come first.
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + lookahead < ids.size()) prefetch(ids[i + lookahead].kind, ids[i + lookahead].key);
    const auto& [kind, key] = ids[i];
    Entry* entry = tables_[table_of(kind)].find(key);
    if (!entry || !entry->held(kind)) continue;
    found[i].version = entry->version();
    detail::prefetch_to_write(entry->held(kind).get());
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (found[i].version != 0) found[i].record = Entry::of(found[i].version).held(ids[i].kind);
  }
}

std::vector<StoredRecord> Tables::scan(const Scan& scan) {
  Kind& source = kinds_[number(scan.kind)];
  const EntryTable& table = tables_[table_of(scan.kind)];
  source.changes_since_scan = 0;
  auto& index = source.indexes[static_cast<std::size_t>(scan.by)];
  if (!index) {
    std::vector<const Record*> records;
    records.reserve(source.size);
    table.for_each([&](Entry& entry) {
      if (const auto& record = entry.held(scan.kind)) records.push_back(record.get());
    });
    index.emplace(scan.by, records);
  }
  std::vector<StoredRecord> found;
  for (const RecordKey& key : index->select(scan)) {
    Entry& entry = *table.find(key);
    found.push_back({entry.held(scan.kind), entry.version()});
  }
  return found;
}

void Tables::prepare(std::span<const Change> changes) {
  std::array<std::uint32_t, record_kinds.size()> added{};
  unsigned touched = 0;
  for (const Change& change : changes) {
    if (change.after == change.before.record) continue;
    touched |= 1U << table_of(change.id.kind);
    if (!change.before.record) ++added[table_of(change.id.kind)];
  }
  for (; touched != 0; touched &= touched - 1) {
    const auto table = static_cast<std::size_t>(std::countr_zero(touched));
    tables_[table].reserve(added[table]);
  }
}

void Tables::apply(std::span<Change> changes) noexcept {
  for (Change& change : changes) {
    if (change.after != change.before.record) write(change);
  }

  // Firings come and go by the million and are seldom scanned. Their indexes are dropped as soon as keeping them has
  // cost more than building them again would.
  constexpr std::size_t least_changes = 1000;
  Kind& firings = kinds_[number(RecordKind::firing)];
  if (firings.changes_since_scan > firings.size + least_changes) {
    for (auto& index : firings.indexes) index.reset();
  }
}

void Tables::write(Change& change) {
  const RecordKind kind = change.id.kind;
  EntryTable& table = tables_[table_of(kind)];
  Entry& entry = change.before.record ? Entry::of(change.before.version) : table.find_or_add(change.id.key);
  Ref<const Record>& held = entry.held(kind);

  Kind& target = kinds_[number(kind)];
  ++target.changes_since_scan;
  target.size = target.size + (change.after ? 1 : 0) - (held ? 1 : 0);
  for (auto& index : target.indexes) {
    if (index) index->replace(held.get(), change.after.get());
  }

  const bool can_wait = kind == RecordKind::trigger || kind == RecordKind::firing;
  if (can_wait) due_index_.remove(entry);
  held = std::move(change.after);
  if (can_wait && held) due_index_.add(entry);
  if (!entry.record && !entry.job) table.erase(entry, change.id.key);
}

}  // namespace tickwork::ram
