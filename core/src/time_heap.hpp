#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "time_hook.hpp"

namespace tickwork::detail {

/// An intrusive min-heap: the earliest first, and among equals the first pushed. Hooks that arrive in order, such as
/// a million at one instant, form a run beside the heap, where they cost O(1) and no memory.
class TimeHeap {
 public:
  class Reader;

  bool empty() const { return run_.empty() && heap_.empty(); }

  /// Null if it is empty.
  TimeHook* front() const {
    if (heap_.empty()) return run_.empty() ? nullptr : &run_.front();
    return !run_.empty() && run_.front().time() <= heap_.front().time ? &run_.front() : heap_.front().hook;
  }

  void push(TimeHook& hook) {
    const Duration time = hook.time();
    // The run wins ties, so it must not take a time that the heap may hold already.
    if ((run_.empty() || time >= run_.back().time()) && (heap_.empty() || time > heap_latest_)) {
      run_.push_back(hook);
      hook.set_home(TimeHook::in_run);
      return;
    }
    heap_latest_ = heap_.empty() ? time : std::max(heap_latest_, time);
    heap_.emplace_back();
    hook.set_home(TimeHook::in_heap);
    sift_up(heap_.size() - 1, {time, ++arrivals_, &hook});
  }

  void erase(TimeHook& hook) {
    if (hook.home() == TimeHook::in_run) {
      TimeList::unlink(hook);
      return;
    }
    hook.set_home(TimeHook::nowhere);
    const Item last = heap_.back();
    heap_.pop_back();
    if (last.hook != &hook) sift_up(sink_hole(hook.heap_index_), last);
    if (heap_.capacity() > kept_capacity && heap_.size() < heap_.capacity() / 8) heap_.shrink_to_fit();
  }

 private:
  static constexpr std::size_t arity = 4;
  static constexpr std::size_t kept_capacity = 4096;

  struct Item {
    Duration time{};
    /// Zero in the run.
    std::uint64_t arrival = 0;
    TimeHook* hook = nullptr;

    bool operator<(const Item& other) const { return time != other.time ? time < other.time : arrival < other.arrival; }
  };

  void put(std::size_t index, const Item& item) {
    heap_[index] = item;
    item.hook->heap_index_ = index;
  }

  void sift_up(std::size_t hole, const Item& item) {
    for (; hole > 0 && item < heap_[(hole - 1) / arity]; hole = (hole - 1) / arity)
      put(hole, heap_[(hole - 1) / arity]);
    put(hole, item);
  }

  /// Fills `hole` from below, all the way down. Returns the leaf that is left open.
  std::size_t sink_hole(std::size_t hole) {
    for (std::size_t first = hole * arity + 1; first < heap_.size(); first = hole * arity + 1) {
      const Item* least = std::min_element(&heap_[first], heap_.data() + std::min(first + arity, heap_.size()));
      put(hole, *least);
      hole = static_cast<std::size_t>(least - heap_.data());
    }
    return hole;
  }

  TimeList run_;
  std::vector<Item> heap_;
  /// No earlier than any time in `heap_`.
  Duration heap_latest_{};
  std::uint64_t arrivals_ = 0;
};

/// Reads any number of heaps as one, in order, at a cost that depends only on how much is read. They must not change
/// meanwhile.
class TimeHeap::Reader {
 public:
  void clear() { frontier_.clear(); }

  void add(const TimeHeap& source) {
    if (!source.run_.empty()) open({{source.run_.front().time(), 0, &source.run_.front()}, &source});
    if (!source.heap_.empty()) open({source.heap_.front(), &source});
  }

  /// Null at the end.
  TimeHook* next() {
    if (frontier_.empty()) return nullptr;
    std::ranges::pop_heap(frontier_, later);
    TimeHook* hook = frontier_.back().item.hook;
    const TimeHeap* source = frontier_.back().source;
    frontier_.pop_back();
    if (hook->home() == TimeHook::in_heap) {
      const std::size_t first = hook->heap_index_ * arity + 1;
      const std::size_t end = std::min(first + arity, source->heap_.size());
      for (std::size_t child = first; child < end; ++child) open({source->heap_[child], source});
    } else if (hook->next_ != &source->run_) {
      open({{hook->next_->time(), 0, hook->next_}, source});
    }
    return hook;
  }

 private:
  struct Position {
    Item item;
    const TimeHeap* source;
  };
  static constexpr auto later = [](const Position& a, const Position& b) { return b.item < a.item; };

  void open(const Position& position) {
    frontier_.push_back(position);
    std::ranges::push_heap(frontier_, later);
  }

  std::vector<Position> frontier_;
};

}  // namespace tickwork::detail
