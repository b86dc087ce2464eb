#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <tickwork/job_store.hpp>
#include <vector>

#include "time_hook.hpp"

namespace tickwork::ram {

/// Holds a trigger or a firing, and is queued while that has a place(). Its address is the record's Version.
struct Entry : detail::TimeHook {
  Ref<const Record> record;

  const RecordKey& key() const { return record->key(); }
  StoredRecord stored() const { return {record, std::bit_cast<std::uintptr_t>(this)}; }
  static Entry& of(Version version) { return *std::bit_cast<Entry*>(static_cast<std::uintptr_t>(version)); }
};

/// Hands out entries from large blocks, without the allocator's overhead on each.
class EntryPool {
 public:
  /// Makes sure that `count` can be taken.
  void reserve(std::size_t count) {
    while (spare_ < count) {
      blocks_.push_back(std::make_unique<Block>());
      for (Entry& entry : *blocks_.back()) free_.push_back(entry);
      spare_ += block_size;
    }
  }

  Entry& take() {
    auto& entry = static_cast<Entry&>(free_.front());
    detail::TimeList::unlink(entry);
    --spare_;
    return entry;
  }

  void give_back(Entry& entry) {
    entry.record = {};
    free_.push_back(entry);
    ++spare_;
  }

  /// Once all are back, a large pool frees its memory.
  void trim() {
    if (blocks_.size() <= kept_blocks || spare_ < blocks_.size() * block_size) return;
    free_.reset();
    blocks_.clear();
    spare_ = 0;
  }

 private:
  static constexpr std::size_t block_size = 512;
  static constexpr std::size_t kept_blocks = 64;
  using Block = std::array<Entry, block_size>;

  std::vector<std::unique_ptr<Block>> blocks_;
  detail::TimeList free_;
  std::size_t spare_ = 0;
};

}  // namespace tickwork::ram
