#include "environment.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace tickwork::detail {
namespace {

bool is_credential(std::string_view name, std::string_view value) {
  constexpr std::array prefixes{"TICKWORK_",     "PG",           "POSTGRES",
                                "REDIS",         "DATABASE_URL", "CREDENTIALS_DIRECTORY",
                                "NOTIFY_SOCKET", "LISTEN_FD",    "LISTEN_PID"};
  constexpr std::array schemes{"postgres://", "postgresql://", "redis://", "rediss://"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); }) ||
         std::ranges::any_of(schemes, [&](const char* scheme) { return value.find(scheme) != std::string_view::npos; });
}

Environment cron_environment() {
  Environment environment{
      {"SHELL", "/bin/sh"}, {"PATH", "/usr/bin:/bin"}, {"HOME", "/"}, {"LOGNAME", std::to_string(::geteuid())}};
  for (const auto& [name, value] : inherited_environment()) {
    if (name == "LANG" || name == "LANGUAGE" || name == "TZ" || name.starts_with("LC_")) environment[name] = value;
  }
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 16'384> buffer{};
  ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &user);
  if (user) {
    environment["HOME"] = user->pw_dir;
    environment["LOGNAME"] = user->pw_name;
  }
  environment["USER"] = environment["LOGNAME"];
  return environment;
}

}  // namespace

Environment inherited_environment() {
  Environment environment;
  for (char** variable = environ; variable && *variable; ++variable) {
    const std::string_view text = *variable;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view name = text.substr(0, equals);
    if (!is_credential(name, text.substr(equals + 1))) environment.emplace(name, text.substr(equals + 1));
  }
  return environment;
}

Environment environment_of(const Command& command) {
  Environment environment = command.like_cron ? cron_environment() : inherited_environment();
  if (!command.directory.empty()) environment.erase("PWD");
  for (const auto& [name, value] : command.environment) environment[name] = value.as<std::string>(name);
  return environment;
}

}  // namespace tickwork::detail
