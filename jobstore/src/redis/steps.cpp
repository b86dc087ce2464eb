#include "steps.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace tickwork::redis {
namespace {

/// The arguments of one action, in pieces that fit on Lua's stack.
class Pieces {
 public:
  /// Where the arguments for one more item go.
  Words& next() {
    constexpr std::size_t most_arguments = 1000;
    if (pieces_.empty() || pieces_.back().size() >= most_arguments) pieces_.emplace_back();
    return pieces_.back();
  }

  void move_to(std::vector<Step>& steps, std::string_view action, const std::string& key) {
    for (Words& piece : pieces_) steps.push_back({action, key, std::move(piece)});
  }

 private:
  std::vector<Words> pieces_;
};

/// The changes to one sorted set, whose members sort as their bytes do.
class SetChanges {
 public:
  void add(std::int64_t score, std::string_view member) {
    added_.next().add(score).add(member);
    if (lowest_added_.empty() || member < lowest_added_) lowest_added_ = member;
  }

  void remove(std::string_view member) {
    removed_ += member;
    ends_.push_back(removed_.size());
  }

  void move_to(std::vector<Step>& steps, const std::string& key) {
    std::vector<std::string_view> members;
    members.reserve(ends_.size());
    for (std::size_t start = 0; const std::size_t end : ends_) {
      members.emplace_back(removed_.data() + start, end - start);
      start = end;
    }
    if (!std::ranges::is_sorted(members)) std::ranges::sort(members);
    // A piece goes as a range if nothing stays between its members, so one that stays should spoil little.
    constexpr std::size_t piece_size = 128;
    for (std::size_t first = 0; first < members.size(); first += piece_size) {
      steps.push_back(unlisting(key, std::span{members}.subspan(first, std::min(piece_size, members.size() - first))));
    }
    added_.move_to(steps, "ZADD", key);
  }

 private:
  /// The count, the lowest, the highest, and all as one word of MessagePack, which a range need not unpack.
  Step unlisting(const std::string& key, std::span<const std::string_view> members) const {
    constexpr std::size_t shortest_range = 16;
    constexpr char string_with_32_bit_size = '\xdb';
    std::string packed;
    packed.reserve(members.size() * (members.front().size() + 8));
    for (const std::string_view member : members) {
      packed += string_with_32_bit_size;
      for (const unsigned shift : {24U, 16U, 8U, 0U}) packed += static_cast<char>(member.size() >> shift);
      packed += member;
    }
    Step step{"unlist", key, {}, Words{packed}};
    step.arguments.add(members.size()).add(members.front()).add(members.back());
    step.may_be_range = members.size() >= shortest_range && (lowest_added_.empty() || members.back() < lowest_added_);
    return step;
  }

  Pieces added_;
  std::string lowest_added_;
  /// The members to remove, run together, and where each ends.
  std::string removed_;
  std::vector<std::size_t> ends_;
};

bool is_in_inbox(const Change& change) {
  return change.id.kind == RecordKind::request && change.before.version == inbox_version;
}

class StepWriter {
 public:
  explicit StepWriter(const Reader& reader) : reader_{reader} {}

  void add(const Change& change) {
    if (change.after == change.before.record) return;
    Table& table = tables_.at(static_cast<std::size_t>(change.id.kind));
    table.is_changed = true;
    key_.clear();
    append_key(key_, change.id.key);
    reader_.find_listing(change.before.record.get(), before_);
    after_.assign(change.after.get());

    if (is_in_inbox(change)) erased_entries_.next().add(entry_of_key(change.id.key).value());
    const bool is_in_table = change.before.record && !is_in_inbox(change);
    if (change.after && !is_in_table) table.keys.add(0, key_);
    if (!change.after && is_in_table) {
      table.erased.next().add(key_);
      table.keys.remove(key_);
    }
    relist(table.owners, before_.owner, after_.owner);
    relist(table.calendars, before_.calendar, after_.calendar);
    requeue(change.id.kind);
  }

  std::vector<Step> finish() && {
    std::vector<Step> steps;
    erased_entries_.move_to(steps, "XDEL", "inbox");
    for (const RecordKind kind : record_kinds) {
      Table& table = tables_.at(static_cast<std::size_t>(kind));
      if (!table.is_changed) continue;
      table.erased.move_to(steps, "HDEL", table_of("records", kind));
      table.keys.move_to(steps, table_of("keys", kind));
      table.owners.move_to(steps, table_of("owners", kind));
      table.calendars.move_to(steps, table_of("calendars", kind));
    }
    std::map<std::string, Pieces> lanes;
    for (auto& [queue, changes] : queues_) {
      changes.move_to(steps, "due:" + queue);
      const std::size_t tab = queue.rfind('\t');
      lanes[queue.substr(0, tab)].next().add(queue.substr(tab + 1));
    }
    for (auto& [lane, priorities] : lanes) priorities.move_to(steps, "heads", lane);
    return steps;
  }

 private:
  struct Table {
    bool is_changed = false;
    Pieces erased;
    SetChanges keys;
    SetChanges owners;
    SetChanges calendars;
  };

  void relist(SetChanges& index, const std::string& before, const std::string& after) {
    if (before == after) return;
    if (!before.empty()) index.remove(member(before, '\t'));
    if (!after.empty()) index.add(0, member(after, '\t'));
  }

  void requeue(RecordKind kind) {
    if (before_.queue == after_.queue && before_.time == after_.time) return;
    const char letter = kind == RecordKind::trigger ? 'T' : 'F';
    if (!before_.queue.empty()) queues_[before_.queue].remove(member(before_.time, letter));
    if (!after_.queue.empty()) queues_[after_.queue].add(after_.score, member(after_.time, letter));
  }

  const std::string& member(const std::string& lead, char separator) {
    text_ = lead;
    text_ += separator;
    return text_ += key_;
  }

  const Reader& reader_;
  std::array<Table, record_kinds.size()> tables_;
  std::map<std::string, SetChanges> queues_;
  Pieces erased_entries_;
  // Of the change in hand.
  std::string key_;
  Listing before_;
  Listing after_;
  std::string text_;
};

/// The keys of one table, and before them, in one word, the versions that they must have.
class VersionCheck {
 public:
  /// Whether it is full.
  bool add(std::string_view key, std::string_view version) {
    constexpr std::size_t most_keys = 1000;
    keys_.add(key);
    versions_.append(version).push_back('\n');
    return keys_.size() == most_keys;
  }

  void move_to(std::vector<Step>& steps, RecordKind kind) {
    if (versions_.empty()) return;
    steps.push_back({"versions", table_of("records", kind), Words{versions_}});
    steps.back().arguments.append(keys_);
    *this = {};
  }

 private:
  Words keys_;
  std::string versions_;
};

}  // namespace

void Step::append_to(Words& out, bool with_members) const {
  out.add(action).add(key).add(arguments.size() + (with_members ? members.size() : 0)).append(arguments);
  if (with_members) out.append(members);
}

std::vector<Step> checking_steps(std::span<const Change> changes, std::span<const Change> more) {
  std::vector<Step> steps;
  std::array<VersionCheck, record_kinds.size()> checks;
  Pieces entries;
  std::string key;
  const auto expect = [&](const Change& change) {
    if (is_in_inbox(change)) {
      entries.next().add(entry_of_key(change.id.key).value());
      return;
    }
    key.clear();
    append_key(key, change.id.key);
    VersionCheck& check = checks.at(static_cast<std::size_t>(change.id.kind));
    if (check.add(key, version_text(change.before.version))) check.move_to(steps, change.id.kind);
  };
  std::ranges::for_each(changes, expect);
  std::ranges::for_each(more, expect);
  for (const RecordKind kind : record_kinds) checks.at(static_cast<std::size_t>(kind)).move_to(steps, kind);
  entries.move_to(steps, "entries", "inbox");
  return steps;
}

std::vector<Step> index_steps(const Batch& batch, const Reader& reader) {
  StepWriter writer{reader};
  for (const Change& change : batch.changes) writer.add(change);
  return std::move(writer).finish();
}

void value_steps(const Batch& batch, RecordCodec& codec, Version version,
                 const std::function<void(const Step&)>& take) {
  constexpr std::size_t most_arguments = 400;
  const auto hand_over = [&](Step& step, std::size_t fewest) {
    if (step.arguments.size() < fewest) return;
    take(step);
    step.arguments.clear();
  };
  std::array<Step, record_kinds.size()> tables;
  const std::string version_line = version_text(version);
  Listing listing;
  std::string text;
  for (const Change& change : batch.changes) {
    if (!writes(change)) continue;
    Step& step = tables.at(static_cast<std::size_t>(change.id.kind));
    if (step.key.empty()) step = {"HSET", table_of("records", change.id.kind), {}};
    text.clear();
    append_key(text, change.id.key);
    step.arguments.add(text);
    text.clear();
    listing.assign(change.after.get());
    append_value(text, version_line, listing, codec.encode(*change.after));
    step.arguments.add(text);
    hand_over(step, most_arguments);
  }
  for (Step& step : tables) hand_over(step, 1);

  Step history{"RPUSH", "history", {}};
  for (const RunRecord& run : batch.runs) {
    history.arguments.add(codec.encode_run(run));
    hand_over(history, most_arguments);
  }
  hand_over(history, 1);
}

std::vector<Step> outline_of_values(const Batch& batch) {
  std::vector<Step> steps;
  std::array<bool, record_kinds.size()> is_written{};
  for (const Change& change : batch.changes) {
    if (writes(change) && !std::exchange(is_written.at(static_cast<std::size_t>(change.id.kind)), true)) {
      steps.push_back({"HSET", table_of("records", change.id.kind), {}});
    }
  }
  if (!batch.runs.empty()) steps.push_back({"RPUSH", "history", {}});
  return steps;
}

}  // namespace tickwork::redis
