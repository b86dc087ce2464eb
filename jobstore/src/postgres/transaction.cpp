#include "postgres/transaction.hpp"

#include <fmt/core.h>

#include <tickwork/text.hpp>

namespace tickwork::postgres {
namespace {

/// Records in the order of their keys, from ($1, $2, $3) up to but without ($4, $5, ''), as the index of `format` has
/// it.
struct KeyRange {
  explicit KeyRange(std::int64_t format)
      : condition{fmt::format("{0}(kind, key_group, key_name) >= {0}($1::bigint::smallint, $2::bytea, $3::bytea) AND "
                              "{0}(kind, key_group, key_name) < {0}($4::bigint::smallint, $5::bytea, ''::bytea)",
                              format == 1 ? "ROW" : "full_key")},
        order{format == 1 ? "kind, key_group, key_name" : "full_key(kind, key_group, key_name)"} {}

  std::string condition;
  std::string_view order;
};

/// Each form can be served by one index only.
Statement scan_statement(const Scan& scan, std::int64_t format) {
  constexpr std::string_view select = "SELECT kind, key_group, key_name, version, ctid, definition, state FROM records";
  // The first key that may come: a NUL makes the very next name.
  std::string_view group = scan.after.group();
  std::string name = scan.after ? std::string{scan.after.name()} + '\0' : "";
  const std::uint64_t limit = scan.limit;

  if (scan.by != Scan::By::key) {
    return Statement{fmt::format("{} WHERE {} = shortened($1) AND (key_group, key_name) >= ($2, $3) "
                                 "ORDER BY key_group, key_name LIMIT $4",
                                 select, scan.by == Scan::By::owner ? "owner" : "calendar"),
                     tag_of(scan.kind, scan.value), group, name, limit};
  }
  if (scan.group && group < *scan.group) {
    group = *scan.group;
    name.clear();
  }
  const KeyRange range{format};
  return Statement{fmt::format("{} WHERE {} AND position($6 IN key_name) > 0 ORDER BY {} LIMIT $7", select,
                               range.condition, range.order),
                   scan.kind,
                   group,
                   name,
                   to_bigint(scan.kind) + (scan.group ? 0 : 1),
                   scan.group ? *scan.group + '\1' : std::string{},
                   scan.name_contains,
                   limit};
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

/// Has `post` make a statement of each stretch of `items`, and runs them.
template <class Item>
void in_round_trips(Connection& connection, const std::vector<Item>& items, const auto& post) {
  constexpr std::size_t statements_per_round_trip = 16;
  for (std::span rest{items}; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), rows_per_statement);
    post(rest.first(count));
    rest = rest.subspan(count);
    if (rest.empty() || connection.posted() >= statements_per_round_trip) connection.finish();
  }
}

}  // namespace

PostgresTransaction::PostgresTransaction(Database& database, Access access, std::optional<Guess> guess)
    : database_{database}, access_{access}, guess_{guess}, loan_{database.pool(), access} {
  const auto guessed = guess >= Guess::time ? database.guess_start(loan_) : std::nullopt;
  has_begun_ = !guessed;
  start_ = guessed ? *guessed : database.begin(loan_, access);
}

Connection& PostgresTransaction::connection() {
  if (!std::exchange(has_begun_, true)) database_.post_begin(loan_);
  return loan_.connection();
}

StoredRecord PostgresTransaction::read_record(const RecordId& id, const Rows& rows, int row, int column) {
  if (access_ == Access::write) reads_.locations[id] = Location{rows.number(row, column + 1)};
  return {loan_.codec().decode(id.kind, id.key, {rows.bytes(row, column + 2), rows.bytes(row, column + 3)}),
          rows.number(row, column)};
}

StoredRecord PostgresTransaction::read_found(const Rows& rows, int row) {
  const RecordId id{static_cast<RecordKind>(rows.number(row, 0)), RecordKey{rows.bytes(row, 2), rows.bytes(row, 1)}};
  return read_record(id, rows, row, 3);
}

void PostgresTransaction::recall(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  // A transaction that may not guess still takes the entries, since it is about to outdate them.
  database_.cache().take(ids, [&](std::size_t at, ClaimCache::Entry& entry, std::uint64_t layout) {
    if (!guess_ || (!reads_.recalled.empty() && layout != reads_.recalled_layout)) return;
    reads_.recalled_layout = layout;
    reads_.recalled.push_back({entry.location, entry.stored.version});
    reads_.locations[ids[at]] = entry.location;
    found[at] = std::move(entry.stored);
  });
}

bool PostgresTransaction::may_presume_absent(RecordKind kind) const {
  if (guess_ != Guess::absence) return false;
  return kind == RecordKind::pause ? database_.nothing_is_paused().load()
                                   : kind == RecordKind::job || kind == RecordKind::trigger;
}

StoredRecord PostgresTransaction::read_asked(const RecordId& id, const Rows& rows, int row, int column) {
  StoredRecord stored = read_record(id, rows, row, column);
  if (fills_cache() && is_worth_caching(*stored.record)) {
    const std::size_t bytes = rows.bytes(row, column + 2).size() + rows.bytes(row, column + 3).size();
    to_cache_.push_back({stored, Location{rows.number(row, column + 1)}, bytes});
  }
  return stored;
}

void PostgresTransaction::get_neighbours(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  using Hunch = std::pair<Location, std::size_t>;
  std::vector<Hunch> hunches;
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (ids[at].kind != RecordKind::job || found[at].record) continue;
    const auto trigger = reads_.locations.find({RecordKind::trigger, ids[at].key});
    if (trigger != reads_.locations.end())
      hunches.emplace_back(Location{static_cast<std::uint64_t>(trigger->second) - 1}, at);
  }
  std::ranges::sort(hunches);
  in_round_trips(connection(), hunches, [&](std::span<const Hunch> some) {
    Array locations{Type::tid};
    for (const Hunch& hunch : some) locations.add(hunch.first);
    const auto read = [=, this](const Rows& rows) {
      for (int row = 0; row < rows.size(); ++row) {
        const auto hunch = std::ranges::lower_bound(some, Location{rows.number(row, 3)}, {}, &Hunch::first);
        const RecordId& id = ids[hunch->second];
        if (id.key.group() != rows.bytes(row, 0) || id.key.name() != rows.bytes(row, 1)) continue;
        found[hunch->second] = read_asked(id, rows, row, 2);
      }
    };
    connection().post(Statement{"SELECT key_group, key_name, version, ctid, definition, state FROM records WHERE ctid "
                                "= ANY ($1) AND kind = 0",
                                locations},
                      read);
  });
}

void PostgresTransaction::get_by_key(std::span<const RecordId> ids, std::span<StoredRecord> found,
                                     const std::vector<std::size_t>& asked) {
  in_round_trips(connection(), asked, [&](std::span<const std::size_t> some) {
    KeyColumns keys;
    for (const std::size_t at : some) keys.add(ids[at]);
    const auto read = [=, this](const Rows& rows) {
      for (int row = 0; row < rows.size(); ++row) {
        const std::size_t at = some[rows.number(row, 0)];
        found[at] = read_asked(ids[at], rows, row, 1);
      }
    };
    connection().post(Statement{"SELECT * FROM get_records($1, $2, $3)", keys.kinds, keys.groups, keys.names}, read);
  });
}

void PostgresTransaction::get(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  if (access_ == Access::write) {
    reads_.locations.reserve(reads_.locations.size() + ids.size());
    recall(ids, found);
    if (fills_cache()) get_neighbours(ids, found);
  }
  std::vector<std::size_t> asked;
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (found[at].record) continue;
    if (may_presume_absent(ids[at].kind)) {
      reads_.absent.insert(ids[at]);
    } else {
      asked.push_back(at);
    }
  }
  if (!asked.empty()) get_by_key(ids, found, asked);

  for (const std::size_t at : asked) {
    if (ids[at].kind != RecordKind::pause) continue;
    has_seen_pause_ = has_seen_pause_ || found[at].record;
    database_.nothing_is_paused() = !has_seen_pause_;
  }
}

std::vector<StoredRecord> PostgresTransaction::scan(const Scan& scan) {
  const Rows rows = run(scan_statement(scan, start_.format));
  std::vector<StoredRecord> records;
  records.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) records.push_back(read_found(rows, row));
  return records;
}

std::uint64_t PostgresTransaction::count(RecordKind kind) {
  if (kind == RecordKind::job) return run(Statement{"SELECT sum(jobs)::bigint FROM tallies"}).number(0, 0);
  if (kind == RecordKind::trigger) return run(Statement{"SELECT sum(triggers)::bigint FROM tallies"}).number(0, 0);
  const std::string_view none;
  return run(Statement{"SELECT count(*) FROM records WHERE " + KeyRange{start_.format}.condition, kind, none, none,
                       to_bigint(kind) + 1, none})
      .number(0, 0);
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
  // Their jobs come next.
  if (claims) reads_.locations.reserve(reads_.locations.size() + 2 * work.records.capacity());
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
  connection();
  Writer writer{database_, loan_};
  if (fills_cache()) writer.fill_cache(std::move(to_cache_));
  writer.write(batch, reads_, {std::min(claims_ > 0 ? lock_wait_with_claims : stall, stall / 5), stall});
  writer.commit(batch.hint);
}

void PostgresTransaction::confirm() {
  connection();
  Writer writer{database_, loan_};
  if (!reads_.absent.empty() || !reads_.recalled.empty()) writer.write({}, reads_, {});
  writer.flush();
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
    writer.write(batch, reads_, {});
    writer.flush();
  }
  writer.commit(Hint{});
}

}  // namespace tickwork::postgres
