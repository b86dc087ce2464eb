#pragma once

#include "postgres/writer.hpp"

namespace tickwork::postgres {

/// A reader sees one snapshot. A writer sees the latest commits, locks only the due work that it is given, and has
/// its other reads checked when it commits.
class PostgresTransaction final : public Transaction {
 public:
  PostgresTransaction(Database& database, Access access, std::optional<Guess> guess = {});

  std::optional<TimePoint> store_time() override { return start_.time; }
  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override;
  std::vector<StoredRecord> scan(const Scan& scan) override;
  std::uint64_t count(RecordKind kind) override;
  DueWork due(const DueQuery& query) override;
  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override;
  std::vector<RunRecord> history(const HistoryQuery& query) override;
  std::uint64_t take_ids(std::size_t count) override;
  void commit(Batch& batch) override;
  void confirm() override;

  /// As JobStore::load, in place of a commit.
  void load(const std::function<bool(Batch&)>& next);

 private:
  /// With the transaction's beginning sent, or at least posted.
  Connection& connection();
  Rows run(const Statement& statement) { return connection().run(statement); }
  /// From the version, location, definition and state that start at `column`.
  StoredRecord read_record(const RecordId& id, const Rows& rows, int row, int column);
  /// The same, and notes it for the cache.
  StoredRecord read_asked(const RecordId& id, const Rows& rows, int row, int column);
  /// From the columns of a found_record.
  StoredRecord read_found(const Rows& rows, int row);
  /// Fills in what the cache has, if the transaction may guess.
  void recall(std::span<const RecordId> ids, std::span<StoredRecord> found);
  bool may_presume_absent(RecordKind kind) const;
  /// Fills in the jobs whose rows lie just before those of their triggers, as Writer puts them. That needs no index.
  void get_neighbours(std::span<const RecordId> ids, std::span<StoredRecord> found);
  /// Fills in those at the indexes `asked`.
  void get_by_key(std::span<const RecordId> ids, std::span<StoredRecord> found, const std::vector<std::size_t>& asked);
  /// A small claim has little to save, and its runs may last until the guesses are stale.
  bool fills_cache() const { return claims_ >= 32; }
  void require_new(const Batch& batch);

  Database& database_;
  Access access_;
  std::optional<Guess> guess_;
  Pool::Loan loan_;
  Database::Start start_{};
  bool has_begun_ = true;
  Reads reads_;
  bool has_seen_pause_ = false;
  std::size_t claims_ = 0;
  /// What a large claim has read, for the cache.
  std::vector<ClaimCache::Entry> to_cache_;
};

}  // namespace tickwork::postgres
