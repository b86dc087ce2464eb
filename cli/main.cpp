#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <ios>

#include "output.hpp"
#include "subcommand.hpp"

namespace tickwork::cli {
namespace {

/// In the order of the help.
std::vector<Subcommand> all_subcommands() {
  return {
      // Looking
      next_subcommand(),
      list_subcommand(),
      show_subcommand(),
      history_subcommand(),
      explain_subcommand(),
      status_subcommand(),
      // Acting
      add_subcommand(),
      pause_subcommand(),
      resume_subcommand(),
      trigger_subcommand(),
      interrupt_subcommand(),
      retry_subcommand(),
      remove_subcommand(),
      crontab_subcommand(),
      export_subcommand(),
      import_subcommand(),
      // Serving
      run_subcommand(),
      dashboard_subcommand(),
  };
}

/// Undoes what a parent may have left: a closed standard descriptor, whose number the store would take, and an
/// ignored SIGCHLD, which loses exit statuses.
void settle_process() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  std::signal(SIGCHLD, SIG_DFL);
  std::ios::sync_with_stdio(false);
}

}  // namespace
}  // namespace tickwork::cli

int main(int count, char** words) {
  using namespace tickwork::cli;
  settle_process();
  try {
    const std::vector<Subcommand> subcommands = all_subcommands();
    if (const auto invocation = read_arguments(subcommands, {words + 1, words + count})) {
      invocation->subcommand->run(invocation->call);
    }
    flush_output();
    return 0;
  } catch (const tickwork::InvalidArgument& error) {
    note(error.what());
    return 2;
  } catch (const std::exception& error) {
    note(error.what());
    return 1;
  }
}
