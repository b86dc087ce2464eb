#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "rules/events.hpp"

namespace tickwork::detail {

struct Engine;

/// The thread that tells listeners, in order, what the node has committed, so that a slow one delays no heartbeat.
class Notifier {
 public:
  explicit Notifier(Engine& engine);
  ~Notifier() { finish(); }
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;

  void post(Events events);
  void post(Event event);
  /// Whether so much waits that the node should claim no more. If so, the node is woken when that has passed.
  bool is_behind();
  /// Tells what is left, and ends the thread.
  void finish();

 private:
  void run();

  Engine& engine_;
  std::mutex mutex_;
  std::condition_variable posted_;
  Events queue_;
  bool working_ = false;
  bool finishing_ = false;
  bool node_waits_ = false;
  std::thread thread_;
};

}  // namespace tickwork::detail
