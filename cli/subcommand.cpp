#include "subcommand.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tickwork::cli {

std::vector<std::string> Call::values(std::string_view option) const {
  const auto found = given.find(option);
  return found == given.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::string> Call::value(std::string_view option) const {
  const std::vector<std::string> all = values(option);
  return all.empty() ? std::nullopt : std::optional{all.back()};
}

std::string Call::required(std::string_view option) const {
  if (auto text = value(option)) return *text;
  throw InvalidArgument{fmt::format("{} is missing; see --help", option)};
}

std::int64_t Call::number(std::string_view option, std::int64_t fallback, std::int64_t low, std::int64_t high) const {
  const auto read = [&](const std::string& text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size() && number >= low && number <= high) return number;
    throw InvalidArgument{fmt::format("\"{}\" is not a whole number from {} to {}", text, low, high)};
  };
  return parsed(option, read).value_or(fallback);
}

std::string_view Call::at_most_one_of(std::initializer_list<std::string_view> options) const {
  std::string_view chosen;
  for (const std::string_view option : options) {
    if (!has(option)) continue;
    if (!chosen.empty()) throw InvalidArgument{fmt::format("{} and {} do not go together", chosen, option)};
    chosen = option;
  }
  return chosen;
}

std::string_view Call::one_of(std::initializer_list<std::string_view> options) const {
  const std::string_view chosen = at_most_one_of(options);
  if (chosen.empty()) throw InvalidArgument{fmt::format("give one of {}; see --help", fmt::join(options, ", "))};
  return chosen;
}

}  // namespace tickwork::cli
