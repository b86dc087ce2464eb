#pragma once

#include <algorithm>
#include <cstdint>
#include <tickwork/record_key.hpp>
#include <utility>
#include <vector>

namespace tickwork::ram {

/// A flat hash table of pointers to things that have a key(). It keeps each hash beside its pointer, so that a miss,
/// an erase and a resize never follow one: that, and growth by half, are what a library's table would not give.
template <class Pointer>
class KeyTable {
 public:
  std::size_t size() const { return size_; }

  /// Unless this and its wrappers are inlined, g++ finds that they have no effect, and drops the calls.
  [[gnu::always_inline]] void prefetch(const RecordKey& key) const {
    const std::size_t slot = home(mark_of(key));
    __builtin_prefetch(&marks_[slot]);
    __builtin_prefetch(&values_[slot]);
    // A probe or an erase often runs on into the next cache line.
    const std::size_t further = std::min(slot + 6, marks_.size() - 1);
    __builtin_prefetch(&marks_[further]);
    __builtin_prefetch(&values_[further]);
  }

  /// Null if there is none.
  const Pointer& find(const RecordKey& key) const {
    const std::size_t slot = probe(key);
    return marks_[slot] == vacant ? none_ : values_[slot];
  }

  /// The pointer for `key`. A new one is null, and must be set at once. Call reserve() first.
  Pointer& find_or_add(const RecordKey& key) {
    const std::size_t slot = probe(key);
    if (marks_[slot] == vacant) {
      marks_[slot] = mark_of(key);
      ++size_;
    }
    return values_[slot];
  }

  /// Removes the pointer for `key`, and returns it. Null if there is none.
  Pointer take(const RecordKey& key) {
    std::size_t hole = probe(key);
    if (marks_[hole] == vacant) return {};
    Pointer taken = std::exchange(values_[hole], {});
    for (std::size_t slot = after(hole); marks_[slot] != vacant; slot = after(slot)) {
      if (distance(home(marks_[slot]), slot) < distance(hole, slot)) continue;
      marks_[hole] = marks_[slot];
      std::swap(values_[hole], values_[slot]);
      hole = slot;
    }
    marks_[hole] = vacant;
    --size_;
    return taken;
  }

  /// Makes room for `more`, and gives memory back if most of it is unused.
  void reserve(std::size_t more) {
    const std::size_t wanted = size_ + more;
    if (wanted * 5 > marks_.size() * 4) {
      // Small tables are sparser, because speed matters more there than memory does.
      resize(wanted < small ? wanted * 4 : wanted * 15 / 8);
    } else if (marks_.size() > small && wanted * 16 < marks_.size()) {
      resize(std::max(wanted * 3, small));
    }
  }

  void for_each(const auto& visit) const {
    for (const Pointer& value : values_) {
      if (value) visit(value);
    }
  }

 private:
  static constexpr std::uint32_t vacant = 0;
  static constexpr std::size_t small = 65'536;

  static std::uint32_t mark_of(const RecordKey& key) { return static_cast<std::uint32_t>(key.hash()) | 1U; }
  /// It rises with the mark, so a resize reads and writes memory in order.
  std::size_t home(std::uint32_t mark) const {
    return static_cast<std::size_t>(std::uint64_t{mark} * marks_.size() >> 32U);
  }
  std::size_t after(std::size_t slot) const { return slot + 1 == marks_.size() ? 0 : slot + 1; }
  std::size_t distance(std::size_t from, std::size_t to) const {
    return to >= from ? to - from : to + marks_.size() - from;
  }

  /// The slot that holds `key`, or else the vacant one where it would go.
  std::size_t probe(const RecordKey& key) const {
    const std::uint32_t mark = mark_of(key);
    std::size_t slot = home(mark);
    while (marks_[slot] != vacant && (marks_[slot] != mark || values_[slot]->key() != key)) slot = after(slot);
    return slot;
  }

  void resize(std::size_t capacity) {
    std::vector<std::uint32_t> marks(capacity);
    std::vector<Pointer> values(capacity);
    marks.swap(marks_);
    values.swap(values_);
    for (std::size_t from = 0; from < marks.size(); ++from) {
      if (marks[from] == vacant) continue;
      std::size_t slot = home(marks[from]);
      while (marks_[slot] != vacant) slot = after(slot);
      marks_[slot] = marks[from];
      std::swap(values_[slot], values[from]);
    }
  }

  std::vector<std::uint32_t> marks_ = std::vector<std::uint32_t>(8);
  std::vector<Pointer> values_ = std::vector<Pointer>(8);
  std::size_t size_ = 0;
  Pointer none_{};
};

}  // namespace tickwork::ram
