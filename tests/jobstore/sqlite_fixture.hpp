#pragma once

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>
#include <tickwork/sqlite_job_store.hpp>
#include <tickwork/testing/store_fixture.hpp>

#include "support/temp_dir.hpp"

namespace tickwork::conformance {

namespace fs = std::filesystem;

inline std::string bytes_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

inline void write_file(const fs::path& path, std::string_view bytes) { std::ofstream{path, std::ios::binary} << bytes; }

/// The application's own connection.
class Sql {
 public:
  explicit Sql(const fs::path& path, const char* vfs = nullptr) {
    sqlite3_open_v2(path.c_str(), &handle_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, vfs);
    sqlite3_busy_timeout(handle_, 60'000);
  }
  ~Sql() { sqlite3_close(handle_); }
  Sql(const Sql&) = delete;
  Sql& operator=(const Sql&) = delete;

  sqlite3* get() const { return handle_; }
  std::string run(const std::string& sql) const { return run(handle_, sql); }

  /// Gives the last column of each row, with "|" between rows.
  static std::string run(sqlite3* handle, const std::string& sql) {
    std::string rows;
    const auto add_row = [](void* out, int columns, char** values, char** /*names*/) {
      auto& text = *static_cast<std::string*>(out);
      text += std::string{text.empty() ? "" : "|"} + (values[columns - 1] ? values[columns - 1] : "NULL");
      return 0;
    };
    if (sqlite3_exec(handle, sql.c_str(), add_row, &rows, nullptr) != SQLITE_OK) {
      throw std::runtime_error{sql + ": " + sqlite3_errmsg(handle)};
    }
    return rows;
  }

 private:
  sqlite3* handle_ = nullptr;
};

/// A forked process, which is killed at the latest when this is destroyed. Make it while no store is open.
class Child {
 public:
  using Say = std::function<void(const std::string&)>;

  explicit Child(const std::function<void(const Say&)>& body) {
    std::array<int, 2> ends{};
    pid_ = ::pipe(ends.data()) == 0 ? ::fork() : -1;
    if (pid_ < 0) throw std::runtime_error{"cannot start a process"};
    if (pid_ == 0) {
      const Say say = [&](const std::string& line) { ::dprintf(ends[1], "%s\n", line.c_str()); };
      try {
        body(say);
      } catch (const std::exception& error) {
        say(std::string{"threw: "} + error.what());
      }
      ::_exit(0);
    }
    ::close(ends[1]);
    lines_ = ends[0];
  }
  ~Child() {
    kill();
    ::close(lines_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Waits for the next thing that it says. Empty once it has ended.
  std::string hear() const {
    std::string line;
    for (char byte = 0; ::read(lines_, &byte, 1) == 1 && byte != '\n';) line += byte;
    return line;
  }
  void freeze() const {
    ::kill(pid_, SIGSTOP);
    ::waitpid(pid_, nullptr, WUNTRACED);
  }
  void kill() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(std::exchange(pid_, 0), nullptr, 0);
  }

  [[noreturn]] static void wait_to_be_killed() {
    for (;;) ::pause();
  }

 private:
  pid_t pid_ = 0;
  int lines_ = -1;
};

/// What a scheduler ran and reported.
class Witness final : public SchedulerListener {
 public:
  void scheduler_error(const Problem& problem) override {
    const std::lock_guard lock{mutex_};
    problems_[problem.kind].push_back(problem.message);
  }
  void note_run(const JobExecutionContext& context) {
    const std::lock_guard lock{mutex_};
    runs_.push_back(context.job_key().name);
  }

  Names runs() {
    const std::lock_guard lock{mutex_};
    return runs_;
  }
  Names problems(Problem::Kind kind) {
    const std::lock_guard lock{mutex_};
    return problems_[kind];
  }

 private:
  std::mutex mutex_;
  Names runs_;
  std::map<Problem::Kind, Names> problems_;
};

class SqliteTest : public ::testing::Test {
 protected:
  std::shared_ptr<JobStore> open(const SQLiteOptions& options = {}) const {
    return std::make_shared<SQLiteJobStore>(path, options);
  }

  /// It runs the job type "mail" on the manual clock, and is not started.
  std::unique_ptr<Scheduler> make_scheduler(const SQLiteOptions& options = {}, std::size_t threads = 2) const {
    auto scheduler = std::make_unique<Scheduler>(open(options), SchedulerOptions{.threads = threads, .clock = clock});
    scheduler->register_job("mail", [this](JobExecutionContext& context) { witness->note_run(context); });
    scheduler->add_listener(witness);
    return scheduler;
  }

  /// The bytes of each file in the folder.
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const auto& entry : fs::directory_iterator{folder.path()}) found[entry.path().filename()] = bytes_of(entry);
    return found;
  }

  TempDir folder;
  fs::path path = folder.path() / "jobs.db";
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(noon);
  std::shared_ptr<Witness> witness = std::make_shared<Witness>();
};

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The message of the `Expected` that `action` throws.
template <class Expected = StoreError>
std::string message_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace tickwork::conformance
