#pragma once

/// What the cluster tests stand on: a store of the kind that the command line names, and nodes in processes of their
/// own. Only the node that a test means to lose has a short lease, so a slow machine loses no other.

#include <gtest/gtest.h>
#include <sys/types.h>

#include <algorithm>
#include <functional>
#include <list>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "cluster/journal.hpp"
#include "support/temp_dir.hpp"

namespace tickwork::cluster {

using namespace std::chrono_literals;

/// A PostgreSQL or Redis server.
class Server {
 public:
  virtual ~Server() = default;
  /// Of a new, empty store.
  virtual std::string url() = 0;
  virtual std::uint16_t port() const = 0;
  virtual std::string password() const = 0;
  virtual void start() = 0;
  virtual void stop() = 0;
  virtual void kill() = 0;
  virtual void set_read_only(bool read_only) = 0;
};

/// Both are null on SQLite.
std::shared_ptr<Server> shared_server();
std::shared_ptr<Server> new_durable_server();

/// A running program, whose output goes to the file "log" in its folder. It is killed with this object, or with this
/// process.
class Process {
 public:
  Process(std::vector<std::string> arguments, const std::filesystem::path& folder);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Each returns once it has taken effect.
  void kill();
  void freeze();
  void await_frozen() const;
  /// Each returns at once.
  void thaw() const;
  void terminate() const;

  bool has_ended();
  /// As waitpid gives it.
  int await_status();

 private:
  void send(int signal) const;

  pid_t pid_;
  /// Its standard input, whose end tells its children to go.
  int input_;
  std::optional<int> status_;
};

/// Selects events. An empty field matches all.
struct Match {
  std::string kind{};
  std::string node{};
  std::string job{};
};

/// Returns once `holds` does. Throws, naming `what`, if that takes far too long.
void await_that(const std::string& what, const std::function<bool()>& holds, Duration patience = 90s);
TimePoint real_time();

class Cluster : public testing::Test {
 protected:
  explicit Cluster(std::shared_ptr<Server> its_server = shared_server());
  /// Checks that no password was let out, and shows the journal of a test that failed.
  void TearDown() override;

  /// For `options`, see node.cpp.
  Process& spawn(const std::string& name, const std::vector<std::string>& options = {});
  /// Also waits until it is ready.
  Process& start(const std::string& name, const std::vector<std::string>& options = {});
  /// Sends SIGTERM, and expects a clean exit.
  static void shut_down(Process& node);

  const std::vector<Event>& journal() { return journal_.read(); }
  std::vector<Event> events(const Match& match);
  /// Waits for `count` such events, and gives the last of them.
  Event await(const Match& match, std::size_t count = 1);
  /// Waits until the store holds nothing that is due, owed or claimed.
  void await_no_work(Duration patience = 90s);
  /// Lets held runs go on.
  void release() const;

  void schedule_now(const JobDetail& job) { client.schedule_job(job, SimpleTrigger::after(0s)); }
  /// Gives `node` a job that only it can run, and waits until that is stored as done.
  void expect_at_work(const std::string& node);
  /// The most runs of jobs whose names start with `prefix` that were ever under way at once.
  int most_at_once(const std::string& prefix);
  /// The stored attempts at a job, oldest first: "1 interrupted, 2 succeeded".
  std::string attempts_at(const Key& job) const;

  TempDir folder;
  std::shared_ptr<Server> server;
  std::string url;
  /// What the next node opens.
  std::string node_url = url;
  Scheduler client;

 private:
  Journal journal_{folder.path() / "journal"};
  std::list<Process> processes_;
  int probes_ = 0;
};

/// For what needs a server. Left out on SQLite.
class ServerCluster : public Cluster {};
/// Left out on the servers.
class SQLiteCluster : public Cluster {};

}  // namespace tickwork::cluster
