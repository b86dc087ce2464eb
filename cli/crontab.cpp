// tickwork crontab

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <tickwork/text.hpp>

#include "files.hpp"
#include "output.hpp"
#include "store.hpp"

namespace tickwork::cli {
namespace {

StoredCrontab place_of(const Call& call, OpenMode mode) {
  const auto file = call.value("--of");
  return file ? StoredCrontab{store_of(call, mode), *file} : StoredCrontab{store_of(call, mode)};
}

[[noreturn]] void throw_no_crontab() { throw NotFound{"no crontab for " + user_name()}; }

/// A store that is yet to be made has no table, which scripts expect to be told in cron's words.
StoredCrontab existing_place(const Call& call, OpenMode mode) {
  try {
    return place_of(call, mode);
  } catch (const NotFound&) {
    throw_no_crontab();
  }
}

/// Like crontab(1), it is silent but for warnings.
void report_table(const Call& call, const Crontab& table, const char* done) {
  for (const std::string& warning : table.warnings()) note("warning: " + warning);
  if (call.json())
    print_json(JobData{{"done", done}, {"jobs", table.entries().size()}, {"warnings", table.warnings()}});
}

void list_table(const Call& call) {
  const auto text = existing_place(call, OpenMode::read_only).text();
  if (!text) throw_no_crontab();
  if (call.json()) return print_json(JobData{{"text", to_utf8(*text)}});
  ::isatty(STDOUT_FILENO) != 0 ? print_block(*text) : write_raw(*text);
}

/// Returns whether the editor ended well.
bool run_editor(const std::string& file) {
  constexpr const char* script = R"sh(eval "exec ${VISUAL:-${EDITOR:-$(command -v editor || echo vi)}} \"\$1\"")sh";
  const std::array<const char*, 6> words{"sh", "-c", script, "tickwork", file.c_str(), nullptr};
  pid_t editor = 0;
  if (::posix_spawn(&editor, "/bin/sh", nullptr, nullptr, const_cast<char* const*>(words.data()), environ) != 0) {
    return false;
  }
  // Ctrl-C is meant for the editor.
  const auto handler = std::signal(SIGINT, SIG_IGN);
  int status = 1;
  TEMP_FAILURE_RETRY(::waitpid(editor, &status, 0));
  std::signal(SIGINT, handler);
  return status == 0;
}

bool user_wants_another_try() {
  if (::isatty(STDIN_FILENO) == 0) return false;
  std::cerr << "Edit it again? [Y/n] ";
  std::string reply;
  return std::getline(std::cin, reply) && !reply.starts_with('n') && !reply.starts_with('N');
}

Crontab edit_until_good(const std::string& file) {
  for (;;) {
    if (!run_editor(file)) throw Error{"the editor failed"};
    try {
      return read_crontab(file);
    } catch (const BadCrontab& error) {
      note(error.what());
      if (!user_wants_another_try()) throw Error{"the old table stays in force"};
    }
  }
}

void edit_table(const Call& call) {
  StoredCrontab place = place_of(call, OpenMode::create);
  const std::optional<std::string> before = place.text();
  const std::string draft = before.value_or("# minute  hour  day of month  month  day of week  command\n");
  ScratchFile file{std::filesystem::temp_directory_path() / "crontab."};
  if (!(std::ofstream{file.path(), std::ios::binary} << draft << std::flush))
    throw_file_error("cannot write", file.path());
  try {
    const Crontab table = edit_until_good(file.path());
    if (table.text() == draft) return note("no changes were made");
    if (place.text() != before) throw Error{"the table was changed by someone else meanwhile, and stays so"};
    place.install(table);
    report_table(call, table, "installed");
  } catch (const Error& error) {
    file.keep();
    throw Error{fmt::format("{}; your edits are in {}", error.what(), file.path())};
  }
}

void manage_crontab(const Call& call) {
  if (const auto user = call.value("--user")) check_user(*user);
  const std::string_view action = call.one_of({"FILE", "--list", "--edit", "--remove"});
  if (action != "FILE") call.at_most_one_of({action, "--check"});
  if (action == "FILE" || action == "--edit") call.at_most_one_of({action, "--of"});
  if (action == "--list") return list_table(call);
  if (action == "--edit") return edit_table(call);
  if (action == "--remove") {
    if (!existing_place(call, OpenMode::existing).remove()) throw_no_crontab();
    if (call.json()) print_json(JobData{{"done", "removed"}});
    return;
  }
  const Crontab table = read_crontab(call.required("FILE"));
  if (!call.has("--check")) place_of(call, OpenMode::create).install(table);
  report_table(call, table, call.has("--check") ? "checked" : "installed");
}

}  // namespace

Subcommand crontab_subcommand() {
  return {"crontab",
          "Install, list, edit or remove the store's crontab",
          {{"[FILE]", "", "Install this table; - is standard input"},
           {"-l,--list", "", "Print the table as it was written"},
           {"-e,--edit", "", "Edit the table with VISUAL or EDITOR"},
           {"-r,--remove", "", "Remove the table"},
           {"-T,-n,--check", "", "Only check FILE"},
           {"--of", "PATH", "With -l or -r: the table that run --crontab PATH stored"},
           {"-u,--user", "USER", "Only your own name: jobs run as the invoking user"}},
          {"crontab my.crontab", "crontab -e", "crontab --check my.crontab"},
          manage_crontab};
}

}  // namespace tickwork::cli
