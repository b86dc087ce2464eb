#pragma once

/// Reading and writing records and runs, inside a transaction that the caller has begun. A Version is a rowid.

#include <tickwork/job_store.hpp>

#include "sqlite/connection.hpp"

namespace tickwork::sqlite {

/// The `gate` column: empty for the open queue.
std::string gate_text(const RecordKey& gate);
/// The `rank` column, which sorts the highest priority first.
inline std::int64_t rank_of(int priority) { return -std::int64_t{priority}; }

StoredRecord read_record(Connection& connection, const RecordId& id);
StoredRecord read_row(Connection& connection, RecordKind kind, std::int64_t row);
std::vector<StoredRecord> scan_records(Connection& connection, const Scan& scan);
std::uint64_t count_records(Connection& connection, RecordKind kind);
std::vector<RunRecord> read_history(Connection& connection, const HistoryQuery& query);

void write_change(Connection& connection, const Change& change);
void append_runs(Connection& connection, std::span<const RunRecord> runs, std::size_t history_limit);

}  // namespace tickwork::sqlite
