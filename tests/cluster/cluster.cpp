#include "cluster/cluster.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>
#include <tickwork/open_store.hpp>

namespace tickwork::cluster {
namespace {

/// For the child of a fork, so it makes only system calls.
[[noreturn]] void become_node(char* const* arguments, const char* folder, int input, pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent || ::chdir(folder) != 0) ::_exit(126);
  const int log = ::open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  ::dup2(input, STDIN_FILENO);
  ::dup2(log, STDOUT_FILENO);
  ::dup2(log, STDERR_FILENO);
  ::closefrom(STDERR_FILENO + 1);
  ::execv(arguments[0], arguments);
  ::_exit(127);
}

std::string contents_of(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream{path}, text, '\0');
  return text;
}

}  // namespace

Process::Process(std::vector<std::string> arguments, const std::filesystem::path& folder) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ == 0) become_node(pointers.data(), folder.c_str(), pipe[0], parent);
  if (pid_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  ::close(pipe[0]);
  input_ = pipe[1];
}

Process::~Process() {
  kill();
  ::close(input_);
}

void Process::send(int signal) const {
  if (!status_) ::kill(pid_, signal);
}

void Process::kill() {
  send(SIGKILL);
  if (!status_) ::waitpid(pid_, &status_.emplace(), 0);
}

void Process::freeze() {
  send(SIGSTOP);
  await_frozen();
}

void Process::await_frozen() const {
  await_that("a node to freeze", [&] {
    siginfo_t info{};
    return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG) == 0 && info.si_pid == pid_;
  });
}

void Process::thaw() const { send(SIGCONT); }
void Process::terminate() const { send(SIGTERM); }

bool Process::has_ended() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return status_.has_value();
}

int Process::await_status() {
  await_that("a node to end", [&] { return has_ended(); });
  return *status_;
}

void await_that(const std::string& what, const std::function<bool()>& holds, Duration patience) {
  const auto start = std::chrono::steady_clock::now();
  while (!holds()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience) throw std::runtime_error{"gave up waiting for " + what};
    std::this_thread::sleep_for(waited < 200ms ? 5ms : 25ms);
  }
}

TimePoint real_time() { return system_clock()->now(); }

Cluster::Cluster(std::shared_ptr<Server> its_server)
    : server{std::move(its_server)},
      url{server ? server->url() : "sqlite:" + (folder.path() / "jobs.db").string()},
      client{open_store(url)} {}

void Cluster::TearDown() {
  processes_.clear();
  const std::string log = contents_of(folder.path() / "log");
  if (server) {
    EXPECT_EQ(log.find(server->password()), std::string::npos);
    EXPECT_EQ(contents_of(folder.path() / "journal").find(server->password()), std::string::npos);
  }
  EXPECT_EQ(log.find("Sanitizer"), std::string::npos);
  if (!HasFailure()) return;
  const std::span all{journal()};
  for (const Event& event : all.last(std::min<std::size_t>(all.size(), 60))) std::cout << event << '\n';
  std::cout << log.substr(log.size() - std::min<std::size_t>(log.size(), 6000));
}

Process& Cluster::spawn(const std::string& name, const std::vector<std::string>& options) {
  std::vector<std::string> arguments{TICKWORK_CLUSTER_NODE, name, node_url};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return processes_.emplace_back(std::move(arguments), folder.path());
}

Process& Cluster::start(const std::string& name, const std::vector<std::string>& options) {
  Process& process = spawn(name, options);
  await({"ready", name});
  return process;
}

void Cluster::shut_down(Process& node) {
  node.terminate();
  EXPECT_EQ(node.await_status(), 0);
}

std::vector<Event> Cluster::events(const Match& match) {
  const auto fits = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  std::vector<Event> found;
  std::ranges::copy_if(journal(), std::back_inserter(found), [&](const Event& event) {
    return fits(match.kind, event.kind) && fits(match.node, event.node) && fits(match.job, event.job);
  });
  return found;
}

Event Cluster::await(const Match& match, std::size_t count) {
  await_that(std::to_string(count) + " of: " + match.kind + " " + match.node + " " + match.job,
             [&] { return events(match).size() >= count; });
  return events(match).at(count - 1);
}

void Cluster::await_no_work(Duration patience) {
  const auto is_empty = [&] {
    const Status status = client.status();
    return status.triggers == 0 && status.firings == 0;
  };
  await_that("all work to be done", is_empty, patience);
}

void Cluster::release() const { const std::ofstream file{folder.path() / "release"}; }

void Cluster::expect_at_work(const std::string& node) {
  const std::string job = "probe-" + std::to_string(++probes_);
  schedule_now({.key = job, .type = node});
  await({"succeeded", node, job});
}

int Cluster::most_at_once(const std::string& prefix) {
  int running = 0;
  int most = 0;
  for (const Event& event : journal()) {
    if (!event.job.starts_with(prefix)) continue;
    if (event.kind == "start") most = std::max(most, ++running);
    if (event.kind == "end") --running;
  }
  return most;
}

std::string Cluster::attempts_at(const Key& job) const {
  std::vector<JobRun> runs = client.history({.job = job});
  std::ranges::reverse(runs);
  std::string text;
  for (const JobRun& run : runs) {
    text += (text.empty() ? "" : ", ") + std::to_string(run.attempt) + " " + std::string{to_string(run.outcome)};
  }
  return text;
}

}  // namespace tickwork::cluster
