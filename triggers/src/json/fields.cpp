#include "fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

Duration microseconds_in(const Value& value) {
  if (const auto* count = std::get_if<std::int64_t>(&value.variant())) return Duration{*count};
  throw InvalidArgument{"it must be text or a whole number of microseconds"};
}

}  // namespace

Fields::Fields(const JobData& data, std::string_view what, std::initializer_list<std::string_view> known)
    : data_{data}, what_{what} {
  for (const auto& [name, value] : data) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw InvalidArgument{fmt::format("{} has no field \"{}\"{}{}", what, excerpt(name),
                                      std::empty(known) ? "" : "; its fields are ", fmt::join(known, ", "))};
  }
}

TimePoint Fields::time(std::string_view name) const {
  const Value& value = require(name);
  const auto* text = std::get_if<std::string>(&value.variant());
  return within(name, [&] { return text ? parse_time(*text) : AnyTime{TimePoint{microseconds_in(value)}}.get(); });
}

Duration Fields::duration(std::string_view name) const {
  const Value& value = require(name);
  const auto* text = std::get_if<std::string>(&value.variant());
  return within(name, [&] { return text ? parse_duration(*text) : AnyDuration{microseconds_in(value)}.get(); });
}

Duration Fields::time_of_day(std::string_view name) const {
  const auto text = get<std::string>(name);
  return within(name, [&] { return parse_time_of_day(text); });
}

void Fields::fail(std::string_view name, std::string_view cause) {
  throw InvalidArgument{fmt::format("\"{}\": {}", name, cause)};
}

const Value* Fields::find(std::string_view name) const {
  // Faster than a binary search for the few fields that there are.
  for (const auto& [candidate, value] : data_) {
    if (candidate == name) return value.is_null() ? nullptr : &value;
  }
  return nullptr;
}

const Value& Fields::require(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  throw InvalidArgument{fmt::format("{} needs the field \"{}\"", what_, name)};
}

std::size_t Fields::position(std::string_view name, std::span<const std::string_view> names) const {
  const auto text = get<std::string>(name);
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) fail(name, fmt::format("\"{}\" is not one of {}", excerpt(text), fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace tickwork::detail
