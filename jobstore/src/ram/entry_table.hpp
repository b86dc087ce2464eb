#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "entry.hpp"
#include "prefetch.hpp"

namespace tickwork::ram {

/// A flat hash table that owns entries. It keeps each hash beside its pointer, so that a miss, an erase and a resize
/// never follow one: that is what a library's table would not give.
class EntryTable {
 public:
  /// Safe beside a resize, which at worst makes it fetch the wrong memory.
  void prefetch(const RecordKey& key) const {
    const std::size_t slot = std::uint64_t{mark_of(key)} * shown_.capacity.load(std::memory_order_relaxed) >> 32U;
    const auto fetch = [&](const std::atomic<std::uintptr_t>& column, std::size_t offset) {
      detail::prefetch_to_write(std::bit_cast<const void*>(column.load(std::memory_order_relaxed) + offset));
    };
    // A probe or an erase often runs on into the next cache line.
    for (const std::size_t at : {slot, slot + 4}) {
      fetch(shown_.marks, at * sizeof(std::uint32_t));
      fetch(shown_.entries, at * sizeof(void*));
    }
  }

  /// Null if there is none.
  Entry* find(const RecordKey& key) const {
    const std::size_t slot = probe(key);
    return marks_[slot] == vacant ? nullptr : entries_[slot].get();
  }

  /// A new entry must be given its record at once. Call reserve() first.
  Entry& find_or_add(const RecordKey& key) {
    const std::size_t slot = probe(key);
    if (marks_[slot] == vacant) {
      marks_[slot] = mark_of(key);
      entries_[slot] = std::make_unique<Entry>();
      ++size_;
    }
    return *entries_[slot];
  }

  /// `entry` is here, and had this key.
  void erase(const Entry& entry, const RecordKey& key) {
    std::size_t hole = home(mark_of(key));
    while (entries_[hole].get() != &entry) hole = after(hole);
    entries_[hole].reset();
    for (std::size_t slot = after(hole); marks_[slot] != vacant; slot = after(slot)) {
      if (distance(home(marks_[slot]), slot) < distance(hole, slot)) continue;
      marks_[hole] = marks_[slot];
      entries_[hole].swap(entries_[slot]);
      hole = slot;
    }
    marks_[hole] = vacant;
    --size_;
  }

  /// Makes room for `more`, and gives memory back if most of it is unused.
  void reserve(std::size_t more) {
    const std::size_t wanted = size_ + more;
    if (wanted * 4 > capacity_ * 3) {
      // Small tables are sparser, because speed matters more there than memory does.
      resize(wanted < small ? wanted * 4 : wanted * 5 / 2);
    } else if (capacity_ > small && wanted * 16 < capacity_) {
      resize(std::max(wanted * 3, small));
    }
  }

  void for_each(const auto& visit) const {
    for (const auto& entry : entries_) {
      if (entry) visit(*entry);
    }
  }

 private:
  static constexpr std::uint32_t vacant = 0;
  static constexpr std::size_t small = 65'536;

  static std::uint32_t mark_of(const RecordKey& key) { return static_cast<std::uint32_t>(key.hash()) | 1U; }
  /// It rises with the mark, so a resize reads and writes memory in order.
  std::size_t home(std::uint32_t mark) const {
    return static_cast<std::size_t>(std::uint64_t{mark} * capacity_ >> 32U);
  }
  std::size_t after(std::size_t slot) const { return slot + 1 == capacity_ ? 0 : slot + 1; }
  std::size_t distance(std::size_t from, std::size_t to) const {
    return to >= from ? to - from : to + capacity_ - from;
  }

  /// The slot that holds `key`, or else the vacant one where it would go.
  std::size_t probe(const RecordKey& key) const {
    const std::uint32_t mark = mark_of(key);
    std::size_t slot = home(mark);
    while (marks_[slot] != vacant && (marks_[slot] != mark || entries_[slot]->key() != key)) slot = after(slot);
    return slot;
  }

  /// On huge pages where it is large enough, since it is read at random.
  template <class T>
  static std::vector<T> make_column(std::size_t size) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    std::vector<T> column;
    column.reserve(size);
    void* start = column.data();
    std::size_t bytes = size * sizeof(T);
    if (std::align(huge_page, huge_page, start, bytes)) ::madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    column.resize(size);
    return column;
  }

  [[gnu::noinline]] void resize(std::size_t capacity) {
    auto marks = make_column<std::uint32_t>(capacity);
    auto entries = make_column<std::unique_ptr<Entry>>(capacity);
    marks.swap(marks_);
    entries.swap(entries_);
    shown_.capacity = capacity_ = capacity;
    shown_.marks = std::bit_cast<std::uintptr_t>(marks_.data());
    shown_.entries = std::bit_cast<std::uintptr_t>(entries_.data());
    for (std::size_t from = 0; from < marks.size(); ++from) {
      if (marks[from] == vacant) continue;
      std::size_t slot = home(marks[from]);
      while (marks_[slot] != vacant) slot = after(slot);
      marks_[slot] = marks[from];
      entries_[slot].swap(entries[from]);
    }
  }

  std::size_t capacity_ = 8;
  std::vector<std::uint32_t> marks_ = std::vector<std::uint32_t>(capacity_);
  std::vector<std::unique_ptr<Entry>> entries_ = std::vector<std::unique_ptr<Entry>>(capacity_);
  std::size_t size_ = 0;
  /// The same, for prefetch().
  struct {
    std::atomic<std::size_t> capacity;
    std::atomic<std::uintptr_t> marks;
    std::atomic<std::uintptr_t> entries;
  } shown_{};
};

}  // namespace tickwork::ram
