#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <tickwork/job_store.hpp>

namespace tickwork::sqlite {

/// The records that the writing connection touched last. Ending a run reads what claiming it wrote, and finds it here
/// for as long as no other connection commits.
class RecentRecords {
 public:
  /// At the start of each write transaction, with SQLite's count of other connections' commits. Returns whether
  /// there have been any.
  bool begin(std::int64_t data_version) {
    const bool others_wrote = std::exchange(data_version_, data_version) != data_version;
    if (std::exchange(has_uncommitted_, false) || others_wrote) clear();
    return others_wrote;
  }
  void note_commit() { has_uncommitted_ = false; }

  const StoredRecord* find(const RecordId& id) const {
    const Records& records = records_[static_cast<std::size_t>(id.kind)];
    const auto found = records.find(id.key);
    return found == records.end() ? nullptr : &found->second.stored;
  }

  /// `text_bytes` stands for the memory that the record holds.
  void remember(const RecordId& id, StoredRecord stored, std::size_t text_bytes) {
    constexpr std::size_t bytes_per_record = 200;
    constexpr std::size_t most_bytes = std::size_t{12} << 20U;
    if (data_version_ == unused) return;
    if (bytes_ > most_bytes) clear();
    Kept& kept = records_[static_cast<std::size_t>(id.kind)][id.key];
    bytes_ += text_bytes + bytes_per_record - kept.bytes;
    kept = {std::move(stored), text_bytes + bytes_per_record};
  }

  /// Before each write.
  void forget(const RecordId& id) {
    has_uncommitted_ = true;
    Records& records = records_[static_cast<std::size_t>(id.kind)];
    const auto found = records.find(id.key);
    if (found == records.end()) return;
    bytes_ -= found->second.bytes;
    records.erase(found);
  }

 private:
  struct Kept {
    StoredRecord stored;
    std::size_t bytes = 0;
  };
  using Records = boost::unordered_flat_map<RecordKey, Kept, RecordKey::Hash>;
  /// On a connection that only reads, nothing is kept.
  static constexpr std::int64_t unused = -1;

  void clear() {
    if (std::exchange(bytes_, 0) == 0) return;
    for (Records& records : records_) records = {};
  }

  std::array<Records, record_kinds.size()> records_;
  std::size_t bytes_ = 0;
  std::int64_t data_version_ = unused;
  bool has_uncommitted_ = false;
};

}  // namespace tickwork::sqlite
