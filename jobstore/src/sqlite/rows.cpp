#include "sqlite/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tickwork::sqlite {
namespace {

std::int64_t clamped(std::uint64_t number) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(number, INT64_MAX));
}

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
  return connection.query(
      scan.kind,
      "SELECT id, definition, state, key_name, key_group FROM @ WHERE (key_group, key_name) > (?, ?) "
      "AND instr(key_name, ?) ORDER BY key_group, key_name LIMIT ?",
      group, name, part, limit);
}

void write_request(Connection& connection, const Change& change) {
  if (change.before.record) connection.query("DELETE FROM tickwork_inbox WHERE id = ?", change.before.version).step();
  if (!change.after) return;
  connection.query("INSERT INTO tickwork_inbox (request) VALUES (?)", connection.codec().encode(*change.after).state)
      .step();
}

template <class T>
std::optional<T> only_if(bool present, T value) {
  return present ? std::optional{value} : std::nullopt;
}

}  // namespace

std::string gate_text(const RecordKey& gate) {
  return gate ? fmt::format("{}:{}:{}", gate.group().size(), gate.group(), gate.name()) : std::string{};
}

StoredRecord read_record(Connection& connection, const RecordId& id) {
  if (id.kind == RecordKind::request) {
    Query row = select_requests(connection, id.key, 1);
    return row.step() && row.text(3) == id.key.name() ? decode_row(connection, id.kind, row) : StoredRecord{};
  }
  if (const StoredRecord* recent = connection.recent().find(id)) return *recent;
  Query row = connection.query(id.kind, "SELECT id, definition, state FROM @ WHERE key_group = ? AND key_name = ?",
                               id.key.group(), id.key.name());
  if (!row.step()) return {};
  StoredRecord stored = decode_row(connection, id.kind, id.key, row);
  connection.recent().remember(id, stored, row.text(1).size() + row.text(2).size());
  return stored;
}

StoredRecord read_row(Connection& connection, RecordKind kind, std::int64_t row) {
  Query found = connection.query(kind, "SELECT id, definition, state, key_name, key_group FROM @ WHERE id = ?", row);
  return found.step() ? decode_row(connection, kind, found) : StoredRecord{};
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

void write_change(Connection& connection, const Change& change) {
  const RecordKind kind = change.id.kind;
  if (change.after == change.before.record) return;
  if (kind == RecordKind::request) return write_request(connection, change);
  connection.recent().forget(change.id);
  if (!change.after) {
    connection.query(kind, "DELETE FROM @ WHERE id = ?", change.before.version).step();
    return;
  }

  const Record& record = *change.after;
  const EncodedRecord text = connection.codec().encode(record);
  const RecordKey owner = record.owner();
  const RecordKey calendar = record.calendar();
  const auto place = record.place();
  const bool waits = place.has_value();
  const std::string gate = waits ? gate_text(place->gate) : std::string{};
  const auto write = [&](const char* sql, const auto&... identity) {
    connection
        .query(kind, sql, only_if(bool{owner}, owner.group()), only_if(bool{owner}, owner.name()),
               only_if(bool{calendar}, calendar.name()), only_if<std::string_view>(waits, gate),
               only_if(waits, waits ? place->type.name() : ""), only_if(waits, waits ? rank_of(place->priority) : 0),
               only_if(waits, waits ? place->due : TimePoint{}), text.definition, text.state, identity...)
        .step();
  };
  // With OR ROLLBACK, SQLite need not keep a journal for each statement.
  if (change.before.record) {
    write(
        "UPDATE OR ROLLBACK @ SET owner_group = ?, owner_name = ?, calendar = ?, gate = ?, type = ?, rank = ?, due = "
        "?, "
        "definition = ?, state = ? WHERE id = ?",
        change.before.version);
  } else {
    write(
        "INSERT OR ROLLBACK INTO @ (owner_group, owner_name, calendar, gate, type, rank, due, definition, state, "
        "key_group, key_name) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        change.id.key.group(), change.id.key.name());
  }
  // New jobs and triggers come by the thousand, and are not needed again until they are due.
  if (!change.before.record && kind != RecordKind::firing) return;
  const Version row = change.before.record ? change.before.version
                                           : static_cast<Version>(sqlite3_last_insert_rowid(connection.handle()));
  connection.recent().remember(change.id, {change.after, row}, text.definition.size() + text.state.size());
}

void append_runs(Connection& connection, std::span<const RunRecord> runs, std::size_t history_limit) {
  if (runs.empty()) return;
  std::int64_t id = connection.number("SELECT last_run FROM tickwork_meta");
  for (const RunRecord& run : runs) {
    connection
        .query("INSERT OR ROLLBACK INTO tickwork_history VALUES (?, ?, ?, ?, ?, ?)", ++id, run.job.group(),
               run.job.name(), to_string(run.outcome), run.end_time, connection.codec().encode_run(run))
        .step();
  }
  connection.query("UPDATE tickwork_meta SET last_run = ?", id).step();
  connection.query("DELETE FROM tickwork_history WHERE id <= ?", id - clamped(history_limit)).step();
}

}  // namespace tickwork::sqlite
