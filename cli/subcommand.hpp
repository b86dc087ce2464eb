#pragma once

/// How a subcommand is described and called.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tickwork/error.hpp>
#include <vector>

namespace tickwork::cli {

/// What the user typed, by the long names of the options: "--zone", or "NAME" for a positional one.
class Call {
 public:
  bool has(std::string_view option) const { return given.contains(option); }
  bool json() const { return has("--json"); }
  std::optional<std::string> value(std::string_view option) const;
  /// The same, but throws InvalidArgument where it is missing.
  std::string required(std::string_view option) const;
  std::vector<std::string> values(std::string_view option) const;
  /// Throws InvalidArgument unless it is a whole number from `low` to `high`.
  std::int64_t number(std::string_view option, std::int64_t fallback, std::int64_t low, std::int64_t high) const;

  /// `read(value)`, if the option was given. An InvalidArgument gains the option's name.
  template <class Read>
  auto parsed(std::string_view option, Read read) const -> std::optional<decltype(read(std::string{}))> {
    try {
      if (const auto text = value(option)) return read(*text);
      return std::nullopt;
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{std::string{option} + ": " + error.what()};
    }
  }

  /// Which of `options` was given, or empty. Throws InvalidArgument for more than one.
  std::string_view at_most_one_of(std::initializer_list<std::string_view> options) const;
  /// The same, and for none.
  std::string_view one_of(std::initializer_list<std::string_view> options) const;

  std::map<std::string, std::vector<std::string>, std::less<>> given;
  /// What follows "--", for a subcommand that `takes_command`.
  std::vector<std::string> command;
};

struct Option {
  /// "-n,--count", or for a positional one "NAME", or "[NAME]" if it may be left out.
  std::string_view names;
  /// What its value is called in the help. Empty for a flag, and for a positional one.
  std::string_view value;
  std::string_view help;
  bool repeats = false;
};

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  /// Apart from --store and --json, which all have.
  std::vector<Option> options;
  std::vector<std::string_view> examples;
  /// Throws InvalidArgument for a wrong call, and anything else for a failure.
  void (*run)(const Call&);
  bool takes_command = false;
};

struct Invocation {
  const Subcommand* subcommand;
  Call call;
};

/// None if --help or --version has been answered. Throws InvalidArgument.
std::optional<Invocation> read_arguments(std::span<const Subcommand> subcommands, std::vector<std::string> words);

Subcommand next_subcommand();
Subcommand list_subcommand();
Subcommand show_subcommand();
Subcommand history_subcommand();
Subcommand explain_subcommand();
Subcommand status_subcommand();
Subcommand add_subcommand();
Subcommand pause_subcommand();
Subcommand resume_subcommand();
Subcommand trigger_subcommand();
Subcommand interrupt_subcommand();
Subcommand retry_subcommand();
Subcommand remove_subcommand();
Subcommand run_subcommand();
Subcommand dashboard_subcommand();
Subcommand crontab_subcommand();
Subcommand export_subcommand();
Subcommand import_subcommand();

}  // namespace tickwork::cli
