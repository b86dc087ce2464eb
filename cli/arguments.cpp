// The only file that knows CLI11.

#include <CLI/CLI.hpp>
#include <algorithm>

#include "output.hpp"
#include "subcommand.hpp"

namespace tickwork::cli {
namespace {

constexpr std::array<Option, 2> common_options{{
    {"--store", "URL", "sqlite:PATH, postgresql://... or redis://...; or set TICKWORK_STORE"},
    {"--json", "", "Print JSON, for programs"},
}};

constexpr const char* overview = R"(Examples:
  tickwork next "30 2 * * MON-FRI" --zone Europe/Berlin
  tickwork add backup --cron "0 3 * * *" -- restic backup /srv
  tickwork run
  tickwork --store sqlite:jobs.db history --outcome failed
  tickwork add --help

The default store is sqlite:$XDG_STATE_HOME/tickwork/tickwork.db, usually under ~/.local/state.
The exit status is 0, 1 for a failure, or 2 for a wrong call.)";

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
bool is_bracketed(const Option& option) { return option.names.starts_with('['); }

std::string names_of(const Option& option) {
  return std::string{is_bracketed(option) ? option.names.substr(1, option.names.size() - 2) : option.names};
}

void declare_options(CLI::App& app, std::span<const Option> options) {
  for (const Option& option : options) {
    const std::string names = names_of(option);
    const std::string help{option.help};
    if (option.value.empty() && !is_positional(option)) {
      app.add_flag(names, help)->disable_flag_override();
      continue;
    }
    CLI::Option* added = app.add_option(names, CLI::callback_t{[](const CLI::results_t&) { return true; }}, help);
    added->type_name(std::string{option.value});
    if (option.repeats) added->take_all();
  }
}

void collect_options(const CLI::App& app, Call& call) {
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0) call.given[option->get_name()] = option->results();
  }
}

/// After "--", a word that starts with a hyphen can be a name too.
void take_positionals(const Subcommand& subcommand, Call& call) {
  for (const Option& option : subcommand.options) {
    if (!is_positional(option) || call.has(names_of(option))) continue;
    if (call.command.empty() || subcommand.takes_command) {
      if (!is_bracketed(option)) call.required(option.names);
      continue;
    }
    call.given[names_of(option)] = {call.command.front()};
    call.command.erase(call.command.begin());
  }
  if (!call.command.empty() && !subcommand.takes_command)
    throw InvalidArgument{"\"" + call.command.front() + "\" was not expected; see --help"};
}

}  // namespace

std::optional<Invocation> read_arguments(std::span<const Subcommand> subcommands, std::vector<std::string> words) {
  CLI::App app{"Runs commands on a schedule, and operates the store of any Tickwork application.", "tickwork"};
  app.set_version_flag("--version", "tickwork " TICKWORK_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  declare_options(app, common_options);
  for (const Subcommand& subcommand : subcommands) {
    CLI::App& added = *app.add_subcommand(std::string{subcommand.name}, std::string{subcommand.summary});
    declare_options(added, subcommand.options);
    declare_options(added, common_options);
    std::string examples = "Examples:";
    for (const std::string_view example : subcommand.examples) (examples += "\n  tickwork ") += example;
    added.footer(examples);
  }
  app.footer(overview);

  // CLI11 never sees a command's words, which it would split and unquote.
  Call call;
  const auto separator = std::ranges::find(words, "--");
  if (separator != words.end()) call.command.assign(separator + 1, words.end());
  words.erase(separator, words.end());
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer, answer);
    write_raw(answer.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument{std::string{error.what()} + "; see --help"};
  }
  if (app.get_subcommands().empty()) throw InvalidArgument{"a subcommand is missing; see tickwork --help"};

  const CLI::App& chosen = *app.get_subcommands().front();
  const Subcommand& subcommand = *std::ranges::find(subcommands, chosen.get_name(), &Subcommand::name);
  collect_options(app, call);
  collect_options(chosen, call);
  take_positionals(subcommand, call);
  return Invocation{&subcommand, std::move(call)};
}

}  // namespace tickwork::cli
