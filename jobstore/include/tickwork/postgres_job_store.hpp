#pragma once

/// The store for clusters on PostgreSQL 13 or later. docs/postgresql.md says how to run it.

#include <memory>
#include <string>
#include <string_view>
#include <tickwork/job_detail.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/queries.hpp>
#include <tickwork/trigger.hpp>

/// As in <libpq-fe.h>.
using PGconn = struct pg_conn;

namespace tickwork {

namespace postgres {
class Database;
}

/// Keeps everything in one schema, which any number of processes may share.
class PostgresJobStore final : public JobStore {
 public:
  static constexpr std::string_view default_schema = "tickwork";

  /// Takes any URL that libpq does, with these parameters besides:
  ///
  ///   schema=tickwork  Stores in different schemas do not see each other.
  ///   timeout=15s      For each call. A node that stalls for a third of it loses its locks.
  ///   pool_size=8      The most connections for transactions. A started scheduler has one more, for hints.
  ///   listen=on        With `off`, work from other processes waits for a poll.
  ///
  /// Throws InvalidArgument for a bad URL and StoreError for a store that cannot be opened. No message holds the
  /// password.
  explicit PostgresJobStore(std::string_view url, OpenMode mode = OpenMode::create);
  ~PostgresJobStore() override;

  /// Puts a job in the inbox of the store in `schema`, as part of whatever transaction `connection` is in. A started
  /// scheduler schedules it once that commits. Throws InvalidArgument, with nothing sent, for a job that could not be
  /// scheduled, and StoreError if the statement fails. It waits as long as `connection` is set up to.
  static void enqueue(PGconn* connection, const JobDetail& job, const Trigger& trigger,
                      IfExists if_exists = IfExists::fail, std::string_view schema = default_schema);

  std::string name() const override;
  std::unique_ptr<Transaction> begin(Access access) override;
  std::unique_ptr<Transaction> begin_guessing(Guess most) override;
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override;
  std::vector<std::string> warnings() override;
  void load(const std::function<bool(Batch&)>& next) override;

 private:
  std::unique_ptr<postgres::Database> database_;
};

}  // namespace tickwork
