#pragma once

#include <atomic>
#include <tickwork/open_store.hpp>

#include "postgres/claim_cache.hpp"
#include "postgres/pool.hpp"

namespace tickwork::postgres {

/// One schema on one server, known to hold a store that this version understands.
class Database {
 public:
  Database(std::string_view url, OpenMode mode);

  const Settings& settings() const { return settings_; }
  Pool& pool() { return pool_; }
  ClaimCache& cache() { return cache_; }
  /// Whether the last transaction that looked for pauses found none. Each new trigger needs such a look.
  std::atomic<bool>& nothing_is_paused() { return nothing_is_paused_; }
  /// Where hints are sent. It needs no quoting.
  const std::string& channel() const { return channel_; }

  struct Start {
    TimePoint time;
    /// Older than schema_format only where the store was opened read-only.
    std::int64_t format;
    /// For a reader: every run up to this id that will ever be committed is visible to it.
    std::optional<std::uint64_t> settled_run;
  };
  /// Opens `loan` with a transaction in which the schema's tables and functions need no prefix.
  Start begin(Pool::Loan& loan, Access access);
  /// The same for a writer, in two steps and with no round trip. The first gives nothing where begin() is needed. The
  /// second posts what opens the transaction, and makes the next round trip a Conflict if the first was wrong.
  std::optional<Start> guess_start(Pool::Loan& loan);
  void post_begin(Pool::Loan& loan);

 private:
  void find_or_create();
  void migrate(Connection& connection);
  std::int64_t check_format(const Rows& rows, int column) const;
  bool is_time_to_tidy();

  Settings settings_;
  OpenMode mode_;
  std::string quoted_schema_;
  std::string channel_;
  Pool pool_{settings_};
  ClaimCache cache_;
  std::atomic<bool> nothing_is_paused_{false};
  std::atomic<Instant> next_tidying_{Instant{}};
};

}  // namespace tickwork::postgres
