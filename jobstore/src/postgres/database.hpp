#pragma once

#include <atomic>
#include <tickwork/open_store.hpp>

#include "postgres/pool.hpp"

namespace tickwork::postgres {

/// One schema on one server, known to hold a store that this version understands.
class Database {
 public:
  Database(std::string_view url, OpenMode mode);

  const Settings& settings() const { return settings_; }
  Pool& pool() { return pool_; }
  /// Where hints are sent. It needs no quoting.
  const std::string& channel() const { return channel_; }

  struct Start {
    TimePoint time;
    /// For a reader: every run up to this id that will ever be committed is visible to it.
    std::optional<std::uint64_t> settled_run;
  };
  /// Opens `loan` with a transaction in which the schema's tables and functions need no prefix.
  Start begin(Pool::Loan& loan, Access access);

 private:
  void find_or_create();
  void check_format(const Rows& rows, int column) const;
  bool is_time_to_tidy();

  Settings settings_;
  OpenMode mode_;
  std::string quoted_schema_;
  std::string channel_;
  Pool pool_{settings_};
  std::atomic<Instant> next_tidying_{Instant{}};
};

}  // namespace tickwork::postgres
