#include "sqlite/queue.hpp"

#include <algorithm>
#include <map>

#include "sqlite/rows.hpp"

namespace tickwork::sqlite {
namespace {

constexpr std::array queued_kinds{RecordKind::firing, RecordKind::trigger};

struct Entry {
  TimePoint due;
  std::int64_t row;
};

struct Lane {
  RecordKind kind;
  std::string type;
  std::int64_t rank;
  /// Its first entries, of which `taken` have been used.
  std::vector<Entry> entries;
  std::size_t taken = 0;

  bool goes_after(const Lane& other) const {
    return rank != other.rank ? rank > other.rank : entries[taken].due > other.entries[other.taken].due;
  }
};

struct Pick {
  RecordKind kind;
  std::string type;
  Entry entry;
};

/// The first lane at or after this type and rank, with its head.
std::optional<Lane> seek_lane(Connection& connection, RecordKind kind, std::string_view gate, std::string_view type,
                              std::int64_t rank) {
  Query head = connection.query(kind,
                                "SELECT type, rank, due, id FROM @ WHERE gate = ? AND (type, rank) >= (?, ?) "
                                "ORDER BY type, rank, due LIMIT 1",
                                gate, type, rank);
  if (!head.step()) return std::nullopt;
  // The rank is bounded so that a damaged row cannot make the next seek overflow.
  return Lane{
      kind, std::string{head.text(0)}, std::min(head.integer(1), INT64_MAX - 1), {{head.time(2), head.integer(3)}}};
}

class DueSearch {
 public:
  DueSearch(Connection& connection, const DueQuery& query)
      : connection_{connection}, query_{query}, gate_{gate_text(query.gate)} {
    for (const RecordKey& type : query.types) types_.push_back(type.name());
    std::ranges::sort(types_);
  }

  DueWork run() && {
    for (const RecordKind kind : queued_kinds) find_lanes(kind);
    std::ranges::make_heap(lanes_, &Lane::goes_after);
    while (!lanes_.empty() && picks_.size() < query_.limit) {
      std::ranges::pop_heap(lanes_, &Lane::goes_after);
      Lane& lane = lanes_.back();
      picks_.push_back({lane.kind, lane.type, lane.entries[lane.taken++]});
      if (lane.taken == lane.entries.size() && picks_.size() < query_.limit) read_on(lane);
      if (lane.taken == lane.entries.size()) {
        lanes_.pop_back();
      } else {
        std::ranges::push_heap(lanes_, &Lane::goes_after);
      }
    }
    read_picks();
    return std::move(found_);
  }

 private:
  bool is_due(TimePoint time) {
    if (time > query_.now) found_.next = std::min(found_.next.value_or(time), time);
    return time <= query_.now;
  }

  void find_lanes(RecordKind kind) {
    std::int64_t rank = INT64_MIN;
    for (auto type = types_.begin(); type != types_.end();) {
      auto lane = seek_lane(connection_, kind, gate_, *type, rank);
      if (!lane) return;
      type = std::lower_bound(type, types_.end(), lane->type);
      const bool is_wanted = type != types_.end() && *type == lane->type;
      rank = is_wanted ? lane->rank + 1 : INT64_MIN;
      if (is_wanted && is_due(lane->entries.front().due)) lanes_.push_back(std::move(*lane));
    }
  }

  /// Reads in growing steps, so that many lanes together cost no more than one.
  void read_on(Lane& lane) {
    const std::size_t wanted = query_.limit - picks_.size();
    const std::size_t step = std::min(wanted, std::max(wanted / lanes_.size() + 1, lane.taken));
    Query rows = connection_.query(
        lane.kind, "SELECT due, id FROM @ WHERE gate = ? AND type = ? AND rank = ? ORDER BY due, id LIMIT ? OFFSET ?",
        std::string_view{gate_}, std::string_view{lane.type}, lane.rank, std::min<std::size_t>(step, INT64_MAX),
        lane.taken);
    while (rows.step() && is_due(rows.time(0))) lane.entries.push_back({rows.time(0), rows.integer(1)});
  }

  void read_picks() {
    auto& records = found_.records;
    records.reserve(picks_.size());
    for (const Pick& pick : picks_) records.push_back({.record = {}, .version = static_cast<Version>(pick.entry.row)});
    for (const RecordKind kind : queued_kinds) {
      std::vector<StoredRecord*> wanted;
      for (std::size_t i = 0; i < picks_.size(); ++i) {
        if (picks_[i].kind == kind) wanted.push_back(&records[i]);
      }
      read_rows(connection_, kind, wanted);
    }
    for (std::size_t i = 0; i < picks_.size(); ++i) {
      Ref<const Record>& record = records[i].record;
      if (!record || record->is_damaged()) continue;
      const auto place = record->place();
      if (!place || place->due != picks_[i].entry.due || place->type.name() != picks_[i].type) {
        record = make_ref<DamagedRecord>(picks_[i].kind, record->key(), "its columns contradict its state");
      }
    }
    std::erase_if(records, [](const StoredRecord& stored) { return !stored.record; });
  }

  Connection& connection_;
  const DueQuery& query_;
  std::string gate_;
  std::vector<std::string_view> types_;
  /// Those that have something due: a heap.
  std::vector<Lane> lanes_;
  std::vector<Pick> picks_;
  DueWork found_;
};

}  // namespace

DueWork find_due(Connection& connection, const DueQuery& query) { return DueSearch{connection, query}.run(); }

std::vector<Backlog> find_backlog(Connection& connection, TimePoint now, std::uint64_t count_limit) {
  std::map<std::string, Backlog> by_type;
  for (const RecordKind kind : queued_kinds) {
    for (auto lane = seek_lane(connection, kind, "", "", INT64_MIN); lane;
         lane = seek_lane(connection, kind, "", lane->type, lane->rank + 1)) {
      const TimePoint oldest = std::max(lane->entries.front().due, earliest_time);
      if (oldest > now) continue;
      Backlog& backlog = by_type.try_emplace(lane->type, Backlog{lane->type, 0, oldest}).first->second;
      backlog.oldest = std::min(backlog.oldest, oldest);
      Query count = connection.query(
          kind, "SELECT count(*) FROM (SELECT 1 FROM @ WHERE gate = '' AND type = ? AND rank = ? AND due <= ? LIMIT ?)",
          std::string_view{lane->type}, lane->rank, now,
          std::min<std::uint64_t>(count_limit - backlog.count, INT64_MAX));
      count.step();
      backlog.count += static_cast<std::uint64_t>(count.integer(0));
    }
  }
  std::vector<Backlog> backlogs;
  backlogs.reserve(by_type.size());
  for (auto& [type, backlog] : by_type) backlogs.push_back(std::move(backlog));
  return backlogs;
}

}  // namespace tickwork::sqlite
