#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <tickwork/error.hpp>
#include <type_traits>
#include <utility>

namespace tickwork {

namespace detail {
struct TimerNode;
class TimerEngine;
}  // namespace detail

enum class TimerState : std::uint8_t { scheduled, running, done, cancelled };

/// Refers to a task of a Timer. It is one word, may be copied, and may outlive the timer. Dropping it cancels nothing.
class TimerHandle {
 public:
  /// Refers to no task: false, and cancelled.
  TimerHandle() = default;
  TimerHandle(const TimerHandle& other) noexcept;
  TimerHandle(TimerHandle&& other) noexcept : node_{std::exchange(other.node_, nullptr)} {}
  TimerHandle& operator=(TimerHandle other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~TimerHandle() {
    if (node_) release();
  }

  /// No run starts after this; one that is under way goes on, and is not waited for. Returns false, and changes
  /// nothing, if the task is done, cancelled, or in its last run. O(1), from any thread.
  bool cancel() const;
  TimerState state() const;
  explicit operator bool() const { return node_ != nullptr; }

 private:
  friend class detail::TimerEngine;
  /// Takes over one of the node's counted references.
  explicit TimerHandle(detail::TimerNode* node) : node_{node} {}
  void release() noexcept;

  detail::TimerNode* node_ = nullptr;
};

/// What a Timer runs: any callable, even a move-only one, that takes nothing or its own `const TimerHandle&`.
/// One of up to two words needs no allocation of its own.
class TimerTask {
 public:
  TimerTask() = default;

  template <class Callable>
    requires(std::invocable<Callable&> || std::invocable<Callable&, const TimerHandle&>)
  TimerTask(Callable callable) {
    if constexpr (std::is_pointer_v<Callable>) {
      if (!callable) throw InvalidArgument{"a timer's task is a null pointer"};
    }
    constexpr bool fits = sizeof(Callable) <= sizeof(Storage);
    constexpr bool aligned = alignof(Callable) <= alignof(void*);
    if constexpr (fits && aligned && std::is_nothrow_move_constructible_v<Callable>) {
      hold(std::move(callable));
    } else {
      hold([boxed = std::make_unique<Callable>(std::move(callable))](const TimerHandle& self) { call(*boxed, self); });
    }
  }

  TimerTask(TimerTask&& other) noexcept { take(other); }
  TimerTask& operator=(TimerTask&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }
  ~TimerTask() { reset(); }

  explicit operator bool() const { return operations_ != nullptr; }
  void run(const TimerHandle& self) { operations_->run(storage_.data(), self); }

 private:
  using Storage = std::array<std::byte, 2 * sizeof(void*)>;
  struct Operations {
    void (*run)(void* held, const TimerHandle& self);
    /// Destroys what is held, after moving it to `target` unless that is null.
    void (*move_out)(void* held, void* target) noexcept;
  };

  template <class Callable>
  static void call(Callable& callable, const TimerHandle& self) {
    if constexpr (std::invocable<Callable&>) {
      static_cast<void>(callable());
    } else {
      static_cast<void>(callable(self));
    }
  }

  template <class Held>
  void hold(Held callable) {
    static constexpr Operations operations{
        [](void* held, const TimerHandle& self) { call(*std::launder(static_cast<Held*>(held)), self); },
        [](void* held, void* target) noexcept {
          Held* source = std::launder(static_cast<Held*>(held));
          if (target) ::new (target) Held(std::move(*source));
          std::destroy_at(source);
        }};
    ::new (storage_.data()) Held(std::move(callable));
    operations_ = &operations;
  }

  void take(TimerTask& other) noexcept {
    operations_ = std::exchange(other.operations_, nullptr);
    if (operations_) operations_->move_out(other.storage_.data(), storage_.data());
  }

  void reset() noexcept {
    if (const Operations* operations = std::exchange(operations_, nullptr))
      operations->move_out(storage_.data(), nullptr);
  }

  alignas(void*) Storage storage_{};
  const Operations* operations_ = nullptr;
};

}  // namespace tickwork
