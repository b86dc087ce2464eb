#pragma once

#include <absl/container/flat_hash_set.h>

#include "postgres/database.hpp"

namespace tickwork::postgres {

/// What a write transaction has been told, and on what grounds.
struct Reads {
  /// Of every record that it was given.
  Locations locations;

  // Guesses, which the server has yet to check.
  absl::flat_hash_set<RecordId, RecordIdHash> absent;
  std::vector<RowState> recalled;
  std::uint64_t recalled_layout = 0;
};

/// Turns batches into a few set-based statements, and sends as many as it can along with the COMMIT. A record is
/// replaced by deleting its row and inserting another: the server does that in less time than an UPDATE with a join.
class Writer {
 public:
  struct Patience {
    /// For a lock. Zero leaves it to the call's deadline.
    Milliseconds lock;
    /// The server's with us, if it is to be short.
    std::optional<Milliseconds> stall;
  };

  Writer(Database& database, Pool::Loan& loan) : database_{database}, loan_{loan} {}

  /// Offers these, and the records that are written from now on, to the cache.
  void fill_cache(std::vector<ClaimCache::Entry> entries);
  /// Also checks the guesses in `reads`. The batch must live until the next flush or commit.
  void write(const Batch& batch, Reads& reads, Patience patience);
  void flush();
  void commit(const std::optional<Hint>& hint);

 private:
  void open(const Batch& batch, Reads& reads, Patience patience);
  void check_recalled(Reads& reads, std::span<const RowState> removed);
  // Each makes one statement of the first few, and returns how many those were.
  std::size_t remove(std::span<const RowState> rows);
  std::size_t insert(std::span<const Record* const> records);
  std::size_t append(std::span<const RunRecord> runs, std::size_t history_limit);
  void cache_inserted(std::span<const Record* const> records, std::size_t bytes_each, const Rows& rows);
  void add(const Statement& statement, Connection::OnRows on_rows = {});

  Database& database_;
  Pool::Loan& loan_;
  std::size_t posted_bytes_ = 0;
  bool fills_cache_ = false;
  /// Held back until the commit: after a crash, the server may give a lost row's version and location to another.
  std::vector<ClaimCache::Entry> to_cache_;
  /// Known by the time that any insertion is answered.
  std::uint64_t layout_ = 0;
};

/// Whether ending a run will want this record, and is likely to find it unchanged.
bool is_worth_caching(const Record& record);

}  // namespace tickwork::postgres
