#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "support/temp_dir.hpp"

namespace tickwork {

/// A private redis-server on loopback, with a password and an append-only file. It dies with this process, however
/// that ends. Link tickwork_test_redis.
class RedisServer {
 public:
  struct Options {
    /// Syncs every write to the disk before answering.
    bool durable = false;
    /// More arguments for redis-server, such as {"--appendonly", "no"}.
    std::vector<std::string> arguments{};
  };
  static constexpr const char* password = "s3cret-of-the-tests";

  RedisServer() : RedisServer{Options{}} {}
  explicit RedisServer(Options options);
  ~RedisServer();

  /// A store URL for a new, empty namespace on each call.
  std::string url();
  /// The same after every start().
  int port() const { return port_.number; }

  /// Returns once the server has loaded its data and answers.
  void start();
  void stop();
  /// As kill -9.
  void kill();
  /// Makes it a replica that refuses writes, or a primary again.
  void set_read_only(bool read_only);
  /// A frozen server keeps its connections open, and answers nothing.
  void set_frozen(bool frozen);

  /// Runs a command and gives its reply as text, an array's elements on a line each. Throws for an error.
  std::string command(const std::vector<std::string>& words) const;

 private:
  /// A loopback port that is bound but not listened on, so that no other test is given it while the server is down.
  struct Port {
    Port();
    ~Port();
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;

    int socket;
    int number;
  };

  void spawn();
  void end(int signal);

  Options options_;
  TempDir folder_;
  Port port_;
  Port absent_primary_;
  pid_t pid_ = 0;
  std::atomic<bool> has_exited_ = false;
  std::thread parent_;
  std::atomic<int> namespaces_ = 0;
};

}  // namespace tickwork
