#include "postgres/writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/listener.hpp"

namespace tickwork::postgres {
namespace {

constexpr std::size_t bytes_per_round_trip = std::size_t{4} << 20U;

/// Calls `add_row`, which returns the bytes so far, for as many items as suit one statement. Returns how many.
template <class Item>
std::size_t fill_statement(std::span<Item> items, const auto& add_row) {
  std::size_t rows = 0;
  for (std::size_t bytes = 0; rows < std::min(items.size(), rows_per_statement) && bytes < bytes_per_round_trip;) {
    bytes = add_row(items[rows++]);
  }
  return rows;
}

template <class Item>
void in_statements(const std::vector<Item>& items, const auto& write_some) {
  for (std::span rest{items}; !rest.empty();) rest = rest.subspan(write_some(rest));
}

/// Which state of a record a change replaces.
struct TargetColumns {
  void add(const Change& change, const Locations& known) {
    const Location& location = known.at(change.id);
    locations.add(std::string_view{location.data(), location.size()});
    versions.add(change.before.version);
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

std::int64_t count_of(RecordKind kind, std::span<const Change* const> changes) {
  return std::ranges::count(changes, kind, [](const Change* change) { return change->id.kind; });
}

bool only_checks(const Change& change) { return change.after == change.before.record; }

}  // namespace

/// An absent record has no row to lock, so checks and changes exclude each other by advisory locks, which one side
/// shares. Pauses are checked all the time and seldom changed; for all other kinds it is the reverse.
void Writer::guard(const Batch& batch, Patience patience) {
  enum class Need : std::uint8_t { none, shared, exclusive };
  std::array<Need, 2> needs{};
  for (const Change& change : batch.changes) {
    const bool is_pause = change.id.kind == RecordKind::pause;
    Need& need = needs.at(is_pause ? 1 : 0);
    need = std::max(need, only_checks(change) == is_pause ? Need::shared : Need::exclusive);
  }
  Array shared{Type::bigint};
  Array exclusive{Type::bigint};
  for (std::uint64_t lock = 0; lock < needs.size(); ++lock) {
    if (needs.at(lock) != Need::none) (needs.at(lock) == Need::shared ? shared : exclusive).add(lock);
  }
  add(Statement{"SELECT guard_commit($1, $2, $3, $4)", shared, exclusive, patience.lock, patience.stall});
}

void Writer::write(const Batch& batch, const Locations& locations, Patience patience) {
  std::vector<const Change*> checks;
  std::vector<const Change*> removals;
  std::vector<const Change*> updates;
  std::vector<const Change*> insertions;
  for (const Change& change : batch.changes) {
    auto& of_present = change.after ? updates : removals;
    (only_checks(change) ? checks : change.before.record ? of_present : insertions).push_back(&change);
  }
  // One order on all nodes makes deadlocks rare, and this one is also the index's.
  for (auto* changes : {&removals, &updates, &insertions}) {
    std::ranges::sort(*changes, {}, [](const Change* change) { return std::tie(change->id.kind, change->id.key); });
  }

  guard(batch, patience);
  in_statements(checks, [&](Changes rest) { return check(rest); });
  in_statements(updates, [&](Changes rest) { return update(rest, locations); });
  in_statements(removals, [&](Changes rest) { return remove(rest, locations); });
  in_statements(insertions, [&](Changes rest) { return insert(rest); });
  in_statements(batch.runs, [&](std::span<const RunRecord> rest) { return append(rest, batch.history_limit); });
  if (batch.id_floor != 0) add(Statement{"SELECT raise_ids($1)", batch.id_floor});
}

std::size_t Writer::check(Changes changes) {
  KeyColumns keys;
  Array versions{Type::bigint};
  const std::size_t rows = fill_statement(changes, [&](const Change* change) {
    keys.add(change->id);
    versions.add(change->before.version);
    return keys.names.bytes();
  });
  add(Statement{"SELECT check_records($1, $2, $3, $4)", keys.kinds, keys.groups, keys.names, versions});
  return rows;
}

std::size_t Writer::remove(Changes changes, const Locations& locations) {
  TargetColumns targets;
  const std::size_t rows = fill_statement(changes, [&](const Change* change) {
    targets.add(*change, locations);
    return targets.locations.bytes();
  });
  add(Statement{"SELECT delete_records($1, $2, $3, $4)", targets.locations, targets.versions,
                count_of(RecordKind::job, changes.first(rows)), count_of(RecordKind::trigger, changes.first(rows))});
  return rows;
}

std::size_t Writer::update(Changes changes, const Locations& locations) {
  TargetColumns targets;
  ContentColumns content;
  const std::size_t rows = fill_statement(changes, [&](const Change* change) {
    targets.add(*change, locations);
    return content.add(*change->after, loan_.codec());
  });
  add(Statement{"SELECT * FROM update_records($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", targets.locations,
                targets.versions, content.dues, content.ranks, content.gates, content.types, content.owners,
                content.calendars, content.definitions, content.states});
  note_written(changes.first(rows), content.bytes);
  return rows;
}

std::size_t Writer::insert(Changes changes) {
  KeyColumns keys;
  ContentColumns content;
  const std::size_t rows = fill_statement(changes, [&](const Change* change) {
    keys.add(change->id);
    return content.add(*change->after, loan_.codec());
  });
  add(Statement{"SELECT * FROM insert_records($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)", keys.kinds,
                keys.groups, keys.names, content.dues, content.ranks, content.gates, content.types, content.owners,
                content.calendars, content.definitions, content.states, count_of(RecordKind::job, changes.first(rows)),
                count_of(RecordKind::trigger, changes.first(rows))});
  note_written(changes.first(rows), content.bytes);
  return rows;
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

void Writer::add(Statement statement) {
  constexpr std::size_t statements_per_round_trip = 8;
  if (unsent_bytes_ >= bytes_per_round_trip || unsent_.size() >= statements_per_round_trip) flush();
  for (const Parameter& parameter : statement.parameters)
    unsent_bytes_ += parameter.bytes ? parameter.bytes->size() : 0;
  unsent_.push_back(std::move(statement));
}

void Writer::note_written(Changes changes, std::size_t bytes) {
  written_.push_back({unsent_.size() - 1, {changes.begin(), changes.end()}, bytes});
}

void Writer::fill_cache() {
  for (const auto& [statement, changes, bytes] : written_) {
    const Rows& rows = reply_.results.at(statement);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      ClaimCache::Entry entry{{changes[i]->after, rows.number(0, 0)}, {}, bytes / changes.size()};
      Array::element(rows.bytes(0, 1), i, sizeof(Location)).copy(entry.location.data(), sizeof(Location));
      loan_.cache().put(changes[i]->id, std::move(entry));
    }
  }
}

void Writer::flush() {
  if (!unsent_.empty()) loan_.connection().run(std::exchange(unsent_, {}));
  unsent_bytes_ = 0;
  written_.clear();
}

void Writer::commit(const std::optional<Hint>& hint) {
  const Settings& settings = database_.settings();
  const std::size_t steps_before = unsent_.size();
  unsent_.emplace_back("COMMIT");
  // Apart from the commit, because the server makes all transactions that notify wait for each other's fsync.
  if (hint) unsent_.emplace_back("SELECT pg_notify($1, $2)", database_.channel(), to_payload(*hint));

  reply_ = loan_.connection().try_run(std::exchange(unsent_, {}), settings.timeout);
  if (reply_.results.size() > steps_before) return;
  if (reply_.results.size() < steps_before && !reply_.failure->is_silence()) reply_.failure->raise(settings.name);
  throw OutcomeUnknown{
      fmt::format("{}: the change may or may not have been stored: {}", settings.name, reply_.failure->message)};
}

}  // namespace tickwork::postgres
