#pragma once

/// Reading records and runs, inside a transaction that the caller has begun. A Version is a rowid.

#include <tickwork/job_store.hpp>

#include "sqlite/connection.hpp"

namespace tickwork::sqlite {

/// The `gate` column: empty for the open queue.
std::string gate_text(const RecordKey& gate);
/// The `rank` column, which sorts the highest priority first.
inline std::int64_t rank_of(int priority) { return -std::int64_t{priority}; }

void read_records(Connection& connection, std::span<const RecordId> ids, std::span<StoredRecord> found);
/// Fills in the record of each, which comes with its version.
void read_rows(Connection& connection, RecordKind kind, std::span<StoredRecord* const> wanted);
std::vector<StoredRecord> scan_records(Connection& connection, const Scan& scan);
std::uint64_t count_records(Connection& connection, RecordKind kind);
std::vector<RunRecord> read_history(Connection& connection, const HistoryQuery& query);

}  // namespace tickwork::sqlite
