#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <tickwork/job_store.hpp>

#include "postgres/wire.hpp"

namespace tickwork::postgres {

struct RecordIdHash {
  std::size_t operator()(const RecordId& id) const { return absl::HashOf(id.kind, id.key.hash()); }
};
using Locations = absl::flat_hash_map<RecordId, Location, RecordIdHash>;

/// Names one state of a record, and finds it without an index, for as long as the table's row_layout() stays.
struct RowState {
  Location location;
  Version version;

  friend auto operator<=>(const RowState&, const RowState&) = default;
};

/// What large claims read and wrote, because ending their runs reads all that again. Each entry is a guess, which
/// serves once. Thread-safe.
class ClaimCache {
 public:
  struct Entry {
    StoredRecord stored;
    Location location;
    /// Of its text, roughly.
    std::size_t bytes;
  };

  void put(std::uint64_t layout, std::span<Entry> entries) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(layout_, layout) != layout || bytes_ > most_bytes) forget();
    for (Entry& entry : entries) {
      bytes_ += entry.bytes + bytes_per_entry;
      const Record& record = *entry.stored.record;
      const auto [known, is_new] = entries_.try_emplace({record.kind(), record.key()});
      if (!is_new) bytes_ -= known->second.bytes + bytes_per_entry;
      known->second = std::move(entry);
    }
  }

  /// Removes those of `ids` that it has, and calls `on_entry` with the index of each, its entry and its layout.
  void take(std::span<const RecordId> ids, const auto& on_entry) {
    const std::lock_guard lock{mutex_};
    for (std::size_t at = 0; at < ids.size() && !entries_.empty(); ++at) {
      const auto known = entries_.find(ids[at]);
      if (known == entries_.end()) continue;
      bytes_ -= known->second.bytes + bytes_per_entry;
      on_entry(at, known->second, layout_);
      entries_.erase(known);
    }
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  static constexpr std::size_t bytes_per_entry = 300;

  void forget() {
    entries_.clear();
    bytes_ = 0;
  }

  std::mutex mutex_;
  absl::flat_hash_map<RecordId, Entry, RecordIdHash> entries_;
  std::uint64_t layout_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tickwork::postgres
