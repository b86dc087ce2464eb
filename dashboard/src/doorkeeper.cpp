#include "doorkeeper.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::web {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

/// Any port will do, since a tunnel or a proxy has its own.
std::string_view without_port(std::string_view host) {
  const auto colon = host.find_last_not_of("0123456789");
  return colon != std::string_view::npos && host[colon] == ':' ? host.substr(0, colon) : host;
}

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (::getentropy(bits.data(), sizeof bits) != 0) throw Error{"the system gave no random bytes for a token"};
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

/// Its time depends on the length of `offered` alone. `secret` is not empty.
bool equals_in_constant_time(std::string_view offered, std::string_view secret) {
  volatile std::size_t difference = offered.size() ^ secret.size();
  for (std::size_t i = 0; i < offered.size(); ++i) {
    difference = difference | static_cast<unsigned char>(offered[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

Doorkeeper::Doorkeeper(const DashboardOptions& options) : hosts_{"localhost", "127.0.0.1", "[::1]"} {
  constexpr std::size_t longest_token = 1024;
  const char* variable = std::getenv("TICKWORK_TOKEN");
  token_ = trimmed(options.token.empty() && variable ? variable : options.token);
  if (!is_visible_ascii(token_) || token_.size() > longest_token) {
    throw InvalidArgument{fmt::format("{} must be up to {} ASCII letters, digits and signs, with no space",
                                      options.token.empty() ? "TICKWORK_TOKEN" : "the dashboard's token",
                                      longest_token)};
  }
  token_is_random_ = token_.empty();
  if (token_is_random_) token_ = random_token();

  for (const std::string& host : options.hosts) {
    if (without_port(host).empty() || !is_visible_ascii(host) || host.find_first_of("/*") != std::string::npos) {
      throw InvalidArgument{fmt::format(
          "a host of the dashboard must be a name such as jobs.example.com, and not \"{}\"", printable(host))};
    }
    hosts_.push_back(lower_case(without_port(host)));
  }
}

std::optional<Response> Doorkeeper::turn_away(const Request& request) const {
  const std::string host = lower_case(request.host);
  const std::string_view name = without_port(host);
  if (name != request.local_address && std::ranges::find(hosts_, name) == hosts_.end()) {
    return error_response(403, "this host name is not one of those that the dashboard was told to answer to");
  }
  if (const std::string origin = lower_case(request.origin.value_or(""));
      request.origin && origin != "http://" + host && origin != "https://" + host) {
    return error_response(403, "requests from other origins are refused");
  }
  return std::nullopt;
}

bool Doorkeeper::has_token(const Request& request) const {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.authorization;
  return lower_case(header.substr(0, scheme.size())) == scheme &&
         equals_in_constant_time(trimmed(header.substr(scheme.size())), token_);
}

}  // namespace tickwork::web
