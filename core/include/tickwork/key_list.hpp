#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <tickwork/record_key.hpp>
#include <utility>

namespace tickwork {

/// A list of keys in one word, for records that exist by the million and mostly have none. A change copies it.
class KeyList {
 public:
  using value_type = RecordKey;
  using const_iterator = const RecordKey*;

  KeyList() = default;
  KeyList(std::initializer_list<RecordKey> keys) : KeyList{{keys.begin(), keys.size()}, {}} {}
  /// The keys of `first`, and then those of `second`.
  KeyList(std::span<const RecordKey> first, std::span<const RecordKey> second);
  KeyList(const KeyList& other) : KeyList{other, {}} {}
  KeyList(KeyList&& other) noexcept : size_{std::exchange(other.size_, nullptr)} {}
  KeyList& operator=(KeyList other) noexcept {
    std::swap(size_, other.size_);
    return *this;
  }
  ~KeyList() {
    if (size_) destroy();
  }

  bool empty() const { return size_ == nullptr; }
  std::size_t size() const { return size_ ? *size_ : 0; }
  const RecordKey* begin() const { return size_ ? reinterpret_cast<const RecordKey*>(size_ + 1) : nullptr; }
  const RecordKey* end() const { return begin() + size(); }
  bool contains(const RecordKey& key) const;

  void push_back(const RecordKey& key) { *this = KeyList{*this, {&key, 1}}; }
  void erase(const RecordKey& key);

  friend bool operator==(const KeyList& a, const KeyList& b);

 private:
  void destroy() noexcept;

  /// The keys follow it, in the same allocation.
  std::size_t* size_ = nullptr;
};

}  // namespace tickwork
