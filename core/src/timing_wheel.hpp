#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "time_heap.hpp"

namespace tickwork::detail {

/// An intrusive hierarchical timing wheel, for what lies past the present millisecond. Insert and erase are O(1).
///
/// Time is cut into ticks of 1024 microseconds, read as digits in base 64. A hook waits on the level of the highest
/// digit in which its tick differs from the cursor, in the slot of that digit. So the lowest slot of the lowest level
/// holds the earliest hooks, and two bitmaps find it however long the gap.
class TimingWheel {
 public:
  /// Returns false, and does nothing, if the hook's tick has come: it then belongs in a TimeHeap.
  [[nodiscard]] bool insert(TimeHook& hook) {
    const std::uint64_t tick = tick_of(hook.time());
    if (tick <= cursor_) return false;
    occupy(index_of(tick), hook.time()).push_back(hook);
    hook.set_home(TimeHook::in_wheel);
    return true;
  }

  void erase(TimeHook& hook) {
    if (const TimeList* emptied = TimeList::unlink(hook)) vacate(static_cast<std::size_t>(emptied - slots_.data()));
  }

  bool empty() const { return levels_ == 0; }

  /// No later than any hook, and exact unless one was erased. Duration::max() if there is none.
  Duration earliest() const { return empty() ? Duration::max() : slots_[first_index()].time(); }

  /// Moves on to earliest(), and passes the hooks of that tick, if any, to `sink` in the order of their insertion.
  /// The wheel must not be empty.
  void turn(auto&& sink) {
    cursor_ = tick_of(earliest());
    empty_first_slot([&](TimeHook& hook) {
      if (!insert(hook)) sink(hook);
    });
  }

  /// Passes every hook to `sink`, hooks of one time in the order of their insertion.
  void clear(auto&& sink) {
    while (!empty()) empty_first_slot(sink);
  }

  /// Brings the cursor as near to `now` as it can get without a turn, so that new hooks are sorted finely.
  /// `now` may go backwards.
  void follow(Duration now) {
    const std::uint64_t tick = tick_of(now);
    if (tick < cursor_) {
      rewind(tick);
    } else if (tick > cursor_) {
      cursor_ = empty() ? tick : std::min(tick, first_tick_of(first_index()) - 1);
    }
  }

 private:
  static constexpr unsigned time_bits = 60;
  static constexpr unsigned tick_bits = 10;
  static constexpr unsigned digit_bits = 6;
  static constexpr std::size_t slots_per_level = std::size_t{1} << digit_bits;
  static constexpr std::size_t level_count = (time_bits - tick_bits + digit_bits - 1) / digit_bits;

  static std::uint64_t bit(std::size_t position) { return std::uint64_t{1} << position; }

  static std::uint64_t tick_of(Duration time) {
    constexpr std::int64_t half = std::int64_t{1} << (time_bits - 1);
    return static_cast<std::uint64_t>(std::clamp<std::int64_t>(time.count(), -half, half - 1) + half) >> tick_bits;
  }

  /// The slot for a tick past the cursor.
  std::size_t index_of(std::uint64_t tick) const {
    const std::size_t level = static_cast<std::size_t>(63 - std::countl_zero(tick ^ cursor_)) / digit_bits;
    return level * slots_per_level + (tick >> (level * digit_bits)) % slots_per_level;
  }

  std::size_t first_index() const {
    const auto level = static_cast<std::size_t>(std::countr_zero(levels_));
    return level * slots_per_level + static_cast<std::size_t>(std::countr_zero(occupied_[level]));
  }

  std::uint64_t first_tick_of(std::size_t index) const {
    const std::size_t shift = index / slots_per_level * digit_bits;
    return tick_of(slots_[index].time()) >> shift << shift;
  }

  TimeList& occupy(std::size_t index, Duration time) {
    TimeList& slot = slots_[index];
    if (slot.empty() || time < slot.time()) slot.set_time(time);
    occupied_[index / slots_per_level] |= bit(index % slots_per_level);
    levels_ |= bit(index / slots_per_level);
    return slot;
  }

  void vacate(std::size_t index) {
    const std::size_t level = index / slots_per_level;
    occupied_[level] &= ~bit(index % slots_per_level);
    if (occupied_[level] == 0) levels_ &= ~bit(level);
  }

  void empty_first_slot(auto&& sink) {
    const std::size_t index = first_index();
    TimeList& slot = slots_[index];
    TimeHook* hook = &slot.front();
    slot.reset();
    vacate(index);
    while (hook != &slot) {
      hook->set_home(TimeHook::nowhere);
      sink(*std::exchange(hook, hook->next_));
    }
  }

  /// Seen from an earlier cursor, all the finer levels fall into the one slot that holds the old cursor.
  void rewind(std::uint64_t tick) {
    const std::size_t target = index_of(std::exchange(cursor_, tick));
    while ((levels_ & (bit(target / slots_per_level) - 1)) != 0) {
      const std::size_t index = first_index();
      occupy(target, slots_[index].time()).splice(slots_[index]);
      vacate(index);
    }
  }

  std::uint64_t cursor_ = 0;
  std::uint64_t levels_ = 0;
  std::array<std::uint64_t, level_count> occupied_{};
  /// The time of each is the earliest that it has held since it was last empty.
  std::array<TimeList, level_count * slots_per_level> slots_;
};

/// A wheel that feeds a heap: hooks leave in exact order, and among equals first in, first out.
class TimeQueue {
 public:
  bool empty() const { return far_.empty() && near_.empty(); }

  void push(TimeHook& hook) {
    if (!far_.insert(hook)) near_.push(hook);
  }

  void erase(TimeHook& hook) { hook.is_in_wheel() ? far_.erase(hook) : near_.erase(hook); }

  /// No later than any hook, and after `now` once front(now) has found nothing. Duration::max() if it is empty.
  Duration earliest() const {
    return std::min(far_.earliest(), near_.empty() ? Duration::max() : near_.front()->time());
  }

  /// The first hook, if it is due at `now`, which may go backwards. It stays queued.
  TimeHook* front(Duration now) {
    TimeHook* first = near_.front();
    while (!far_.empty() && far_.earliest() <= (first ? std::min(now, first->time()) : now)) {
      far_.turn([this](TimeHook& hook) { near_.push(hook); });
      first = near_.front();
    }
    if (first && first->time() <= now) return first;
    far_.follow(now);
    return nullptr;
  }

  /// Passes every hook to `sink`, hooks of one time in the order of their arrival.
  void clear(auto&& sink) {
    while (TimeHook* hook = near_.front()) {
      near_.erase(*hook);
      sink(*hook);
    }
    far_.clear(sink);
  }

 private:
  TimingWheel far_;
  TimeHeap near_;
};

}  // namespace tickwork::detail
