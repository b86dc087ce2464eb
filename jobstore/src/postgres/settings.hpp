#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace tickwork::postgres {

using Milliseconds = std::chrono::milliseconds;
using Instant = std::chrono::steady_clock::time_point;

/// What a store URL says.
struct Settings {
  /// For libpq: without our own parameters, and with the password.
  std::string url;
  /// For people: without the password.
  std::string name;
  std::string schema;
  Milliseconds timeout = std::chrono::seconds{15};
  std::size_t pool_size = 8;
  bool listens = true;

  /// How long a node may be silent while it holds locks, and a server when it is asked something trivial.
  Milliseconds stall_limit() const { return timeout / 3; }
};

/// Throws an InvalidArgument that repeats no part of `url`.
Settings parse_url(std::string_view url);

/// The name as an SQL identifier. Throws InvalidArgument for one that PostgreSQL would cut short or treat specially.
std::string quote_schema(std::string_view schema);

}  // namespace tickwork::postgres
