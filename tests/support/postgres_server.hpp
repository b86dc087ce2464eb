#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <future>
#include <string>
#include <string_view>

#include "support/temp_dir.hpp"

namespace tickwork {

/// A private PostgreSQL on a free loopback port. It ends with this object, or with the process however that ends.
/// Link tickwork_test_postgres. Failures are std::runtime_errors that hold the server's log.
class PostgresServer {
 public:
  static constexpr std::string_view user = "tickwork";
  static constexpr std::string_view password = "hunter2-secret";

  /// Returns once it takes connections. Unless it is `durable`, it runs with fsync off.
  explicit PostgresServer(bool durable = false);
  ~PostgresServer();

  /// A store URL for a new, empty schema on each call.
  std::string url();
  /// A URL for libpq itself, with no schema.
  std::string database_url() const;
  std::uint16_t port() const { return port_; }

  /// Shuts down in good order, ending all sessions.
  void stop();
  /// As `kill -9` of the server and all its processes.
  void kill();
  /// Starts it again, with the same port and data.
  void start();
  /// Holds for every transaction that begins afterwards, in open sessions too.
  void set_read_only(bool read_only);

  /// Runs statements in a session of their own. Returns the first value of the last result, if it has one.
  std::string sql(const std::string& statements) const;

 private:
  bool try_to_start();
  void end_with(int signal);
  [[noreturn]] void fail(const std::string& what) const;

  TempDir folder_;
  bool durable_;
  std::uint16_t port_ = 0;
  pid_t pid_ = 0;
  std::future<int> exit_status_;
  std::atomic<int> schemas_ = 0;
};

}  // namespace tickwork
