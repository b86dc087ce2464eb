#pragma once

#include <condition_variable>
#include <mutex>
#include <tickwork/job_store.hpp>
#include <tickwork/record_codec.hpp>

#include "postgres/connection.hpp"
#include "postgres/server_clock.hpp"

namespace tickwork::postgres {

/// Lends a bounded number of connections. Readers never get the last one, so that they cannot hold up the firing.
class Pool {
  struct Session {
    explicit Session(const Settings& settings) : connection{settings} {}

    Connection connection;
    RecordCodec codec;
    ServerClock clock;
  };

 public:
  /// The use of one connection. Its end rolls back what was not committed.
  class Loan {
   public:
    /// Waits for its turn, and throws StoreUnavailable if that does not come.
    Loan(Pool& pool, Access access);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    /// Comes first, with statements that are quick and safe to repeat: a connection that died while it was idle is
    /// replaced unnoticed.
    std::vector<Rows> open(const Statements& statements);
    /// Whether it has a connection that answered a moment ago, and so can do without open().
    bool is_warm() const { return session_ && session_->clock.is_recent() && session_->connection.is_quiet(); }

    Connection& connection() { return session_->connection; }
    RecordCodec& codec() { return session_->codec; }
    ServerClock& clock() { return session_->clock; }

   private:
    Pool& pool_;
    Access access_;
    std::unique_ptr<Session> session_;
  };

  explicit Pool(const Settings& settings) : settings_{settings} {}

 private:
  void close_idle();

  const Settings& settings_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Session>> idle_;
  std::size_t loans_ = 0;
  std::size_t loans_to_readers_ = 0;
};

}  // namespace tickwork::postgres
