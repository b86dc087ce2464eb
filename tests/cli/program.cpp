#include "program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <tickwork/json.hpp>

namespace tickwork {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Program::Program(const std::filesystem::path& folder, const Variables& variables, const Words& words,
                 bool on_terminal) {
  Words arguments{TICKWORK_PROGRAM};
  arguments.insert(arguments.end(), words.begin(), words.end());
  Words environment;
  for (const auto& [name, value] : variables) (environment.emplace_back(name) += '=') += value;
  std::string out = streams_.path() / "out";
  std::string err = streams_.path() / "err";
  if (on_terminal) {
    terminal_ = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal_ < 0 || ::unlockpt(terminal_) != 0) throw std::runtime_error{"cannot open a terminal"};
    out = err = ::ptsname(terminal_);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, 0, exists(folder / "stdin") ? "stdin" : "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, out.c_str(), O_WRONLY | O_CREAT | O_NOCTTY, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, err.c_str(), O_WRONLY | O_CREAT | O_NOCTTY, 0600);
  const int error = posix_spawn(&pid_, TICKWORK_PROGRAM, &actions, nullptr, pointers_to(arguments).data(),
                                pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), TICKWORK_PROGRAM};
}

Program::~Program() {
  if (pid_ == 0) return;
  signal(SIGKILL);
  wait();
}

void Program::signal(int number) const {
  if (pid_ != 0) ::kill(pid_, number);
}

Ended Program::wait() {
  std::string shown;
  if (terminal_ >= 0) {
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = ::read(terminal_, buffer.data(), buffer.size())) > 0;) {
      shown.append(buffer.data(), static_cast<std::size_t>(count));
    }
  }
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  if (terminal_ >= 0) ::close(terminal_);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), shown + text_of(streams_.path() / "out"),
          text_of(streams_.path() / "err")};
}

void Program::await_text(const std::string& text) const {
  const auto printed = [&] { return text_of(streams_.path() / "out") + text_of(streams_.path() / "err"); };
  try {
    await([&] { return printed().find(text) != std::string::npos; });
  } catch (const std::runtime_error&) {
    throw std::runtime_error{mentions(printed(), text).message()};
  }
}

Cli::Cli() {
  variables = {{"HOME", home}, {"TMPDIR", home}, {"TZ", "UTC"}, {"PATH", (home / "bin").native() + ":/usr/bin:/bin"}};
  for (const char* name : {"ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    if (const char* value = std::getenv(name)) variables[name] = value;
  }
  put_script(home / "bin/sendmail", "cat >>\"$HOME/mail\"");
}

std::string Cli::ok(const Words& words) {
  const Ended ended = run(words);
  EXPECT_EQ(ended.status, 0) << testing::PrintToString(words) << '\n' << ended.err;
  return ended.out;
}

JobData Cli::json(Words words) {
  words.insert(words.begin(), "--json");
  return parse_json(ok(words)).as<JobData>();
}

std::vector<JobData> Cli::items(const std::string& name, const Words& words) {
  return json(words).get<std::vector<JobData>>(name);
}

testing::AssertionResult Cli::refused(int status, const Words& words, const std::string& text) {
  const Ended ended = run(words);
  if (ended.status == status && ended.out.empty()) return mentions(ended.err, text);
  return testing::AssertionFailure() << "status " << ended.status << ": " << ended.out << ended.err;
}

std::unique_ptr<Program> Cli::start_daemon(Words options) {
  options.insert(options.begin(), "run");
  auto daemon = std::make_unique<Program>(home, variables, options);
  daemon->await_text("started as");
  return daemon;
}

std::vector<JobData> Cli::awaited_runs(std::size_t count) {
  std::vector<JobData> runs;
  await([&] { return (runs = items("runs", {"history", "--all"})).size() >= count; });
  return runs;
}

}  // namespace tickwork
