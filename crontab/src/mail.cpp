#include "mail.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tickwork/text.hpp>

#include "environment.hpp"

namespace tickwork::detail {
namespace {

std::string variable_or(const Environment& environment, std::string_view name, std::string_view fallback) {
  const auto found = environment.find(name);
  return std::string{found == environment.end() ? fallback : found->second};
}

/// Replaces $NAME and ${NAME}, as cronie does in addresses. An unknown name stays as it is.
std::string expanded(std::string_view text, const Environment& environment) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string result;
  for (std::size_t dollar = 0; (dollar = text.find('$')) != std::string_view::npos;) {
    const std::size_t braces = text.substr(dollar).starts_with("${") ? 1 : 0;
    const std::size_t start = dollar + 1 + braces;
    const std::size_t end = std::min(text.find_first_not_of(letters, start), text.size());
    const std::string_view reference = text.substr(dollar, end + braces - dollar);
    result += text.substr(0, dollar);
    result += variable_or(environment, text.substr(start, end - start), reference);
    text.remove_prefix(dollar + reference.size());
  }
  return result += text;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

void mail_output(const std::filesystem::path& sendmail, const Launch& launch, const Exit& exit) {
  const Environment& settings = launch.environment;
  const std::string user = variable_or(settings, "LOGNAME", "");
  const std::string to = expanded(variable_or(settings, "MAILTO", user), settings);
  const std::string from = expanded(variable_or(settings, "MAILFROM", ""), settings);
  if (to.empty() || exit.output_size == 0) return;

  Launch mailer{.arguments = {sendmail, "-i", "-t"},
                .environment = inherited_environment(),
                .output_bytes = 1000,
                .kill_after = launch.kill_after,
                .time_limit = std::chrono::minutes{1}};
  if (!from.empty()) mailer.arguments.insert(mailer.arguments.end(), {"-f", from});
  const auto header = [&](std::string_view name, std::string_view value) {
    mailer.input += fmt::format("{}: {}\n", name, printable(value));
  };
  header("From", (from.empty() ? user : from) + " (Cron Daemon)");
  header("To", to);
  header("Subject", fmt::format("Cron <{}@{}> {}", user, host_name(), to_utf8(launch.arguments.back(), 200)));
  header("MIME-Version", "1.0");
  header("Content-Type", variable_or(settings, "CONTENT_TYPE", "text/plain; charset=UTF-8"));
  header("Content-Transfer-Encoding", variable_or(settings, "CONTENT_TRANSFER_ENCODING", "8bit"));
  header("Auto-Submitted", "auto-generated");
  mailer.input += '\n';
  if (const std::uint64_t dropped = exit.output_size - exit.output.size()) {
    mailer.input += fmt::format("[The first {} bytes are left out.]\n", dropped);
  }
  mailer.input += exit.output;

  const Exit sent = run_process(mailer, {});
  if (!sent.ok()) throw Error{fmt::format("{} {}: {}", sendmail.native(), sent.describe(), sent.output)};
}

}  // namespace tickwork::detail
