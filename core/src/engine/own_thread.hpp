#pragma once

#include <utility>

namespace tickwork::detail {

struct Engine;

/// Marks the present thread as working for a scheduler, which therefore must not wait for itself on it.
class OwnThread {
 public:
  explicit OwnThread(const Engine& engine) : outer_{std::exchange(current, &engine)} {}
  ~OwnThread() { current = outer_; }
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;

  static bool works_for(const Engine& engine) { return current == &engine; }

 private:
  static inline thread_local const Engine* current = nullptr;
  const Engine* outer_;
};

}  // namespace tickwork::detail
