#include "steps.hpp"

namespace tickwork::redis {

Words& Steps::Pieces::next() {
  constexpr std::size_t most_arguments = 1000;
  if (pieces_.empty() || pieces_.back().size() >= most_arguments) pieces_.emplace_back();
  return pieces_.back();
}

void Steps::add(const Change& change, const Listing& listed) {
  Table& table = tables_.at(static_cast<std::size_t>(change.id.kind));
  const bool is_changed = change.after != change.before.record;
  bool is_in_table = static_cast<bool>(change.before.record);
  key_.clear();
  append_key(key_, change.id.key);

  if (change.id.kind == RecordKind::request && change.before.version == inbox_version) {
    const std::string entry = entry_of_key(change.id.key).value();
    checked_entries_.next().add(entry);
    if (is_changed) erased_entries_.next().add(entry);
    is_in_table = false;
  } else {
    expect(table, change.before.version);
  }
  if (!is_changed) return;

  const Listing listing = change.after ? Listing{*change.after} : Listing{};
  if (change.after) {
    text_.clear();
    append_value(text_, version_, listing, codec_.encode(*change.after));
    table.written.next().add(key_).add(text_);
    if (!is_in_table) table.keys.added.next().add("0").add(key_);
  } else if (is_in_table) {
    table.erased.next().add(key_);
    table.keys.removed.next().add(key_);
  }
  relist(table.owners, listed.owner, listing.owner);
  relist(table.calendars, listed.calendar, listing.calendar);
  requeue(change.id.kind, listed, listing);
}

void Steps::add(const RunRecord& run) { runs_.next().add(codec_.encode_run(run)); }

void Steps::expect(Table& table, Version version) {
  table.checked.next().add(key_);
  table.versions.resize(table.checked.all().size());
  table.versions.back().append(version_text(version)).push_back('\n');
}

void Steps::relist(SortedSet& index, const std::string& before, const std::string& after) {
  if (before == after) return;
  const auto member = [&](const std::string& value) -> const std::string& {
    return text_.assign(value).append("\t").append(key_);
  };
  if (!before.empty()) index.removed.next().add(member(before));
  if (!after.empty()) index.added.next().add("0").add(member(after));
}

void Steps::requeue(RecordKind kind, const Listing& before, const Listing& after) {
  if (before.queue == after.queue && before.time == after.time) return;
  const auto member = [&](const Listing& listing) -> const std::string& {
    return text_.assign(listing.time).append(kind == RecordKind::trigger ? "T" : "F").append(key_);
  };
  if (!before.queue.empty()) queues_[before.queue].removed.next().add(member(before));
  if (!after.queue.empty()) {
    queues_[after.queue].added.next().add(score_of(parse_time_text(after.time).value())).add(member(after));
  }
}

void Steps::append_to(Words& out) const {
  const auto put = [&](std::string_view action, std::string_view key, const Pieces& pieces) {
    for (const Words& piece : pieces.all()) out.add(action).add(key).add(piece.size()).append(piece);
  };
  const auto put_set = [&](std::string_view key, const SortedSet& set) {
    put("ZREM", key, set.removed);
    put("ZADD", key, set.added);
  };

  put("entries", "inbox", checked_entries_);
  put("XDEL", "inbox", erased_entries_);
  for (const RecordKind kind : record_kinds) {
    const Table& table = tables_.at(static_cast<std::size_t>(kind));
    if (table.versions.empty() && table.written.all().empty()) continue;
    const std::string records = table_of("records", kind);
    for (std::size_t i = 0; i < table.versions.size(); ++i) {
      const Words& keys = table.checked.all()[i];
      out.add("versions").add(records).add(keys.size() + 1).add(table.versions[i]).append(keys);
    }
    put("HDEL", records, table.erased);
    put("HSET", records, table.written);
    put_set(table_of("keys", kind), table.keys);
    put_set(table_of("owners", kind), table.owners);
    put_set(table_of("calendars", kind), table.calendars);
  }

  std::map<std::string, Pieces> lanes;
  for (const auto& [queue, set] : queues_) {
    put_set("due:" + queue, set);
    const std::size_t tab = queue.rfind('\t');
    lanes[queue.substr(0, tab)].next().add(queue.substr(tab + 1));
  }
  for (const auto& [lane, priorities] : lanes) put("heads", lane, priorities);
  put("RPUSH", "history", runs_);
}

}  // namespace tickwork::redis
