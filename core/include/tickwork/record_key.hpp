#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <string_view>
#include <tickwork/key.hpp>
#include <tickwork/ref.hpp>
#include <utility>

namespace tickwork {

/// A Key as stores hold it: immutable, one word, copied without allocating, and with its hash at hand.
/// Things that have only a name, such as job types and nodes, leave the group empty.
class RecordKey {
 public:
  /// No key: false, with an empty name and group, and before every other.
  RecordKey() = default;
  explicit RecordKey(std::string_view name, std::string_view group = {});
  static RecordKey of(const Key& key) { return RecordKey{key.name, key.group}; }

  RecordKey(const RecordKey& other) noexcept : text_{other.text_} {
    if (text_) text_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  RecordKey(RecordKey&& other) noexcept : text_{std::exchange(other.text_, nullptr)} {}
  RecordKey& operator=(RecordKey other) noexcept {
    std::swap(text_, other.text_);
    return *this;
  }
  [[gnu::always_inline]] ~RecordKey() {
    if (text_ && detail::drop_owner(text_->owners)) destroy(text_);
  }

  explicit operator bool() const { return text_ != nullptr; }
  std::string_view name() const { return text_ ? std::string_view{bytes(), text_->name_size} : ""; }
  std::string_view group() const {
    if (!text_) return "";
    return text_->group_size == in_default_group ? default_group
                                                 : std::string_view{bytes() + text_->name_size, text_->group_size};
  }
  Key to_key() const { return {std::string{name()}, std::string{group()}}; }
  /// Copies have the same one. For prefetching, and for a quick test of identity.
  const void* address() const { return text_; }
  /// For tables in memory: it may differ between builds.
  std::size_t hash() const { return text_ ? text_->hash : 0; }

  friend bool operator==(const RecordKey& a, const RecordKey& b) {
    return a.text_ == b.text_ || (a.hash() == b.hash() && a.is_spelled_as(b));
  }
  /// By group, then by name, byte by byte.
  friend std::strong_ordering operator<=>(const RecordKey& a, const RecordKey& b) {
    const auto by_group = a.group() <=> b.group();
    return std::is_neq(by_group) ? by_group : a.name() <=> b.name();
  }

  struct Hash {
    std::size_t operator()(const RecordKey& key) const { return key.hash(); }
  };

 private:
  /// The name and the group follow it, in the same allocation.
  struct Text {
    std::atomic<std::uint32_t> owners;
    std::uint32_t hash;
    std::uint16_t name_size;
    std::uint16_t group_size;

    std::size_t spelled_size() const {
      return std::size_t{name_size} + (group_size == in_default_group ? 0 : group_size);
    }
  };
  /// In place of a size: the default group is not spelled out.
  static constexpr std::uint16_t in_default_group = UINT16_MAX;

  const char* bytes() const { return reinterpret_cast<const char*>(text_ + 1); }
  bool is_spelled_as(const RecordKey& other) const;
  static void destroy(Text* text) noexcept;

  Text* text_ = nullptr;
};

}  // namespace tickwork
