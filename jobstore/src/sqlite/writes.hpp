#pragma once

/// Writing records and runs, inside a transaction that the caller has begun.

#include <tickwork/job_store.hpp>

#include "sqlite/connection.hpp"

namespace tickwork::sqlite {

/// A record that was to be new has the key of one that is there. The transaction has been rolled back.
struct KeyTaken : Conflict {
  KeyTaken(const Conflict& cause, RecordId taken) : Conflict{cause}, id{std::move(taken)} {}

  RecordId id;
};

void write_changes(Connection& connection, std::span<const Change> changes);
void append_runs(Connection& connection, std::span<const RunRecord> runs, std::size_t history_limit);

}  // namespace tickwork::sqlite
