#include "child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace tickwork::test {

Child::Child(std::vector<std::string> arguments) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = ::posix_spawnp(&pid_, words[0], &actions, &attributes, words.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  if (error != 0) {
    ::close(pipe[0]);
    throw std::system_error{error, std::generic_category(), "cannot run " + arguments[0]};
  }
  output_ = ::fdopen(pipe[0], "r");
}

Child::~Child() {
  if (pid_ != 0) {
    ::kill(-pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  std::fclose(output_);
}

std::string Child::text_after(const std::string& marker) {
  for (std::array<char, 4096> buffer{}; std::fgets(buffer.data(), buffer.size(), output_);) {
    const std::string line = buffer.data();
    const std::size_t found = line.find(marker);
    if (found != std::string::npos) return line.substr(0, line.find('\n')).substr(found + marker.size());
  }
  throw std::runtime_error{"the program ended without printing " + marker};
}

int Child::stop() {
  ::kill(pid_, SIGTERM);
  return wait();
}

int Child::wait() {
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

}  // namespace tickwork::test
