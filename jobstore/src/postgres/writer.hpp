#pragma once

#include "postgres/database.hpp"

namespace tickwork::postgres {

/// The most rows in one statement, so that each has its own deadline however large the whole is.
inline constexpr std::size_t rows_per_statement = 8192;

/// Turns batches into a few set-based statements, and sends as many as it can along with the COMMIT.
class Writer {
 public:
  struct Patience {
    /// For a lock. Zero leaves it to the call's deadline.
    Milliseconds lock;
    /// The server's with us, if it is to be short.
    std::optional<Milliseconds> stall;
  };

  Writer(Database& database, Pool::Loan& loan) : database_{database}, loan_{loan} {}

  /// `locations` has each record that is replaced or removed.
  void write(const Batch& batch, const Locations& locations, Patience patience);
  void flush();
  void commit(const std::optional<Hint>& hint);
  /// After a commit, while its batch lives: offers what it wrote to the cache.
  void fill_cache();

 private:
  using Changes = std::span<const Change* const>;

  /// A statement that returns the version and the locations that it gave `changes`.
  struct Written {
    std::size_t statement;
    std::vector<const Change*> changes;
    std::size_t bytes;
  };

  void guard(const Batch& batch, Patience patience);
  // Each makes one statement of the first few, and returns how many those were.
  std::size_t check(Changes changes);
  std::size_t remove(Changes changes, const Locations& locations);
  std::size_t update(Changes changes, const Locations& locations);
  std::size_t insert(Changes changes);
  std::size_t append(std::span<const RunRecord> runs, std::size_t history_limit);
  void add(Statement statement);
  void note_written(Changes changes, std::size_t bytes);

  Database& database_;
  Pool::Loan& loan_;
  Statements unsent_;
  std::size_t unsent_bytes_ = 0;
  /// These two are of the last round trip only.
  std::vector<Written> written_;
  Reply reply_;
};

}  // namespace tickwork::postgres
