#pragma once

/// Starts programs that, like PostgreSQL and PgBouncer, refuse to run as root.

#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <future>
#include <string>
#include <system_error>
#include <vector>

namespace tickwork {

inline constexpr uid_t nobody_id = 65534;

inline void give_to_server_user(const std::filesystem::path& path) {
  if (::geteuid() == 0 && ::chown(path.c_str(), nobody_id, nobody_id) != 0) {
    throw std::system_error{errno, std::generic_category(), "chown " + path.string()};
  }
}

inline std::uint16_t free_loopback_port() {
  const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int error = ::bind(probe, generic, size) == 0 && ::getsockname(probe, generic, &size) == 0 ? 0 : errno;
  ::close(probe);
  if (error != 0) throw std::system_error{error, std::generic_category(), "no free port"};
  return ntohs(address.sin_port);
}

struct ServerProcess {
  pid_t pid;
  /// Destroying it waits for the process.
  std::future<int> exit_status;
};

/// For the child of a fork, so it makes only system calls.
[[noreturn]] inline void become_server(char* const* arguments, const char* folder, pid_t parent, int last_signal) {
  if (::geteuid() == 0 && (::setgroups(0, nullptr) != 0 || ::setgid(nobody_id) != 0 || ::setuid(nobody_id) != 0)) {
    ::_exit(126);
  }
  // A change of user clears this, so it comes second.
  if (::prctl(PR_SET_PDEATHSIG, last_signal) != 0 || ::getppid() != parent || ::chdir(folder) != 0) ::_exit(126);
  const int log = ::open("log", O_WRONLY | O_CREAT | O_APPEND, 0644);
  ::dup2(log, STDOUT_FILENO);
  ::dup2(log, STDERR_FILENO);
  ::closefrom(STDERR_FILENO + 1);
  ::execv(arguments[0], arguments);
  ::_exit(127);
}

/// Runs `command` in `folder`, with its output in the file "log". It is sent `last_signal` if this process dies.
inline ServerProcess start_server_process(std::vector<std::string> command, const std::filesystem::path& folder,
                                          int last_signal) {
  std::promise<pid_t> started;
  std::future<pid_t> pid = started.get_future();
  // The signal comes when the thread that forked ends, so that thread stays for as long as its child does.
  auto run = [command = std::move(command), started = std::move(started), folder, last_signal]() mutable {
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    if (child == 0) become_server(arguments.data(), folder.c_str(), parent, last_signal);
    if (child < 0) {
      started.set_exception(std::make_exception_ptr(std::system_error{errno, std::generic_category(), "fork"}));
      return -1;
    }
    started.set_value(child);
    int status = -1;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
  };
  std::future<int> exit_status = std::async(std::launch::async, std::move(run));
  return {pid.get(), std::move(exit_status)};
}

}  // namespace tickwork
