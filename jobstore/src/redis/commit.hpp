#pragma once

#include <string_view>
#include <tickwork/job_store.hpp>

#include "pool.hpp"
#include "reader.hpp"

namespace tickwork::redis {

struct Commit {
  const Batch& batch;
  /// What read the batch's records.
  const Reader& reader;
  /// For every record that is written; zero if there is none.
  Version version;
  /// Of the reservation to drop, if any.
  std::string_view token;
  /// The jobs that were read for its claims.
  std::span<const StoredRecord> jobs;
  /// What the transaction guessed, and the server has yet to confirm.
  std::span<const Change> guessed_records;
  std::optional<TimeGuess> guessed_time;
};

/// Applies all of the batch or none. False for a conflict.
bool commit_batch(Session& session, const Address& address, const Commit& commit);

}  // namespace tickwork::redis
