#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <tickwork/job_store.hpp>

namespace tickwork::postgres {

/// A row's ctid. With its version it names one state of a record, and finds it without an index.
using Location = std::array<char, 6>;

struct RecordIdHash {
  std::size_t operator()(const RecordId& id) const { return absl::HashOf(id.kind, id.key.hash()); }
};
using Locations = absl::flat_hash_map<RecordId, Location, RecordIdHash>;

/// What a large claim read and wrote. Ending its runs reads all that again, and the server confirms a row by its
/// location much faster than it finds and sends one. Nothing here is used unconfirmed.
class ClaimCache {
 public:
  struct Entry {
    StoredRecord stored;
    Location location;
    /// Of its text, roughly.
    std::size_t bytes;
  };

  void put(const RecordId& id, Entry&& entry) {
    take(id);
    if (bytes_ > most_bytes) *this = {};
    bytes_ += entry.bytes + bytes_per_entry;
    entries_.emplace(id, std::move(entry));
  }

  std::optional<Entry> take(const RecordId& id) {
    auto node = entries_.extract(id);
    if (!node) return std::nullopt;
    bytes_ -= node.mapped().bytes + bytes_per_entry;
    return std::move(node.mapped());
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  static constexpr std::size_t bytes_per_entry = 300;

  absl::flat_hash_map<RecordId, Entry, RecordIdHash> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace tickwork::postgres
