#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "postgres/database.hpp"

namespace tickwork::postgres {

/// A row's ctid. With its version it names one state of a record, and finds it without an index.
using Location = std::array<char, 6>;

struct RecordIdHash {
  std::size_t operator()(const RecordId& id) const { return absl::HashOf(id.kind, id.key.hash()); }
};
using Locations = absl::flat_hash_map<RecordId, Location, RecordIdHash>;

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

 private:
  using Changes = std::span<const Change* const>;

  void guard(const Batch& batch, Patience patience);
  // Each makes one statement of the first few, and returns how many those were.
  std::size_t check(Changes changes);
  std::size_t remove(Changes changes, const Locations& locations);
  std::size_t update(Changes changes, const Locations& locations);
  std::size_t insert(Changes changes);
  std::size_t append(std::span<const RunRecord> runs, std::size_t history_limit);
  void add(Statement statement);

  Database& database_;
  Pool::Loan& loan_;
  Statements unsent_;
  std::size_t unsent_bytes_ = 0;
};

}  // namespace tickwork::postgres
