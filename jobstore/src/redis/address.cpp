#include "address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <tickwork/error.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

#include "layout.hpp"

namespace tickwork::redis {
namespace {

[[noreturn]] void refuse_url(std::string_view why) {
  throw InvalidArgument{
      fmt::format("{}. The form is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?prefix=NAME&timeout=10s], with "
                  "characters such as @ / ? # % in a password percent-encoded",
                  why)};
}

std::string checked_prefix(std::string prefix) {
  if (prefix.empty() || prefix.size() > limits::name_bytes || prefix != printable(prefix) ||
      prefix.find_first_of("{}") != std::string::npos) {
    refuse_url("the prefix in the Redis URL must be 1 to 1000 bytes of printable text without braces");
  }
  return prefix;
}

Duration checked_timeout(std::string_view text) {
  constexpr std::string_view rule = "the timeout in the Redis URL must be a duration from 1ms to 1h";
  Duration timeout{};
  try {
    timeout = parse_duration(text);
  } catch (const InvalidArgument&) {
    refuse_url(rule);
  }
  if (timeout < std::chrono::milliseconds{1} || timeout > std::chrono::hours{1}) refuse_url(rule);
  return timeout;
}

int checked_database(std::string_view path) {
  if (path.size() <= 1) return 0;
  const auto number = parse_number<int>(path.substr(1));
  if (!number || *number < 0) refuse_url("the path of the Redis URL is not a database number");
  return *number;
}

}  // namespace

Address::Address(std::string_view url) {
  if (url.starts_with("rediss://")) {
    throw InvalidArgument{"rediss:// needs TLS, which Tickwork's Redis store lacks: use redis:// through a TLS tunnel"};
  }
  const auto parsed = boost::urls::parse_absolute_uri({url.data(), url.size()});
  // An @ beyond the host is the end of a password that was cut short by a / or ?.
  if (!url.starts_with("redis://") || !parsed || std::ranges::count(url, '@') > (parsed->has_userinfo() ? 1 : 0)) {
    refuse_url("the Redis URL is malformed");
  }
  host = parsed->host_address();
  if (host.empty()) refuse_url("the Redis URL has no host");
  if (parsed->has_port()) port = parse_number<std::uint16_t>(std::string{parsed->port()}).value_or(0);
  if (port == 0) refuse_url("the port in the Redis URL is not a number from 1 to 65535");
  database = checked_database(parsed->path());

  if (parsed->has_password()) {
    user = parsed->user();
    password = parsed->password();
  } else if (!parsed->user().empty()) {
    password = parsed->user();  // As redis-cli reads it.
  }
  for (const auto& parameter : parsed->params()) {
    if (parameter.key == "prefix") {
      prefix = checked_prefix(parameter.value);
    } else if (parameter.key == "timeout") {
      timeout = checked_timeout(parameter.value);
    } else if (!parameter.key.empty()) {
      refuse_url("the Redis URL has a parameter other than prefix and timeout");
    }
  }
  name = fmt::format("redis://{}:{}/{}?prefix={}", std::string{parsed->encoded_host()}, port, database, prefix);
}

}  // namespace tickwork::redis
