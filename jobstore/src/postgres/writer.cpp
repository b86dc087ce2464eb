#include "postgres/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/records.hpp>

#include "postgres/listener.hpp"

namespace tickwork::postgres {
namespace {

constexpr std::size_t bytes_per_statement = std::size_t{512} << 10U;
constexpr std::size_t bytes_per_round_trip = std::size_t{8} << 20U;

/// Calls `add_row`, which returns the bytes so far, for as many items as suit one statement. Returns how many.
template <class Item>
std::size_t fill_statement(std::span<Item> items, const auto& add_row) {
  std::size_t rows = 0;
  for (std::size_t bytes = 0; rows < std::min(items.size(), rows_per_statement) && bytes < bytes_per_statement;) {
    bytes = add_row(items[rows++]);
  }
  return rows;
}

template <class Item>
void in_statements(const std::vector<Item>& items, const auto& write_some) {
  for (std::span rest{items}; !rest.empty();) rest = rest.subspan(write_some(rest));
}

struct RowColumns {
  explicit RowColumns(std::span<const RowState> rows) {
    for (const RowState& row : rows) {
      locations.add(row.location);
      versions.add(row.version);
    }
  }

  Array locations{Type::tid};
  Array versions{Type::bigint};
};

struct ContentColumns {
  /// Returns the bytes of text so far.
  std::size_t add(const Record& record, RecordCodec& codec) {
    if (const auto place = record.place()) {
      dues.add(place->due);
      ranks.add(-std::int64_t{place->priority});
      gates.add(tag_of(place->gate));
      types.add(place->type.name());
    } else {
      for (Array* column : {&dues, &ranks, &gates, &types}) column->add(std::nullopt);
    }
    const auto add_tag = [&](Array& column, const RecordKey& key) {
      key ? column.add(tag_of(record.kind(), key)) : column.add(std::nullopt);
    };
    add_tag(owners, record.owner());
    add_tag(calendars, record.calendar());
    const EncodedRecord text = codec.encode(record);
    definitions.add(text.definition);
    states.add(text.state);
    return bytes += text.definition.size() + text.state.size();
  }

  std::size_t bytes = 0;
  Array dues{Type::bigint};
  Array ranks{Type::bigint};
  Array gates{Type::bytea};
  Array types{Type::bytea};
  Array owners{Type::bytea};
  Array calendars{Type::bytea};
  Array definitions{Type::bytea};
  Array states{Type::bytea};
};

bool only_checks(const Change& change) { return change.after == change.before.record; }

/// How many more records of a kind there are after the batch.
std::int64_t growth_of(RecordKind kind, const Batch& batch) {
  std::int64_t growth = 0;
  for (const Change& change : batch.changes) {
    if (change.id.kind == kind) growth += (change.after ? 1 : 0) - (change.before.record ? 1 : 0);
  }
  return growth;
}

}  // namespace

bool is_worth_caching(const Record& record) {
  if (record.is_damaged()) return false;
  if (record.kind() == RecordKind::job) return static_cast<const JobRecord&>(record).triggers == 1;
  if (record.kind() == RecordKind::trigger) return !static_cast<const TriggerRecord&>(record).firings.empty();
  return record.kind() == RecordKind::firing && record.owner();
}

void Writer::fill_cache(std::vector<ClaimCache::Entry> entries) {
  fills_cache_ = true;
  add(Statement{"SELECT row_layout()"}, [this, entries = std::move(entries)](const Rows& rows) mutable {
    layout_ = rows.number(0, 0);
    database_.cache().put(layout_, entries);
  });
}

/// An absent record has no row to lock, so checks and changes exclude each other by advisory locks, which one side
/// shares. Pauses are checked all the time and seldom changed; for all other kinds it is the reverse. A guess needs no
/// lock, since it only stands for a read.
void Writer::open(const Batch& batch, Reads& reads, Patience patience) {
  enum class Need : std::uint8_t { none, shared, exclusive };
  std::array<Need, 2> needs{};
  KeyColumns checked;
  Array versions{Type::bigint};
  const auto check = [&](const RecordId& id, Version version) {
    checked.add(id);
    versions.add(version);
  };
  for (const Change& change : batch.changes) {
    const bool is_pause = change.id.kind == RecordKind::pause;
    Need& need = needs.at(is_pause ? 1 : 0);
    need = std::max(need, only_checks(change) == is_pause ? Need::shared : Need::exclusive);
    if (only_checks(change)) check(change.id, change.before.version);
    if (!change.before.record) reads.absent.erase(change.id);
  }
  for (const RecordId& id : std::exchange(reads.absent, {})) check(id, 0);

  Array shared{Type::bigint};
  Array exclusive{Type::bigint};
  for (std::uint64_t lock = 0; lock < needs.size(); ++lock) {
    if (needs.at(lock) != Need::none) (needs.at(lock) == Need::shared ? shared : exclusive).add(lock);
  }
  add(Statement{"SELECT open_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", shared, exclusive, patience.lock,
                patience.stall, checked.kinds, checked.groups, checked.names, versions,
                growth_of(RecordKind::job, batch), growth_of(RecordKind::trigger, batch)});
}

void Writer::write(const Batch& batch, Reads& reads, Patience patience) {
  std::vector<RowState> removals;
  std::vector<const Record*> insertions;
  for (const Change& change : batch.changes) {
    if (only_checks(change)) continue;
    if (change.before.record) removals.push_back({reads.locations.at(change.id), change.before.version});
    if (change.after) insertions.push_back(change.after.get());
  }

  open(batch, reads, patience);
  // One order on all nodes makes deadlocks rare.
  std::ranges::sort(removals);
  in_statements(removals, [&](std::span<const RowState> rest) { return remove(rest); });
  check_recalled(reads, removals);
  // A job comes just before the trigger that has its key, where a claim looks first.
  std::ranges::sort(insertions, [](const Record* one, const Record* other) {
    const auto order = one->key() <=> other->key();
    return std::is_neq(order) ? std::is_lt(order) : one->kind() < other->kind();
  });
  in_statements(insertions, [&](std::span<const Record* const> rest) { return insert(rest); });
  in_statements(batch.runs, [&](std::span<const RunRecord> rest) { return append(rest, batch.history_limit); });
  if (batch.id_floor != 0) add(Statement{"SELECT raise_ids($1)", batch.id_floor});
}

void Writer::check_recalled(Reads& reads, std::span<const RowState> removed) {
  std::vector<RowState> recalled = std::exchange(reads.recalled, {});
  if (recalled.empty()) return;
  std::ranges::sort(recalled);
  recalled.erase(std::ranges::unique(recalled).begin(), recalled.end());
  std::vector<RowState> kept;
  std::ranges::set_difference(recalled, removed, std::back_inserter(kept));
  RowColumns columns{kept};
  add(Statement{"SELECT check_rows($1, $2, $3)", columns.locations, columns.versions, reads.recalled_layout});
}

std::size_t Writer::remove(std::span<const RowState> rows) {
  rows = rows.first(std::min(rows.size(), 4 * rows_per_statement));
  RowColumns columns{rows};
  add(Statement{"SELECT delete_rows($1, $2)", columns.locations, columns.versions});
  return rows.size();
}

std::size_t Writer::insert(std::span<const Record* const> records) {
  KeyColumns keys;
  ContentColumns content;
  const std::size_t count = fill_statement(records, [&](const Record* record) {
    keys.add({record->kind(), record->key()});
    return content.add(*record, loan_.codec());
  });
  Connection::OnRows on_rows;
  if (fills_cache_) {
    on_rows = [this, inserted = std::vector(records.data(), records.data() + count),
               bytes_each = content.bytes / count](const Rows& rows) { cache_inserted(inserted, bytes_each, rows); };
  }
  add(Statement{"SELECT * FROM insert_rows($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", keys.kinds, keys.groups,
                keys.names, content.dues, content.ranks, content.gates, content.types, content.owners,
                content.calendars, content.definitions, content.states},
      std::move(on_rows));
  return count;
}

void Writer::cache_inserted(std::span<const Record* const> records, std::size_t bytes_each, const Rows& rows) {
  const Version version = rows.number(0, 0);
  const std::string_view locations = rows.bytes(0, 1);
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (!is_worth_caching(*records[i])) continue;
    to_cache_.push_back({{Ref<const Record>{records[i]}, version}, Array::location_in(locations, i), bytes_each});
  }
}

std::size_t Writer::append(std::span<const RunRecord> runs, std::size_t history_limit) {
  Array end_times{Type::bigint};
  Array outcomes{Type::bigint};
  Array jobs{Type::bytea};
  Array fire_ids{Type::bytea};
  Array texts{Type::bytea};
  const std::size_t rows = fill_statement(runs, [&](const RunRecord& run) {
    end_times.add(run.end_time);
    outcomes.add(run.outcome);
    jobs.add(tag_of(run.job));
    fire_ids.add(run.fire_id.name());
    texts.add(loan_.codec().encode_run(run));
    return texts.bytes();
  });
  add(Statement{"SELECT append_runs($1, $2, $3, $4, $5, $6)", end_times, outcomes, jobs, fire_ids, texts,
                std::uint64_t{history_limit}});
  return rows;
}

void Writer::add(const Statement& statement, Connection::OnRows on_rows) {
  if (posted_bytes_ >= bytes_per_round_trip) flush();
  posted_bytes_ += statement.bytes();
  loan_.connection().post(statement, std::move(on_rows));
}

void Writer::flush() {
  if (loan_.connection().posted() > 0) loan_.connection().finish();
  posted_bytes_ = 0;
}

void Writer::commit(const std::optional<Hint>& hint) {
  const Settings& settings = database_.settings();
  Connection& connection = loan_.connection();
  const std::size_t steps_before = connection.posted();
  connection.post(Statement{"COMMIT"});
  // Apart from the commit, because the server makes all transactions that notify wait for each other's fsync.
  if (hint) connection.post(Statement{"SELECT pg_notify($1, $2)", database_.channel(), to_payload(*hint)});

  const Reply reply = connection.try_finish(settings.timeout);
  if (reply.results.size() > steps_before) {
    if (!to_cache_.empty()) database_.cache().put(layout_, to_cache_);
    return;
  }
  if (reply.results.size() < steps_before && !reply.failure->is_silence()) reply.failure->raise(settings.name);
  throw OutcomeUnknown{
      fmt::format("{}: the change may or may not have been stored: {}", settings.name, reply.failure->message)};
}

}  // namespace tickwork::postgres
