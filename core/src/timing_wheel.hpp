#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "time_heap.hpp"

namespace tickwork::detail {

/// An intrusive hierarchical timing wheel, for what lies past the present millisecond. Insert and erase are O(1).
///
/// Time is cut into ticks of 1024 microseconds, read as digits in base 64. A dial has a slot for each value of one
/// digit. A slot is a plain list until it is crowded, or its time comes; it is then split into a dial for the next
/// digit. So no call sorts more than one crowd, however many hooks wait.
class TimingWheel {
 public:
  /// Returns false, and does nothing, if the hook's tick has come: it then belongs in a TimeHeap.
  [[nodiscard]] bool insert(TimeHook& hook) {
    if (tick_of(hook.time()) <= cursor_) return false;
    hook.set_home(TimeHook::in_wheel);
    root_.add(hook);
    earliest_ = std::min(earliest_, hook.time());
    return true;
  }

  void erase(TimeHook& hook) {
    if (TimeList::unlink(hook)) vacate(tick_of(hook.time()));
  }

  bool empty() const { return root_.occupied == 0; }

  /// No later than any hook, and exact unless one was erased. Duration::max() if there is none.
  Duration earliest() const { return earliest_; }

  /// Moves on to earliest(), and passes the hooks of that tick, if any, to `sink` in the order of their insertion.
  /// The wheel must not be empty.
  void turn(auto&& sink) {
    cursor_ = tick_of(earliest_);
    Dial* dial = &root_;
    while (dial->first().finer || (dial->first().arrivals > handful && dial->split(dial->first()))) {
      dial = dial->first().finer.get();
    }
    Slot& slot = dial->first();
    const std::uint64_t tick_in_slot = tick_of(slot.hooks.time());
    slot.pour([&](TimeHook& hook) {
      if (tick_of(hook.time()) > cursor_) return slot.add(hook);
      hook.set_home(TimeHook::nowhere);
      sink(hook);
    });
    slot.hooks.empty() ? vacate(tick_in_slot) : find_earliest();
  }

  /// Passes every hook to `sink`, hooks of one time in the order of their insertion.
  void clear(auto&& sink) {
    while (!empty()) {
      Slot& slot = root_.first_list();
      const std::uint64_t tick_in_slot = tick_of(slot.hooks.time());
      slot.pour([&](TimeHook& hook) {
        hook.set_home(TimeHook::nowhere);
        sink(hook);
      });
      vacate(tick_in_slot);
    }
  }

  /// Brings the cursor as near to `now` as it can get without a turn. `now` may go backwards.
  void follow(Duration now) { cursor_ = std::min(tick_of(now), tick_of(earliest_) - 1); }

 private:
  static constexpr unsigned time_bits = 60;
  static constexpr unsigned tick_bits = 10;
  static constexpr unsigned digit_bits = 6;
  static constexpr std::size_t slots_per_dial = std::size_t{1} << digit_bits;
  /// Sorting this many takes about a millisecond if each is a cache miss.
  static constexpr std::size_t crowd = 8192;
  /// This many are sooner searched than sorted.
  static constexpr std::size_t handful = 8;

  static std::uint64_t tick_of(Duration time) {
    constexpr std::int64_t half = std::int64_t{1} << (time_bits - 1);
    return static_cast<std::uint64_t>(std::clamp<std::int64_t>(time.count(), -half, half - 1) + half) >> tick_bits;
  }

  struct Dial;

  /// Its hooks are either in the list or in the finer dial.
  struct Slot {
    /// Its time is the earliest that it has held since it was last empty.
    TimeList hooks;
    /// Since then too: erasing does not know the slot.
    std::size_t arrivals = 0;
    std::unique_ptr<Dial> finer;

    void add(TimeHook& hook) {
      if (arrivals++ == 0 || hook.time() < hooks.time()) hooks.set_time(hook.time());
      hooks.push_back(hook);
    }

    /// Empties the list into `sink`, which may add to it again.
    void pour(auto&& sink) {
      TimeHook* hook = &hooks.front();
      hooks.reset();
      arrivals = 0;
      while (hook != &hooks) sink(*std::exchange(hook, hook->next_));
    }
  };

  struct Dial {
    explicit Dial(unsigned digit_shift) : shift{digit_shift} {}

    std::size_t digit_of(std::uint64_t tick) const { return (tick >> shift) % slots_per_dial; }
    Slot& first() { return slots[static_cast<std::size_t>(std::countr_zero(occupied))]; }
    Slot& first_list() { return first().finer ? first().finer->first_list() : first(); }

    void add(TimeHook& hook) {
      const std::uint64_t tick = tick_of(hook.time());
      Dial* dial = this;
      // Counting the shift down spares each step a load.
      for (unsigned at = shift; Dial* finer = dial->slots[(tick >> at) % slots_per_dial].finer.get();
           at -= digit_bits) {
        dial = finer;
      }
      Slot& slot = dial->slots[dial->digit_of(tick)];
      dial->occupied |= std::uint64_t{1} << dial->digit_of(tick);
      slot.add(hook);
      if (slot.arrivals > crowd) dial->split(slot);
    }

    /// False for a slot of one tick, or for want of memory: a store's commit must not fail halfway.
    bool split(Slot& slot) {
      if (shift == 0) return false;
      slot.finer.reset(new (std::nothrow) Dial{shift - digit_bits});
      if (slot.finer) slot.pour([&](TimeHook& hook) { slot.finer->add(hook); });
      return slot.finer != nullptr;
    }

    /// The list for `tick` has become empty. Drops the dials that held nothing else.
    void vacate(std::uint64_t tick) {
      Slot& slot = slots[digit_of(tick)];
      if (slot.finer) {
        slot.finer->vacate(tick);
        if (slot.finer->occupied != 0) return;
        slot.finer.reset();
      }
      slot.arrivals = 0;
      occupied &= ~(std::uint64_t{1} << digit_of(tick));
    }

    unsigned shift;
    std::uint64_t occupied = 0;
    std::array<Slot, slots_per_dial> slots;
  };

  void vacate(std::uint64_t tick) {
    root_.vacate(tick);
    find_earliest();
  }
  void find_earliest() { earliest_ = empty() ? Duration::max() : root_.first_list().hooks.time(); }

  std::uint64_t cursor_ = 0;
  Duration earliest_ = Duration::max();
  Dial root_{(time_bits - tick_bits - 1) / digit_bits * digit_bits};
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
