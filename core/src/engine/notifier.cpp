#include "engine/notifier.hpp"

#include "engine/engine.hpp"
#include "engine/own_thread.hpp"

namespace tickwork::detail {

Notifier::Notifier(Engine& engine) : engine_{engine}, thread_{[this] { run(); }} {}

void Notifier::post(Events events) {
  if (events.empty()) return;
  const std::lock_guard lock{mutex_};
  if (finishing_) return;
  if (queue_.empty()) {
    queue_ = std::move(events);
  } else {
    std::ranges::move(events, std::back_inserter(queue_));
  }
  if (!std::exchange(working_, true)) {
    engine_.clock.begin_work();
    posted_.notify_one();
  }
}

void Notifier::post(Event event) {
  Events events;
  events.push_back(std::move(event));
  post(std::move(events));
}

bool Notifier::is_behind() {
  constexpr std::size_t most_waiting = 50'000;
  const std::lock_guard lock{mutex_};
  node_waits_ = queue_.size() >= most_waiting;
  return node_waits_;
}

void Notifier::finish() {
  {
    const std::lock_guard lock{mutex_};
    finishing_ = true;
    posted_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Notifier::run() {
  const OwnThread own{engine_};
  std::unique_lock lock{mutex_};
  for (;;) {
    posted_.wait(lock, [this] { return working_ || finishing_; });
    if (!working_) return;
    while (!queue_.empty()) {
      Events events = std::exchange(queue_, {});
      const bool wake_node = std::exchange(node_waits_, false);
      lock.unlock();
      if (wake_node) engine_.waker.wake();
      for (const Event& event : events) engine_.audience.tell(event);
      events.clear();
      lock.lock();
    }
    working_ = false;
    engine_.clock.end_work();
  }
}

}  // namespace tickwork::detail
