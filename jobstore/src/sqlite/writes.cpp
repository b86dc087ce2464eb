#include "sqlite/writes.hpp"

#include <algorithm>

#include "sqlite/rows.hpp"

namespace tickwork::sqlite {
namespace {

using Changes = std::vector<const Change*>;

/// The texts of a record, and the columns that repeat them for the indexes. Valid until the codec is used again.
class Columns {
 public:
  Columns(Connection& connection, const Record& record)
      : text_{connection.codec().encode(record)},
        owner_{record.owner()},
        calendar_{record.calendar()},
        place_{record.place()},
        gate_{place_ ? gate_text(place_->gate) : std::string{}} {}

  std::size_t text_bytes() const { return text_.definition.size() + text_.state.size(); }
  bool has_links_of(const Record& other) const {
    return !other.is_damaged() && other.owner() == owner_ && other.calendar() == calendar_;
  }

  /// Calls `use` with definition, state, gate, type, rank and due, and then `more`.
  void with_contents(const auto& use, const auto&... more) const {
    const bool waits = place_.has_value();
    use(text_.definition, text_.state, only_if<std::string_view>(waits, gate_),
        only_if(waits, waits ? place_->type.name() : ""), only_if(waits, waits ? rank_of(place_->priority) : 0),
        only_if(waits, waits ? place_->due : TimePoint{}), more...);
  }
  /// The same, with owner_group, owner_name and calendar before `more`.
  void with_all(const auto& use, const auto&... more) const {
    with_contents(use, only_if(bool{owner_}, owner_.group()), only_if(bool{owner_}, owner_.name()),
                  only_if(bool{calendar_}, calendar_.name()), more...);
  }

 private:
  EncodedRecord text_;
  RecordKey owner_;
  RecordKey calendar_;
  std::optional<Place> place_;
  std::string gate_;
};

void write_request(Connection& connection, const Change& change) {
  if (change.before.record) connection.query("DELETE FROM tickwork_inbox WHERE id = ?", change.before.version).step();
  if (!change.after) return;
  connection.query("INSERT INTO tickwork_inbox (request) VALUES (?)", connection.codec().encode(*change.after).state)
      .step();
}

// With OR ROLLBACK, SQLite need not keep a journal for each statement.

void update(Connection& connection, const Change& change) {
  const Columns columns{connection, *change.after};
  const auto run = [&](const char* sql) {
    return [&, sql](const auto&... values) { connection.query(change.id.kind, sql, values...).step(); };
  };
  // SQLite goes through each index whose columns are named, even if they stay the same.
  if (columns.has_links_of(*change.before.record)) {
    columns.with_contents(
        run("UPDATE OR ROLLBACK @ SET (definition, state, gate, type, rank, due) = (?, ?, ?, ?, ?, ?) WHERE id = ?"),
        change.before.version);
  } else {
    columns.with_all(run("UPDATE OR ROLLBACK @ SET (definition, state, gate, type, rank, due, owner_group, owner_name, "
                         "calendar) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?"),
                     change.before.version);
  }
  connection.recent().remember(change.id, {change.after, change.before.version}, columns.text_bytes());
}

void insert(Connection& connection, RecordKind kind, const Changes& changes) {
  // Of new records, only firings are soon needed again. Jobs and triggers come by the thousand, and then wait.
  std::optional<Version> row;
  if (kind == RecordKind::firing) row = connection.number("SELECT max(id) FROM tickwork_firing");
  connection.in_portions(
      changes.size(),
      [&](RowBuffer& given, std::size_t i) {
        const auto& [id, before, after] = *changes[i];
        const Columns columns{connection, *after};
        if (row) connection.recent().remember(id, {after, ++*row}, columns.text_bytes());
        columns.with_all([&](const auto&... values) { given.add(values...); }, id.key.group(), id.key.name(), row);
      },
      [&](const RowBuffer& given, std::size_t first) {
        try {
          connection
              .query(kind,
                     "INSERT OR ROLLBACK INTO @ (definition, state, gate, type, rank, due, owner_group, owner_name, "
                     "calendar, key_group, key_name, id) SELECT * FROM tickwork_given")
              .step();
        } catch (const Conflict& conflict) {
          throw KeyTaken{conflict, changes[first + given.position()]->id};
        }
      });
}

/// Rows that were made together mostly go together, so this erases them by the stretch.
void erase(Connection& connection, RecordKind kind, std::vector<Version>& rows) {
  std::ranges::sort(rows);
  for (auto first = rows.begin(); first != rows.end();) {
    auto last = first;
    while (last + 1 != rows.end() && last[1] == *last + 1) ++last;
    if (first == last) {
      connection.query(kind, "DELETE FROM @ WHERE id = ?", *first).step();
    } else {
      connection.query(kind, "DELETE FROM @ WHERE id BETWEEN ? AND ?", *first, *last).step();
    }
    first = last + 1;
  }
}

}  // namespace

void write_changes(Connection& connection, std::span<const Change> changes) {
  std::array<std::vector<Version>, record_kinds.size()> erased;
  std::array<Changes, record_kinds.size()> added;
  for (const Change& change : changes) {
    if (change.after == change.before.record) continue;
    const auto kind = static_cast<std::size_t>(change.id.kind);
    connection.recent().forget(change.id);
    if (change.id.kind == RecordKind::request) {
      write_request(connection, change);
    } else if (!change.after) {
      erased[kind].push_back(change.before.version);
    } else if (!change.before.record) {
      added[kind].push_back(&change);
    } else {
      update(connection, change);
    }
  }
  for (std::size_t kind = 0; kind < record_kinds.size(); ++kind) {
    erase(connection, record_kinds[kind], erased[kind]);
    if (!added[kind].empty()) insert(connection, record_kinds[kind], added[kind]);
  }
}

void append_runs(Connection& connection, std::span<const RunRecord> runs, std::size_t history_limit) {
  if (runs.empty()) return;
  std::int64_t id = connection.number("SELECT last_run FROM tickwork_meta");
  connection.in_portions(
      runs.size(),
      [&](RowBuffer& given, std::size_t i) {
        const RunRecord& run = runs[i];
        given.add(++id, run.job.group(), run.job.name(), to_string(run.outcome), run.end_time,
                  connection.codec().encode_run(run));
      },
      [&](const RowBuffer& /*given*/, std::size_t /*first*/) {
        connection.query("INSERT OR ROLLBACK INTO tickwork_history SELECT c0, c1, c2, c3, c4, c5 FROM tickwork_given")
            .step();
      });
  connection.query("UPDATE tickwork_meta SET last_run = ?", id).step();
  connection.query("DELETE FROM tickwork_history WHERE id <= ?", id - clamped(history_limit)).step();
}

}  // namespace tickwork::sqlite
