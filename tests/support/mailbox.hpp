#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace tickwork {

/// Hands values from other threads to the test. A wait that lasts two minutes throws.
template <class Item>
class Mailbox {
 public:
  void put(Item item) {
    const std::lock_guard lock{mutex_};
    items_.push_back(std::move(item));
    arrived_.notify_all();
  }

  /// Removes the oldest, once there is one.
  Item take() {
    const std::unique_lock lock = holding(1);
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  /// All that it holds, once that is at least `count`.
  std::vector<Item> await(std::size_t count) {
    const std::unique_lock lock = holding(count);
    return {items_.begin(), items_.end()};
  }

 private:
  std::unique_lock<std::mutex> holding(std::size_t count) {
    std::unique_lock lock{mutex_};
    if (!arrived_.wait_for(lock, std::chrono::minutes{2}, [&] { return items_.size() >= count; })) {
      throw std::runtime_error{"too little arrived in the mailbox"};
    }
    return lock;
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Item> items_;
};

}  // namespace tickwork
