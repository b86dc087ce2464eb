#pragma once

#include <compare>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>

namespace tickwork {

inline constexpr std::string_view default_group = "DEFAULT";

/// Names a job or a trigger. A string is a name in the default group.
/// To be stored, both parts must be UTF-8 without NUL, not empty, and within limits::name_bytes.
struct Key {
  std::string name;
  std::string group{default_group};

  Key() = default;
  Key(std::string key_name) : name{std::move(key_name)} {}
  Key(std::string_view key_name) : name{key_name} {}
  Key(const char* key_name) : name{key_name} {}
  Key(std::string key_name, std::string key_group) : name{std::move(key_name)}, group{std::move(key_group)} {}

  friend bool operator==(const Key&, const Key&) = default;
  /// By group, then by name, byte by byte: the order of every listing.
  friend std::strong_ordering operator<=>(const Key& a, const Key& b) {
    return a.group != b.group ? a.group <=> b.group : a.name <=> b.name;
  }
};

/// "group.name", or the name alone in the default group.
std::string to_string(const Key& key);
std::ostream& operator<<(std::ostream& out, const Key& key);

}  // namespace tickwork
