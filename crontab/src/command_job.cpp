#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tickwork/command_job.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

#include "environment.hpp"
#include "mail.hpp"
#include "process.hpp"

namespace tickwork {
namespace {

void check_command(const Command& command) {
  const auto check_text = [](std::string_view what, std::string_view text) {
    if (text.find('\0') == std::string_view::npos && is_utf8(text)) return;
    throw InvalidArgument{fmt::format("the command's {} must be UTF-8 without NUL", what)};
  };
  if (command.arguments.empty() || command.arguments.front().empty()) {
    throw InvalidArgument{"the command's \"arguments\" must start with a program"};
  }
  for (const std::string& argument : command.arguments) check_text("arguments", argument);
  check_text("directory", command.directory);
  for (const auto& [name, value] : command.environment) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw InvalidArgument{fmt::format("\"{}\" cannot be the name of a variable", printable(name))};
    }
    check_text("variables", name + value.as<std::string>(name));
  }
}

JobData result_of(const detail::Exit& exit, std::size_t output_bytes) {
  std::string_view tail = exit.output;
  tail.remove_prefix(tail.size() - std::min(tail.size(), output_bytes));
  const auto is_inside_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; };
  for (int i = 0; i < 3 && tail.size() < exit.output_size && !tail.empty() && is_inside_character(tail.front()); ++i) {
    tail.remove_prefix(1);
  }
  JobData result{{"output", to_utf8(tail)}};
  result.set(exit.signal != 0 ? "signal" : "exit_status", exit.signal != 0 ? exit.signal : exit.status);
  if (tail.size() < exit.output_size) result.set("output_dropped", exit.output_size - tail.size());
  return result;
}

void run_command(JobExecutionContext& context, const CommandOptions& options) {
  const Command command = command_from_data(context.data());
  const bool mails = command.like_cron && options.sendmail;
  detail::Launch launch{.arguments = command.arguments,
                        .environment = detail::environment_of(command),
                        .directory = command.directory,
                        .input = command.input,
                        .output_bytes = mails ? detail::mail_bytes : options.output_bytes,
                        .kill_after = options.kill_after.get()};
  launch.environment["TICKWORK_JOB"] = to_string(context.job_key());
  launch.environment["TICKWORK_FIRE_ID"] = context.fire_id();
  launch.environment["TICKWORK_ATTEMPT"] = std::to_string(context.attempt());
  launch.environment["TICKWORK_SCHEDULED_TIME"] = format_time(context.scheduled_time());
  if (std::error_code ignored; command.like_cron && launch.directory.empty()) {
    const std::string& home = launch.environment["HOME"];
    launch.directory = std::filesystem::is_directory(home, ignored) ? home : "/";
  }

  context.throw_if_stopped();
  const detail::Exit exit = detail::run_process(launch, context.stop_token());
  JobData result = result_of(exit, options.output_bytes);
  try {
    if (mails && !(command.mail_only_failures && exit.ok())) detail::mail_output(*options.sendmail, launch, exit);
  } catch (const Error& error) {
    result.set("mail_error", to_utf8(error.what(), limits::error_bytes));
  }
  context.set_result(std::move(result));
  if (exit.stopped) throw Interrupted{"the command was asked to stop, and " + exit.describe()};
  if (!exit.ok()) throw Error{"the command " + exit.describe()};
}

}  // namespace

JobData to_data(const Command& command) {
  check_command(command);
  JobData data{{"arguments", command.arguments}};
  if (!command.environment.empty()) data.set("environment", command.environment);
  if (!command.directory.empty()) data.set("directory", command.directory);
  if (!command.input.empty()) data.set("input", command.input);
  if (command.like_cron) data.set("like_cron", true);
  if (command.mail_only_failures) data.set("mail_only_failures", true);
  return data;
}

Command command_from_data(const JobData& data) {
  Command command{.arguments = data.get_or<std::vector<std::string>>("arguments", {}),
                  .environment = data.get_or<JobData>("environment", {}),
                  .directory = data.get_or<std::string>("directory", {}),
                  .input = data.get_or<std::string>("input", {}),
                  .like_cron = data.get_or("like_cron", false),
                  .mail_only_failures = data.get_or("mail_only_failures", false)};
  check_command(command);
  return command;
}

JobDetail command_job(Key key, const Command& command) {
  return {.key = std::move(key), .type = std::string{command_job_type}, .data = to_data(command), .at_most_once = true};
}

std::optional<std::filesystem::path> find_sendmail() {
  const char* path = std::getenv("PATH");
  return detail::find_program("sendmail", fmt::format("{}:/usr/sbin:/usr/lib", path && *path ? path : "/usr/bin"));
}

void register_command_job(Scheduler& scheduler, CommandOptions options) {
  // A byte that is not UTF-8 grows to three.
  constexpr std::size_t most_output = limits::data_bytes / 4;
  if (options.output_bytes > most_output) {
    throw InvalidArgument{fmt::format("a command's output_bytes must not be above {}", most_output)};
  }
  const std::string type = options.type;
  scheduler.register_job(
      type, [options = std::move(options)](JobExecutionContext& context) { run_command(context, options); });
}

}  // namespace tickwork
