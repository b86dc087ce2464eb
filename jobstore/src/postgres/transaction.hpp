#pragma once

#include "postgres/writer.hpp"

namespace tickwork::postgres {

/// A reader sees one snapshot. A writer sees the latest commits, locks only the due work that it is given, and has
/// its other reads checked when it commits.
class PostgresTransaction final : public Transaction {
 public:
  PostgresTransaction(Database& database, Access access);

  std::optional<TimePoint> store_time() override { return start_.time; }
  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override;
  std::vector<StoredRecord> scan(const Scan& scan) override;
  std::uint64_t count(RecordKind kind) override;
  DueWork due(const DueQuery& query) override;
  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override;
  std::vector<RunRecord> history(const HistoryQuery& query) override;
  std::uint64_t take_ids(std::size_t count) override;
  void commit(Batch& batch) override;

  /// As JobStore::load, in place of a commit.
  void load(const std::function<bool(Batch&)>& next);

 private:
  Rows run(Statement statement) { return loan_.connection().run(std::move(statement)); }
  /// From the version, location, definition and state that start at `column`.
  StoredRecord read_record(const RecordId& id, const Rows& rows, int row, int column);
  /// From the columns of a found_record.
  StoredRecord read_found(const Rows& rows, int row);
  /// Fills in what the cache has and the server confirms.
  void get_cached(std::span<const RecordId> ids, std::span<StoredRecord> found);
  /// Fills in the rest.
  void get_missing(std::span<const RecordId> ids, std::span<StoredRecord> found);
  /// For a small claim, the cache would cost a round trip and save little.
  bool fills_cache() const { return claims_ >= 32; }
  void require_new(const Batch& batch);

  Database& database_;
  Access access_;
  Pool::Loan loan_;
  Database::Start start_;
  Locations locations_;
  std::size_t claims_ = 0;
};

}  // namespace tickwork::postgres
