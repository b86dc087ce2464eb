#include "postgres/settings.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <tickwork/parse_time.hpp>
#include <tickwork/postgres_job_store.hpp>
#include <tickwork/text.hpp>

namespace tickwork::postgres {
namespace {

constexpr auto nowhere = std::string_view::npos;

[[noreturn]] void refuse_url(std::string_view why) {
  throw InvalidArgument{fmt::format("the PostgreSQL URL cannot be used: {}", why)};
}

/// Whether all of `text` is a number, which is then in `number`.
template <class Number>
bool read_number(std::string_view text, Number& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size();
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      if (at + 2 >= text.size() || !read_number(text.substr(at + 1, 2), byte, 16)) refuse_url("write % as %25");
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

Milliseconds read_timeout(std::string_view text) {
  constexpr std::string_view rule = "timeout is a duration from 100ms to 1h, such as 15s";
  Duration timeout{};
  try {
    timeout = parse_duration(text);
  } catch (const InvalidArgument&) {
    refuse_url(rule);
  }
  if (timeout < Milliseconds{100} || timeout > std::chrono::hours{1}) refuse_url(rule);
  return std::chrono::ceil<Milliseconds>(timeout);
}

/// Returns false for a parameter that is libpq's.
bool take_parameter(Settings& settings, std::string_view parameter) {
  const std::string_view key = parameter.substr(0, parameter.find('='));
  const auto value = [&] { return percent_decoded(parameter.substr(std::min(key.size() + 1, parameter.size()))); };
  if (key == "schema") {
    settings.schema = value();
  } else if (key == "timeout") {
    settings.timeout = read_timeout(value());
  } else if (key == "pool_size") {
    if (!read_number(value(), settings.pool_size) || settings.pool_size == 0) refuse_url("pool_size is 1 or more");
  } else if (key == "listen") {
    if (value() != "on" && value() != "off") refuse_url("listen is on or off");
    settings.listens = value() == "on";
  } else {
    return false;
  }
  return true;
}

/// Where the parameters start. Refuses what would make libpq take part of a password for a user, host or database,
/// because its messages repeat those.
std::size_t find_query(std::string_view url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) refuse_url("it starts with postgresql://");
  if (url.find('\0') != nowhere) refuse_url("it holds a NUL");
  const std::size_t start = url.find("//") + 2;
  const std::size_t mark = url.find_first_of("@/", start);
  const std::size_t host = mark != nowhere && url[mark] == '@' ? mark + 1 : start;
  const std::size_t query = std::min(url.find('?', host), url.size());
  if (url.find('@', host) < query || url.substr(0, host).find("password=") != nowhere) {
    refuse_url("in a user name or password, write @ as %40 and / as %2F");
  }
  return query;
}

std::string describe(const Settings& settings) {
  char* error = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
      PQconninfoParse(settings.url.c_str(), &error), PQconninfoFree};
  const std::unique_ptr<char, decltype(&PQfreemem)> owned_error{error, PQfreemem};
  if (!options) {
    // libpq goes on to quote what it did not like.
    const std::string_view why = error ? error : "out of memory";
    const std::string_view words = why.substr(0, why.find_first_of(":\"\n"));
    refuse_url(words.substr(0, words.find_last_not_of(' ') + 1));
  }
  const auto value_of = [&](std::string_view keyword) -> std::string_view {
    const PQconninfoOption* option = options.get();
    while (option->keyword && option->keyword != keyword) ++option;
    return option->keyword && option->val ? option->val : "";
  };
  const std::string_view user = value_of("user");
  const std::string_view port = value_of("port");
  if (port.find_first_not_of("0123456789,") != nowhere) refuse_url("the port is not a number");
  return printable(fmt::format("postgresql://{}{}{}{}{}/{}?schema={}", user, user.empty() ? "" : "@", value_of("host"),
                               port.empty() ? "" : ":", port, value_of("dbname"), settings.schema));
}

}  // namespace

Settings parse_url(std::string_view url) {
  const std::size_t query = find_query(url);
  Settings settings{
      .url = std::string{url.substr(0, query)}, .name = {}, .schema = std::string{PostgresJobStore::default_schema}};
  char separator = '?';
  for (std::size_t start = query + 1; start < url.size();) {
    const std::string_view parameter = url.substr(start, url.find('&', start) - start);
    start += parameter.size() + 1;
    if (!take_parameter(settings, parameter)) (settings.url += std::exchange(separator, '&')) += parameter;
  }
  settings.name = describe(settings);
  return settings;
}

std::string quote_schema(std::string_view schema) {
  constexpr std::size_t longest_identifier = 63;
  if (schema.empty() || schema.size() > longest_identifier || !is_utf8(schema) || schema.find('\0') != nowhere ||
      schema.starts_with("pg_") || schema.starts_with('$')) {
    throw InvalidArgument{"a schema's name is 1 to 63 bytes of UTF-8, and does not start with pg_ or $"};
  }
  std::string quoted = "\"";
  for (const char letter : schema) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace tickwork::postgres
