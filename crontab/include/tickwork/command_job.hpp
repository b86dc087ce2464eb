#pragma once

/// A job that runs a program. Whoever can write to the store can run anything as this process's user, so no scheduler
/// runs such jobs until register_command_job is called.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/scheduler.hpp>
#include <vector>

namespace tickwork {

inline constexpr std::string_view command_job_type = "command";

/// What a command job runs. It is the job's data.
struct Command {
  /// The program, which is looked for in PATH unless it has a slash, and its arguments. No shell sees them.
  std::vector<std::string> arguments{};
  /// Variables to add, each with a text.
  JobData environment{};
  /// Empty is the scheduler's working folder, or HOME for `like_cron`.
  std::string directory{};
  /// Its standard input.
  std::string input{};
  /// It starts from cron's few variables and not from the scheduler's, and its output is mailed as MAILTO says.
  bool like_cron = false;
  bool mail_only_failures = false;

  friend bool operator==(const Command&, const Command&) = default;
};

/// Both throw InvalidArgument for a command that could not be started: no program, a NUL, a bad variable name.
JobData to_data(const Command& command);
Command command_from_data(const JobData& data);

/// An at-most-once job that runs `command`.
JobDetail command_job(Key key, const Command& command);

/// sendmail in PATH, /usr/sbin or /usr/lib.
std::optional<std::filesystem::path> find_sendmail();

struct CommandOptions {
  std::string type{command_job_type};
  /// How much of the end of the output the history keeps.
  std::size_t output_bytes = 8192;
  /// How long a command that is asked to stop has between SIGTERM and SIGKILL.
  AnyDuration kill_after = std::chrono::seconds{5};
  /// With none, nothing is mailed.
  std::optional<std::filesystem::path> sendmail = find_sendmail();
};

/// Lets `scheduler` run command jobs.
///
/// A command gets a session and process group of its own, default signal handling, no descriptor but the standard
/// three, and none of the variables that lead to a store. The stop token ends the whole group. The run ends when the
/// program does, whatever it left in the background, and fails unless the exit status is 0.
///
/// The result has "exit_status" or "signal", and "output": standard output and error together. It also has
/// "output_dropped", in bytes, and "mail_error" where there is any.
void register_command_job(Scheduler& scheduler, CommandOptions options = {});

}  // namespace tickwork
