#pragma once

#include <tickwork/key.hpp>

#include "http.hpp"

namespace tickwork::web {

/// A request's query. Each method throws an InvalidArgument that names the parameter at fault. An empty value counts
/// as left out.
class Parameters {
 public:
  /// Refuses any that is not one of `known`, which are separated by spaces: a misspelt "group" must not pick another
  /// job.
  Parameters(const Request& request, std::string_view known);

  std::optional<std::string> text(std::string_view name) const;
  std::string required(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name, std::uint64_t most) const;
  bool flag(std::string_view name) const;
  /// From "name" and "group".
  Key key() const;

  /// `named` gives the value that a word stands for, if it stands for one.
  auto choice(std::string_view name, const auto& named) const {
    const auto word = text(name);
    const auto value = named(word.value_or(""));
    if (word && !value) refuse(name, "is not known");
    return value;
  }

 private:
  [[noreturn]] void refuse(std::string_view name, std::string_view why) const;

  const Request& request_;
};

}  // namespace tickwork::web
