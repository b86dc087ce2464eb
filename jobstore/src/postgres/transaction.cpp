#include "postgres/transaction.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <tickwork/text.hpp>

namespace tickwork::postgres {
namespace {

/// Each form can be served by one index only.
Statement scan_statement(const Scan& scan) {
  const auto select = [](std::string_view condition) {
    return fmt::format(
        "SELECT kind, key_group, key_name, version, ctid, definition, state FROM records WHERE {} "
        "ORDER BY key_group, key_name LIMIT $4",
        condition);
  };
  // The first key that may come: a NUL makes the very next name.
  std::string_view group = scan.after.group();
  std::string name = scan.after ? std::string{scan.after.name()} + '\0' : "";
  const std::uint64_t limit = scan.limit;

  if (scan.by != Scan::By::key) {
    return Statement{select(fmt::format("{} = shortened($1) AND (key_group, key_name) >= ($2, $3)",
                                        scan.by == Scan::By::owner ? "owner" : "calendar")),
                     tag_of(scan.kind, scan.value), group, name, limit};
  }
  if (!scan.group) {
    return Statement{select("kind = $1::bigint AND (key_group, key_name) >= ($2, $3) AND position($5 IN key_name) > 0"),
                     scan.kind,
                     group,
                     name,
                     limit,
                     scan.name_contains};
  }
  return Statement{select("kind = $1::bigint AND key_group = $2 AND key_name >= $3 AND position($5 IN key_name) > 0"),
                   scan.kind,
                   *scan.group,
                   group == *scan.group ? name : "",
                   group <= *scan.group ? limit : 0,
                   scan.name_contains};
}

/// The runs that pass the filters of `query`, with ids above `low` and up to `high`.
Statement history_statement(const HistoryQuery& query, std::uint64_t low, std::uint64_t high, std::uint64_t limit) {
  return Statement{fmt::format(R"(
    SELECT id, run FROM runs
    WHERE id > $1 AND id <= $2 AND ($4::bytea IS NULL OR job = $4) AND ($5::bytea IS NULL OR fire_id = $5)
      AND ($6::bigint IS NULL OR outcome = $6) AND ($7::bigint IS NULL OR end_time >= $7)
      AND ($8::bigint IS NULL OR end_time < $8)
    ORDER BY id {} LIMIT $3)",
                               query.oldest_first ? "ASC" : "DESC"),
                   low,
                   high,
                   limit,
                   query.job ? std::optional{tag_of(query.job->group, query.job->name)} : std::nullopt,
                   query.fire_id,
                   query.outcome,
                   query.since,
                   query.until};
}

}  // namespace

PostgresTransaction::PostgresTransaction(Database& database, Access access)
    : database_{database}, access_{access}, loan_{database.pool(), access}, start_{database.begin(loan_, access)} {}

StoredRecord PostgresTransaction::read_record(const RecordId& id, const Rows& rows, int row, int column) {
  if (access_ == Access::write) rows.bytes(row, column + 1).copy(locations_[id].data(), sizeof(Location));
  return {loan_.codec().decode(id.kind, id.key, {rows.bytes(row, column + 2), rows.bytes(row, column + 3)}),
          rows.number(row, column)};
}

StoredRecord PostgresTransaction::read_found(const Rows& rows, int row) {
  const RecordId id{static_cast<RecordKind>(rows.number(row, 0)), RecordKey{rows.bytes(row, 2), rows.bytes(row, 1)}};
  return read_record(id, rows, row, 3);
}

void PostgresTransaction::get_cached(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  std::vector<std::size_t> asked;
  KeyColumns keys;
  Array locations{Type::tid};
  Array versions{Type::bigint};
  for (std::size_t at = 0; at < ids.size(); ++at) {
    auto entry = loan_.cache().take(ids[at]);
    if (!entry) continue;
    asked.push_back(at);
    keys.add(ids[at]);
    locations.add(std::string_view{entry->location.data(), entry->location.size()});
    versions.add(entry->stored.version);
    locations_[ids[at]] = entry->location;
    found[at] = std::move(entry->stored);
  }
  if (asked.empty()) return;
  const Rows stale = run(Statement{"SELECT * FROM stale_records($1, $2, $3, $4, $5)", keys.kinds, keys.groups,
                                   keys.names, locations, versions});
  for (int row = 0; row < stale.size(); ++row) found[asked.at(stale.number(row, 0))] = {};
}

void PostgresTransaction::get_missing(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  std::vector<std::size_t> asked;
  KeyColumns keys;
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (found[at].record) continue;
    asked.push_back(at);
    keys.add(ids[at]);
  }
  if (asked.empty()) return;
  const Rows rows = run(Statement{"SELECT * FROM get_records($1, $2, $3)", keys.kinds, keys.groups, keys.names});
  for (int row = 0; row < rows.size(); ++row) {
    const std::size_t at = asked.at(rows.number(row, 0));
    found[at] = read_record(ids[at], rows, row, 1);
    if (fills_cache() && !found[at].record->is_damaged()) {
      const std::size_t bytes = rows.bytes(row, 3).size() + rows.bytes(row, 4).size();
      loan_.cache().put(ids[at], {found[at], locations_[ids[at]], bytes});
    }
  }
}

void PostgresTransaction::get(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  for (std::size_t first = 0; first < ids.size(); first += rows_per_statement) {
    const std::size_t size = std::min(rows_per_statement, ids.size() - first);
    if (access_ == Access::write) get_cached(ids.subspan(first, size), found.subspan(first, size));
    get_missing(ids.subspan(first, size), found.subspan(first, size));
  }
}

std::vector<StoredRecord> PostgresTransaction::scan(const Scan& scan) {
  const Rows rows = run(scan_statement(scan));
  std::vector<StoredRecord> records;
  records.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) records.push_back(read_found(rows, row));
  return records;
}

std::uint64_t PostgresTransaction::count(RecordKind kind) {
  if (kind == RecordKind::job) return run(Statement{"SELECT sum(jobs)::bigint FROM tallies"}).number(0, 0);
  if (kind == RecordKind::trigger) return run(Statement{"SELECT sum(triggers)::bigint FROM tallies"}).number(0, 0);
  return run(Statement{"SELECT count(*) FROM records WHERE kind = $1::bigint", kind}).number(0, 0);
}

DueWork PostgresTransaction::due(const DueQuery& query) {
  DueWork work;
  if (query.limit == 0) return work;
  Array types{Type::bytea};
  for (const RecordKey& type : query.types) types.add(type.name());
  // Nothing behind a gate is skipped, or the gate could be taken for one that nothing waits behind.
  const bool claims = access_ == Access::write && !query.gate;
  const std::uint64_t limit = std::min<std::uint64_t>(query.limit, INT32_MAX);
  const Rows rows = run(Statement{"SELECT * FROM due_records($1, $2, $3, $4, $5, $6)", tag_of(query.gate), types,
                                  query.now, limit, claims, database_.settings().stall_limit()});
  work.records.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    if (rows.is_null(row, 0)) {
      work.next = rows.time(row, 3);
    } else {
      work.records.push_back(read_found(rows, row));
    }
  }
  if (claims) claims_ += work.records.size();
  return work;
}

std::vector<Backlog> PostgresTransaction::backlog(TimePoint now, std::uint64_t count_limit) {
  const Rows rows = run(Statement{"SELECT * FROM backlog($1, $2)", now, count_limit});
  std::vector<Backlog> backlogs;
  backlogs.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    backlogs.push_back({std::string{rows.bytes(row, 0)}, rows.number(row, 1), rows.time(row, 2)});
  }
  return backlogs;
}

std::vector<RunRecord> PostgresTransaction::history(const HistoryQuery& query) {
  std::uint64_t low = 0;
  std::uint64_t high = INT64_MAX;
  if (query.oldest_first) {
    // Runs may commit out of order. A follower is not shown any that an earlier one could still come before.
    low = query.after.value_or(0);
    high = start_.settled_run ? *start_.settled_run : run(Statement{"SELECT settled_run()"}).number(0, 0);
  } else if (query.after) {
    high = std::max<std::uint64_t>(*query.after, 1) - 1;
  }

  std::vector<RunRecord> runs;
  // It goes round again only to make up for runs that cannot be read.
  while (runs.size() < query.limit) {
    const std::size_t wanted = query.limit - runs.size();
    const Rows rows = run(history_statement(query, low, high, wanted));
    for (int row = 0; row < rows.size(); ++row) {
      const std::uint64_t id = rows.number(row, 0);
      if (auto decoded = loan_.codec().decode_run(id, rows.bytes(row, 1))) runs.push_back(std::move(*decoded));
      query.oldest_first ? low = id : high = id - 1;
    }
    if (static_cast<std::size_t>(rows.size()) < wanted) break;
  }
  return runs;
}

std::uint64_t PostgresTransaction::take_ids(std::size_t /*count*/) {
  return run(Statement{"SELECT nextval('ids')"}).number(0, 0);
}

void PostgresTransaction::commit(Batch& batch) {
  if (access_ == Access::read) throw StoreError{database_.settings().name + ": a read transaction cannot commit"};
  // The server looks for a deadlock only after a second. Whoever holds claims is the likely cause, and gives way
  // sooner.
  constexpr Milliseconds lock_wait_with_claims{100};
  const Milliseconds stall = database_.settings().stall_limit();
  Writer writer{database_, loan_};
  writer.write(batch, locations_, {std::min(claims_ > 0 ? lock_wait_with_claims : stall, stall / 5), stall});
  writer.commit(batch.hint);
  if (fills_cache()) writer.fill_cache();
}

void PostgresTransaction::require_new(const Batch& batch) {
  std::vector<RecordId> ids;
  ids.reserve(batch.changes.size());
  for (const Change& change : batch.changes) ids.push_back(change.id);
  std::vector<StoredRecord> found(ids.size());
  get(ids, found);
  absl::flat_hash_set<RecordId, RecordIdHash> seen;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (found[i].record || !seen.insert(ids[i]).second) {
      throw AlreadyExists{fmt::format("{} \"{}\" already exists in {}", to_string(ids[i].kind),
                                      printable(to_string(ids[i].key.to_key())), database_.settings().name)};
    }
  }
}

void PostgresTransaction::load(const std::function<bool(Batch&)>& next) {
  Writer writer{database_, loan_};
  for (Batch batch; next(batch); batch = {}) {
    require_new(batch);
    writer.write(batch, locations_, {});
    writer.flush();
  }
  writer.commit(Hint{});
}

}  // namespace tickwork::postgres
