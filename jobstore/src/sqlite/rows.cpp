#include "sqlite/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tickwork::sqlite {
namespace {

/// From the columns id, definition and state.
StoredRecord decode_row(Connection& connection, RecordKind kind, RecordKey key, const Query& row) {
  return {connection.codec().decode(kind, std::move(key), {row.text(1), row.text(2)}),
          static_cast<Version>(row.integer(0))};
}

/// From those, key_name and key_group.
StoredRecord decode_row(Connection& connection, RecordKind kind, const Query& row) {
  return decode_row(connection, kind, RecordKey{row.text(3), row.text(4)}, row);
}

/// The inbox, with the columns of a record table. Its keys are its rowids, padded so that they sort.
Query select_requests(Connection& connection, const RecordKey& from, std::size_t limit) {
  return connection.query(
      "SELECT id, '', request, printf('%019d', id), '' FROM tickwork_inbox WHERE id >= CAST(? AS INTEGER) "
      "ORDER BY id LIMIT ?",
      from.name(), clamped(limit));
}

Query select_page(Connection& connection, const Scan& scan) {
  const std::string_view group = scan.after.group();
  const std::string_view name = scan.after.name();
  const std::int64_t limit = clamped(scan.limit);
  if (scan.kind == RecordKind::request) return select_requests(connection, scan.after, SIZE_MAX);
  if (scan.by == Scan::By::owner && scan.kind == RecordKind::firing) {
    return connection.query(scan.kind,
                            "SELECT id, definition, state, key_name, key_group FROM @ INDEXED BY @_owner WHERE "
                            "owner_group = ? AND owner_name = ? AND (key_group, key_name) > (?, ?) "
                            "ORDER BY key_group, key_name LIMIT ?",
                            scan.value.group(), scan.value.name(), group, name, limit);
  }
  if (scan.by == Scan::By::owner) {
    return connection.query(scan.kind,
                            "SELECT id, definition, state, key_name, key_group FROM @ WHERE owner_group = ? AND "
                            "owner_name = ? AND (key_group, key_name) > (?, ?) ORDER BY key_group, key_name LIMIT ?",
                            scan.value.group(), scan.value.name(), group, name, limit);
  }
  if (scan.by == Scan::By::calendar) {
    return connection.query(scan.kind,
                            "SELECT id, definition, state, key_name, key_group FROM @ WHERE calendar = ? AND "
                            "(key_group, key_name) > (?, ?) ORDER BY key_group, key_name LIMIT ?",
                            scan.value.name(), group, name, limit);
  }
  const std::string_view part = scan.name_contains;
  if (scan.group) {
    return connection.query(scan.kind,
                            "SELECT id, definition, state, key_name, key_group FROM @ WHERE key_group = ? AND "
                            "key_name > ? AND instr(key_name, ?) ORDER BY key_name LIMIT ?",
                            std::string_view{*scan.group}, group == *scan.group ? name : "", part,
                            group <= *scan.group ? limit : 0);
  }
  // SQLite seeks to the key, and yet compares it again for each row, unless the name has failed first.
  return connection.query(scan.kind,
                          "SELECT id, definition, state, key_name, key_group FROM @ WHERE instr(key_name, ?) AND "
                          "(key_group, key_name) > (?, ?) ORDER BY key_group, key_name LIMIT ?",
                          part, group, name, limit);
}

StoredRecord read_request(Connection& connection, const RecordKey& key) {
  Query row = select_requests(connection, key, 1);
  return row.step() && row.text(3) == key.name() ? decode_row(connection, RecordKind::request, row) : StoredRecord{};
}

/// Reads those of `ids` that are at the places `wanted`, and all of one kind.
void read_by_key(Connection& connection, RecordKind kind, std::span<const std::size_t> wanted,
                 std::span<const RecordId> ids, std::span<StoredRecord> found) {
  connection.in_portions(
      wanted.size(),
      [&](RowBuffer& given, std::size_t i) {
        given.add(wanted[i], ids[wanted[i]].key.group(), ids[wanted[i]].key.name());
      },
      [&](const RowBuffer& /*given*/, std::size_t /*first*/) {
        Query row =
            connection.query(kind,
                             "SELECT id, definition, state, c0 FROM tickwork_given CROSS JOIN @ INDEXED BY @_key "
                             "ON key_group = c1 AND key_name = c2");
        while (row.step()) {
          const auto at = static_cast<std::size_t>(row.integer(3));
          found[at] = decode_row(connection, kind, ids[at].key, row);
          connection.recent().remember(ids[at], found[at], row.text(1).size() + row.text(2).size());
        }
      });
}

}  // namespace

std::string gate_text(const RecordKey& gate) {
  return gate ? fmt::format("{}:{}:{}", gate.group().size(), gate.group(), gate.name()) : std::string{};
}

void read_records(Connection& connection, std::span<const RecordId> ids, std::span<StoredRecord> found) {
  std::array<std::vector<std::size_t>, record_kinds.size()> wanted;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i].kind == RecordKind::request) {
      found[i] = read_request(connection, ids[i].key);
    } else if (const StoredRecord* recent = connection.recent().find(ids[i])) {
      found[i] = *recent;
    } else {
      wanted[static_cast<std::size_t>(ids[i].kind)].push_back(i);
    }
  }
  for (const RecordKind kind : record_kinds) {
    read_by_key(connection, kind, wanted[static_cast<std::size_t>(kind)], ids, found);
  }
}

void read_rows(Connection& connection, RecordKind kind, std::span<StoredRecord* const> wanted) {
  connection.in_portions(
      wanted.size(), [&](RowBuffer& given, std::size_t i) { given.add(i, wanted[i]->version); },
      [&](const RowBuffer& /*given*/, std::size_t /*first*/) {
        Query row = connection.query(
            kind, "SELECT id, definition, state, key_name, key_group, c0 FROM tickwork_given CROSS JOIN @ ON id = c1");
        while (row.step()) *wanted[static_cast<std::size_t>(row.integer(5))] = decode_row(connection, kind, row);
      });
}

std::vector<StoredRecord> scan_records(Connection& connection, const Scan& scan) {
  std::vector<StoredRecord> records;
  Query rows = select_page(connection, scan);
  while (records.size() < scan.limit && rows.step()) {
    if (scan.kind == RecordKind::request && rows.text(3) == scan.after.name()) continue;
    records.push_back(decode_row(connection, scan.kind, rows));
  }
  return records;
}

std::uint64_t count_records(Connection& connection, RecordKind kind) {
  Query row = connection.query(
      kind, kind == RecordKind::request ? "SELECT count(*) FROM tickwork_inbox" : "SELECT count(*) FROM @");
  row.step();
  return static_cast<std::uint64_t>(row.integer(0));
}

std::vector<RunRecord> read_history(Connection& connection, const HistoryQuery& query) {
  // The history is bounded and has no index, which would slow every run; the columns only spare decoding.
#define TICKWORK_HISTORY_FILTER                                                                                 \
  "(?2 IS NULL OR (job_name = ?2 AND job_group = ?3)) AND (?4 IS NULL OR outcome = ?4) AND end_time >= ?5 AND " \
  "end_time < ?6 AND (?7 IS NULL OR instr(run, ?7))"
  const char* sql =
      query.oldest_first
          ? "SELECT id, run FROM tickwork_history WHERE id > ?1 AND " TICKWORK_HISTORY_FILTER " ORDER BY id"
          : "SELECT id, run FROM tickwork_history WHERE id < ?1 AND " TICKWORK_HISTORY_FILTER " ORDER BY id DESC";
#undef TICKWORK_HISTORY_FILTER
  const Key job = query.job.value_or(Key{});
  const std::string fire_id = query.fire_id.value_or("");
  const bool is_plain = std::ranges::all_of(fire_id, [](unsigned char byte) { return std::isalnum(byte) != 0; });
  Query rows = connection.query(sql, clamped(query.after.value_or(query.oldest_first ? 0 : UINT64_MAX)),
                                only_if<std::string_view>(query.job.has_value(), job.name), std::string_view{job.group},
                                only_if(query.outcome.has_value(), to_string(query.outcome.value_or(Outcome{}))),
                                query.since.value_or(TimePoint::min()), query.until.value_or(TimePoint::max()),
                                only_if<std::string_view>(query.fire_id && is_plain, fire_id));
  std::vector<RunRecord> runs;
  while (runs.size() < query.limit && rows.step()) {
    auto run = connection.codec().decode_run(static_cast<std::uint64_t>(rows.integer(0)), rows.text(1));
    if (run && run->matches(query)) runs.push_back(std::move(*run));
  }
  return runs;
}

}  // namespace tickwork::sqlite
