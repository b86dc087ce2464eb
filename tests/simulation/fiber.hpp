#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <vector>

namespace tickwork::simulation {

/// A stack of its own on the calling thread, so that code which blocks can be run in an order that a seed chooses.
class Fiber {
 public:
  Fiber();
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Gives an idle fiber its next piece of work, which must not throw.
  void assign(std::function<void()> work) { work_ = std::move(work); }
  bool is_idle() const { return !work_; }
  /// Runs the work until it ends or calls suspend().
  void resume();
  /// Not to be called while an exception is being handled: those belong to the thread.
  void suspend();

 private:
  static void enter();

  std::function<void()> work_;
  std::vector<std::byte> stack_;
  ucontext_t own_{};
  ucontext_t caller_{};

  // For the sanitizers.
  [[maybe_unused]] const void* caller_stack_ = nullptr;
  [[maybe_unused]] std::size_t caller_stack_size_ = 0;
  [[maybe_unused]] void* own_thread_ = nullptr;
  [[maybe_unused]] void* caller_thread_ = nullptr;
};

}  // namespace tickwork::simulation
