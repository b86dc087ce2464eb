#include "parameters.hpp"

#include <fmt/core.h>

#include <charconv>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::web {

Parameters::Parameters(const Request& request, std::string_view known) : request_{request} {
  const std::string words = fmt::format(" {} ", known);
  for (const auto& [name, value] : request.query) {
    if (name.empty() || (name.find(' ') == std::string::npos && words.find(' ' + name + ' ') != std::string::npos))
      continue;
    throw InvalidArgument{fmt::format("{} has no parameter \"{}\"; it takes: {}", request.path, printable(name),
                                      known.empty() ? "none" : known)};
  }
}

void Parameters::refuse(std::string_view name, std::string_view why) const {
  throw InvalidArgument{fmt::format("{} \"{}\" {}", name, printable(text(name).value_or("")), why)};
}

std::optional<std::string> Parameters::text(std::string_view name) const {
  const auto found = request_.query.find(name);
  return found == request_.query.end() || found->second.empty() ? std::nullopt : std::optional{found->second};
}

std::string Parameters::required(std::string_view name) const {
  if (auto value = text(name)) return *value;
  throw InvalidArgument{fmt::format("{} needs the parameter \"{}\"", request_.path, name)};
}

std::optional<std::uint64_t> Parameters::number(std::string_view name, std::uint64_t most) const {
  const auto digits = text(name);
  if (!digits) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), value);
  if (error != std::errc{} || end != digits->data() + digits->size() || value < 1 || value > most) {
    refuse(name, fmt::format("is not a number from 1 to {}", most));
  }
  return value;
}

bool Parameters::flag(std::string_view name) const {
  const std::string value = text(name).value_or("false");
  if (value != "true" && value != "false") refuse(name, "is neither true nor false");
  return value == "true";
}

Key Parameters::key() const { return {required("name"), text("group").value_or(std::string{default_group})}; }

}  // namespace tickwork::web
