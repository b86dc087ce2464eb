#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tickwork/time.hpp>

namespace tickwork::redis {

/// What a store URL says.
struct Address {
  /// Throws an InvalidArgument that repeats no part of `url`: in a mistyped one, any part may be the password.
  explicit Address(std::string_view url);

  /// The full name of one of the store's keys. The braces keep them all in one hash slot.
  std::string key(std::string_view part) const { return '{' + prefix + "}:" + std::string{part}; }
  /// Channels are common to all of a server's databases, so this one holds the number.
  std::string hint_channel() const { return key("hints:" + std::to_string(database)); }

  std::string host;
  int port = 6379;
  int database = 0;
  std::string user;
  std::optional<std::string> password;
  std::string prefix = "tickwork";
  Duration timeout = std::chrono::seconds{10};
  /// The URL without its user and password.
  std::string name;
};

}  // namespace tickwork::redis
