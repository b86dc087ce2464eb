#pragma once

#include <cstddef>
#include <cstdint>
#include <tickwork/time.hpp>

namespace tickwork::detail {

/// The base of whatever waits in a TimingWheel or a TimeHeap: three words. Its time counts from any epoch, within
/// 18,000 years either way.
class TimeHook {
 public:
  TimeHook() = default;
  TimeHook(const TimeHook&) = delete;
  TimeHook& operator=(const TimeHook&) = delete;

  Duration time() const { return Duration{time_and_home_ >> 2}; }
  /// Only while it is not queued.
  void set_time(Duration time) { time_and_home_ = time.count() << 2; }

  bool is_queued() const { return home() != nowhere; }
  bool is_in_wheel() const { return home() == in_wheel; }

 private:
  friend class TimeList;
  friend class TimeHeap;
  friend class TimingWheel;

  enum Home : std::uint8_t { nowhere, in_wheel, in_run, in_heap };
  Home home() const { return static_cast<Home>(time_and_home_ & 3); }
  void set_home(Home home) { time_and_home_ = (time_and_home_ & ~std::int64_t{3}) | home; }

  TimeHook* next_ = nullptr;
  union {
    TimeHook* previous_ = nullptr;
    std::size_t heap_index_;
  };
  std::int64_t time_and_home_ = 0;
};

/// A ring of hooks, which is itself the hook that closes the ring.
class TimeList : public TimeHook {
 public:
  TimeList() { reset(); }

  bool empty() const { return next_ == this; }
  TimeHook& front() const { return *next_; }
  TimeHook& back() const { return *previous_; }

  void push_back(TimeHook& hook) {
    hook.next_ = this;
    hook.previous_ = previous_;
    previous_->next_ = &hook;
    previous_ = &hook;
  }

  /// Takes `hook` out of its list. Returns whether that is now empty.
  static bool unlink(TimeHook& hook) {
    hook.previous_->next_ = hook.next_;
    hook.next_->previous_ = hook.previous_;
    hook.set_home(nowhere);
    return hook.next_ == hook.previous_;
  }

  /// Forgets its hooks without touching them.
  void reset() { next_ = previous_ = this; }
};

}  // namespace tickwork::detail
