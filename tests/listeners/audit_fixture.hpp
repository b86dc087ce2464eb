#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <tickwork/audit_listener.hpp>
#include <tickwork/json.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "support/temp_dir.hpp"

namespace tickwork {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

/// A process that runs `body` and exits, or is killed with this object.
class Child {
 public:
  explicit Child(const std::function<void()>& body) : pid_{::fork()} {
    if (pid_ < 0) throw Error{"cannot fork"};
    if (pid_ != 0) return;
    try {
      body();
    } catch (...) {
      ::_exit(1);
    }
    ::_exit(0);
  }
  ~Child() { kill(); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The exit code, or minus the signal.
  int wait() {
    int status = 0;
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }
  void kill() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait();
  }

 private:
  pid_t pid_;
};

class AuditFixture : public testing::Test {
 protected:
  /// The rotated files, oldest first, and then the current one.
  std::set<std::filesystem::path> files() const {
    std::set<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::directory_iterator{path.parent_path()}) {
      if (entry.path().extension() == ".jsonl") found.insert(entry.path());
    }
    return found;
  }

  Words lines() const {
    Words found;
    for (const auto& name : files()) {
      std::ifstream file{name};
      for (std::string line; std::getline(file, line);) found.push_back(line);
    }
    return found;
  }

  /// Passes over torn lines.
  std::vector<JobData> events(std::string_view event) const {
    std::vector<JobData> found;
    for (const std::string& line : lines()) {
      try {
        const auto members = parse_json(line).as<JobData>();
        if (members.get<std::string>("event") == event) found.push_back(members);
      } catch (const InvalidArgument&) {
        continue;
      }
    }
    return found;
  }

  Words column(std::string_view event, std::string_view member) const {
    Words found;
    for (const JobData& line : events(event)) found.push_back(line.get<std::string>(member));
    return found;
  }

  void expect_each_start_closed_once() const {
    std::map<std::string, int> balance;
    for (const std::string& number : column("run_started", "fencing_number")) EXPECT_EQ(++balance[number], 1);
    for (const std::string& number : column("run_ended", "fencing_number")) --balance[number];
    for (const auto& [number, open] : balance) EXPECT_EQ(open, 0) << "run " << number;
  }

  std::shared_ptr<AuditListener> audit(const AuditOptions& options = {}) const {
    return std::make_shared<AuditListener>(path, options);
  }

  static Problem problem(std::string message) { return {.kind = Problem::Kind::clock, .message = std::move(message)}; }

  TempDir folder;
  std::filesystem::path path = folder.path() / "audit.jsonl";
};

}  // namespace tickwork
