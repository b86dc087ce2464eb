#include "process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>
#include <utility>

namespace tickwork::detail {
namespace {

using Deadline = std::chrono::steady_clock::time_point;
constexpr Deadline no_deadline = Deadline::max();

/// How long output is awaited after the program's end, from a filter that it left behind.
constexpr std::chrono::milliseconds wait_for_stragglers{200};

Deadline deadline_in(Duration wait) {
  return std::chrono::steady_clock::now() + std::min<Duration>(wait, std::chrono::years{1});
}

[[noreturn]] void throw_system_error(std::string_view what, int code = errno) {
  throw Error{fmt::format("{}: {}", what, std::generic_category().message(code))};
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_{number} {
    if (number < 0) throw_system_error("cannot open a descriptor for the command");
  }
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() { close(); }

  int get() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

struct Pipe {
  Descriptor reading_end;
  Descriptor writing_end;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe for the command");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

/// A file and not a pipe, so that a program which does not read it blocks nothing.
Descriptor open_input(std::string_view text) {
  if (text.empty()) return Descriptor{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  Descriptor file{::memfd_create("input", MFD_CLOEXEC)};
  if (std::cmp_not_equal(::pwrite(file.get(), text.data(), text.size(), 0), text.size())) {
    throw_system_error("cannot keep the command's input");
  }
  return file;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::filesystem::path program_of(const Launch& launch) {
  const std::string& name = launch.arguments.front();
  if (name.find('/') != std::string::npos) return name;
  const auto variable = launch.environment.find("PATH");
  const std::string path = variable == launch.environment.end() ? "/usr/bin:/bin" : variable->second;
  if (auto found = find_program(name, path, launch.directory)) return *found;
  throw Error{fmt::format("cannot run \"{}\": it is not in PATH ({})", printable(name), printable(path))};
}

pid_t spawn(const Launch& launch, const Descriptor& input, const Descriptor& output) {
  const std::filesystem::path program = program_of(launch);
  std::vector<std::string> variables;
  for (const auto& [name, value] : launch.environment) variables.push_back(fmt::format("{}={}", name, value));
  const std::vector<char*> arguments = pointers_to(launch.arguments);
  const std::vector<char*> environment = pointers_to(variables);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_init(&actions);
  const std::array results{
      posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF),
      posix_spawnattr_setsigmask(&attributes, &none),
      posix_spawnattr_setsigdefault(&attributes, &all),
      posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO),
      posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO),
      posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO),
      posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1),
      launch.directory.empty() ? 0 : posix_spawn_file_actions_addchdir_np(&actions, launch.directory.c_str())};
  pid_t pid = 0;
  int error = std::ranges::max(results);
  if (error == 0)
    error = posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return pid;
  throw_system_error(fmt::format("cannot run \"{}\"{}", printable(program.native()),
                                 launch.directory.empty() ? "" : " in " + printable(launch.directory)),
                     error);
}

/// The leader of a process group. It stays a zombie until it is reaped, so that its id is nobody else's meanwhile.
class Leader {
 public:
  explicit Leader(pid_t pid) : pid_{pid} {}
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;
  ~Leader() {
    if (pid_ == 0) return;
    signal_group(SIGKILL);
    wait(WEXITED);
  }

  /// Calls `on_end` on another thread when it has ended.
  void watch(auto on_end) {
    watcher_ = std::jthread{[this, on_end] {
      wait(WEXITED | WNOWAIT);
      ended_ = true;
      on_end();
    }};
  }
  pid_t pid() const { return pid_; }
  bool has_ended() const { return ended_; }
  void signal_group(int signal) const { ::kill(-pid_, signal); }

  void reap(Exit& exit) {
    watcher_.join();
    const siginfo_t info = wait(WEXITED);
    pid_ = 0;
    if (info.si_pid == 0) throw Error{"the command's exit status is lost: this program ignores or reaps its children"};
    (info.si_code == CLD_EXITED ? exit.status : exit.signal) = info.si_status;
  }

 private:
  siginfo_t wait(int options) const {
    siginfo_t info{};
    TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(pid_), &info, options));
    return info;
  }

  pid_t pid_;
  std::atomic<bool> ended_ = false;
  std::jthread watcher_;
};

/// A shell that kills a process group if this program dies, which it learns from the end of a pipe.
class Watchdog {
 public:
  Watchdog() {
    const Launch launch{.arguments = {"/bin/sh", "-c", R"(read group && { read end; kill -s KILL -- "-$group"; })",
                                      "tickwork-watchdog"},
                        .directory = "/"};
    shell_.emplace(spawn(launch, lifeline_.reading_end, Descriptor{::open("/dev/null", O_WRONLY | O_CLOEXEC)}));
  }

  void guard(const Leader& leader) {
    // The reading end is still open here, so this cannot raise SIGPIPE.
    if (::dprintf(lifeline_.writing_end.get(), "%d\n", leader.pid()) < 0)
      throw_system_error("cannot watch the command");
    lifeline_.reading_end.close();
  }
  void dismiss() { shell_.reset(); }

 private:
  Pipe lifeline_ = open_pipe();
  /// After the pipe, so that it is killed before that closes.
  std::optional<Leader> shell_;
};

/// Reads a command's output while it waits for something else.
class Collector {
 public:
  Collector(Descriptor pipe, std::size_t keep) : pipe_{std::move(pipe)}, keep_{keep} {}

  /// From any thread: has read_until look at its condition again.
  void wake() const { ::eventfd_write(bell_.get(), 1); }
  bool at_end() const { return pipe_.get() < 0; }

  void read_until(Deadline deadline, const auto& done) {
    while (!done()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      std::array<pollfd, 2> sources{{{pipe_.get(), POLLIN, 0}, {bell_.get(), POLLIN, 0}}};
      ::poll(sources.data(), sources.size(), static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX)));
      if (sources[0].revents != 0) read_some();
      if (eventfd_t rings = 0; sources[1].revents != 0) ::eventfd_read(bell_.get(), &rings);
      if (left.count() <= 0) return;
    }
  }

  void finish(Exit& exit) {
    trim();
    exit.output = std::move(tail_);
    exit.output_size = size_;
    if (at_end()) return;
    // What runs on in the background would die of SIGPIPE if nobody read its output.
    std::thread{[pipe = std::move(pipe_)] {
      Buffer buffer;
      while (TEMP_FAILURE_RETRY(::read(pipe.get(), buffer.data(), buffer.size())) > 0) {
      }
    }}.detach();
  }

 private:
  using Buffer = std::array<char, 65'536>;

  void read_some() {
    Buffer buffer;
    const auto count = TEMP_FAILURE_RETRY(::read(pipe_.get(), buffer.data(), buffer.size()));
    if (count <= 0) return pipe_.close();
    size_ += static_cast<std::size_t>(count);
    tail_.append(buffer.data(), static_cast<std::size_t>(count));
    if (tail_.size() / 2 > keep_) trim();
  }
  void trim() { tail_.erase(0, tail_.size() - std::min(tail_.size(), keep_)); }

  Descriptor pipe_;
  Descriptor bell_{::eventfd(0, EFD_CLOEXEC)};
  std::size_t keep_;
  std::string tail_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::string Exit::describe() const {
  return signal != 0 ? fmt::format("was ended by signal {}", signal) : fmt::format("exited with status {}", status);
}

std::optional<std::filesystem::path> find_program(std::string_view name, std::string_view path,
                                                  const std::filesystem::path& directory) {
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find(':', start), path.size());
    const std::filesystem::path file = directory / path.substr(start, end - start) / name;
    std::error_code ignored;
    if (is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0) return absolute(file);
    start = end + 1;
  }
  return std::nullopt;
}

Exit run_process(const Launch& launch, const std::stop_token& stop) {
  Watchdog watchdog;
  Pipe pipe = open_pipe();
  Collector output{std::move(pipe.reading_end), launch.output_bytes};
  Leader leader{spawn(launch, open_input(launch.input), pipe.writing_end)};
  watchdog.guard(leader);
  pipe.writing_end.close();

  const auto wake = [&output] { output.wake(); };
  leader.watch(wake);
  const std::stop_callback on_stop{stop, wake};
  output.read_until(launch.time_limit ? deadline_in(*launch.time_limit) : no_deadline,
                    [&] { return leader.has_ended() || stop.stop_requested(); });

  Exit exit;
  exit.stopped = !leader.has_ended();
  if (exit.stopped) {
    leader.signal_group(SIGTERM);
    leader.signal_group(SIGCONT);
    output.read_until(deadline_in(launch.kill_after), [&] { return leader.has_ended() && output.at_end(); });
    leader.signal_group(SIGKILL);
    output.read_until(no_deadline, [&] { return leader.has_ended(); });
  }
  output.read_until(deadline_in(wait_for_stragglers), [&] { return output.at_end(); });
  watchdog.dismiss();
  leader.reap(exit);
  output.finish(exit);
  return exit;
}

}  // namespace tickwork::detail
