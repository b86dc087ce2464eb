#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <tickwork/pooled.hpp>
#include <utility>

namespace tickwork {
namespace detail {

/// Returns whether it was the last. An only owner has no one to race with, and is spared the locked instruction.
[[gnu::always_inline]] inline bool drop_owner(std::atomic<std::uint32_t>& owners) {
  return owners.load(std::memory_order_acquire) == 1 || owners.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace detail

/// The base of objects held by Ref. A copy of the object starts with no owners.
class RefCounted : public Pooled {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted& /*other*/) noexcept {}
  RefCounted& operator=(const RefCounted&) = delete;
  virtual ~RefCounted() = default;

 private:
  template <class>
  friend class Ref;
  mutable std::atomic<std::uint32_t> owners_{0};
};

/// Shared ownership in one word, where a std::shared_ptr would double the size of a stored record.
template <class T>
class Ref {
 public:
  Ref() = default;
  template <class... Arguments>
  static Ref make(Arguments&&... arguments) {
    Ref made;
    made.object_ = new T(std::forward<Arguments>(arguments)...);
    made.object_->owners_.store(1, std::memory_order_relaxed);
    return made;
  }
  /// Shares `object`, which has an owner for as long as this call lasts.
  explicit Ref(T* object) noexcept : object_{object} {
    if (object_) object_->owners_.fetch_add(1, std::memory_order_relaxed);
  }
  Ref(const Ref& other) noexcept : Ref{other.object_} {}
  Ref(Ref&& other) noexcept : object_{std::exchange(other.object_, nullptr)} {}
  template <class U>
    requires std::convertible_to<U*, T*>
  Ref(Ref<U> other) noexcept : object_{std::exchange(other.object_, nullptr)} {}
  [[gnu::always_inline]] Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  // Most that are destroyed have been moved from, which the compiler can see only if this is inlined.
  [[gnu::always_inline]] ~Ref() {
    if (object_ && detail::drop_owner(object_->owners_)) delete object_;
  }

  T* get() const noexcept { return object_; }
  T& operator*() const noexcept { return *object_; }
  T* operator->() const noexcept { return object_; }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool is_only_owner() const noexcept { return object_->owners_.load(std::memory_order_acquire) == 1; }

  friend bool operator==(const Ref&, const Ref&) = default;

 private:
  template <class>
  friend class Ref;
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>::make(std::forward<Arguments>(arguments)...);
}

}  // namespace tickwork
