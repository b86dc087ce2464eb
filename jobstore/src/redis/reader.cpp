#include "reader.hpp"

#include <algorithm>

#include "scripts.hpp"

namespace tickwork::redis {
namespace {

/// The most items that one command asks for, so that none holds the server up.
constexpr std::size_t largest_page = 8192;

/// An entry has one field, of any name. The values of several are run together, and so are set aside as malformed.
StoredRecord request_of(ReplyView entry) {
  std::string text;
  for (std::size_t i = 1; i < entry[1].size(); i += 2) text.append(i > 1 ? " " : "").append(entry[1][i].text());
  return {decode_request(key_of_entry(entry[0].text()), text), inbox_version};
}

bool passes_key_filters(const Scan& scan, const RecordKey& key) {
  return scan.by != Scan::By::key ||
         ((!scan.group || key.group() == *scan.group) && key.name().find(scan.name_contains) != std::string_view::npos);
}

bool is_listed_under(const Scan& scan, const Record& record) {
  return scan.by == Scan::By::key || record.is_damaged() ||
         scan.value == (scan.by == Scan::By::owner ? record.owner() : record.calendar());
}

bool is_queued_as(const StoredRecord& stored, std::optional<TimePoint> due) {
  if (!stored.record) return false;
  const auto place = stored.record->place();
  return stored.record->is_damaged() || (place && place->due == due);
}

/// Tells whether records, which mostly come in stretches of one type, are in a query's lanes.
class LaneFilter {
 public:
  explicit LaneFilter(const DueQuery& query) : query_{query} {}

  bool passes(const Record& record) {
    const auto place = record.place();
    if (!place || place->gate != query_.gate) return false;
    if (last_ && *last_ == place->type) return true;
    const auto found = std::ranges::find(query_.types, place->type);
    last_ = found == query_.types.end() ? nullptr : &*found;
    return last_ != nullptr;
  }

 private:
  const DueQuery& query_;
  const RecordKey* last_ = nullptr;
};

std::string lane_lines(const DueQuery& query) {
  std::string lines = "\n";
  for (const RecordKey& type : query.types) {
    append_lane(lines, query.gate, type);
    lines += '\n';
  }
  return lines;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

/// Fills `members`, which point into `reply`, from a stretch that due_script() has named. False if it has changed.
bool read_stretch(Session& session, ReplyView stretch, std::optional<Reply>& reply,
                  std::vector<std::string_view>& members) {
  // By name, since other commits shift the ranks. A queue's members sort as their scores do, and the end checks that.
  const std::string_view first = stretch[2].text();
  const std::string_view last = stretch[3].text();
  const auto count = static_cast<std::size_t>(stretch[0].integer());
  Words command{"ZRANGEBYLEX", stretch[1].text(), '[' + std::string{first}, '[' + std::string{last}, "LIMIT", "0"};
  reply = session.call(command.add(count));
  members.reserve(count);
  for (std::size_t i = 0; i < reply->size(); ++i) members.push_back((*reply)[i].text());
  return members.size() == count && members.front() == first && members.back() == last;
}

/// `reply` is due_script()'s.
std::optional<TimePoint> next_time(ReplyView reply, TimePoint now) {
  std::optional<TimePoint> next;
  if (const auto score = parse_number<Duration::rep>(reply[0].text())) {
    next = std::max(TimePoint{Duration{*score}}, now + Duration{1});
  }
  if (reply[1].integer() == 0) return next;
  // A hint comes when the reservation is dropped, unless its node has died.
  constexpr Duration look_again = std::chrono::milliseconds{100};
  return std::min(next.value_or(TimePoint::max()), now + look_again);
}

/// What history_script() needs to leave out most runs that do not match, so that they are neither sent nor decoded.
Words history_filters(const HistoryQuery& query) {
  Words filters;
  for (const auto& time : {query.since, query.until}) {
    filters.add(time ? std::to_string(time->time_since_epoch().count()) : "");
  }
  const auto require = [&](std::string_view text) {
    const auto is_spelt_as_it_is = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    // Without the opening quote, at each of which the search would stop.
    if (std::ranges::all_of(text, is_spelt_as_it_is)) filters.add(std::string{text} + '"');
  };
  if (query.job) require(query.job->name);
  if (query.fire_id) require(*query.fire_id);
  if (query.outcome && query.outcome != Outcome::succeeded) require(to_string(*query.outcome));
  return filters;
}

/// The members of a sorted set that a scan walks.
struct LexRange {
  explicit LexRange(const Scan& scan) {
    std::string start;
    if (scan.by != Scan::By::key) {
      table = scan.by == Scan::By::owner ? "owners" : "calendars";
      start = lead = key_text(scan.value) + '\t';
    } else if (scan.group) {
      start = key_text(RecordKey{"", *scan.group});
    }
    const std::string after = scan.after ? lead + key_text(scan.after) : "";
    from = after >= start ? '(' + after : '[' + start;
    if (!start.empty()) to = '(' + start.substr(0, start.size() - 1) + '\n';
  }

  std::string_view table = "keys";
  /// What each member has before the record's key.
  std::string lead;
  std::string from;
  std::string to = "+";
};

}  // namespace

StoredRecord Reader::decode(Session& session, RecordKind kind, const RecordKey& key, ReplyView value) {
  if (value.is_nil()) return {};
  const StoredValue stored{value.text()};
  Ref<const Record> record;
  if (stored.text) {
    record = session.codec.decode(kind, key, *stored.text);
  } else {
    record = make_ref<DamagedRecord>(kind, key, "its value is not the seven lines that Tickwork writes");
  }
  if (record->is_damaged()) damaged_[{kind, key}] = stored.listing();
  return {std::move(record), stored.version};
}

void Reader::find_listing(const Record* record, Listing& listing) const {
  listing.assign(record);
  if (!record || !record->is_damaged()) return;
  if (const auto damaged = damaged_.find({record->kind(), record->key()}); damaged != damaged_.end()) {
    listing = damaged->second;
  }
}

void Reader::get_from_tables(Session& session, std::span<const RecordId> ids, std::span<StoredRecord> found) {
  constexpr std::size_t page_size = 256;
  constexpr std::size_t pages_ahead = record_kinds.size();
  std::array<std::vector<std::size_t>, record_kinds.size()> by_kind;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!found[i].record) by_kind.at(static_cast<std::size_t>(ids[i].kind)).push_back(i);
  }
  std::vector<std::span<const std::size_t>> pages;
  for (std::span<const std::size_t> rest : by_kind) {
    for (; !rest.empty(); rest = rest.subspan(pages.back().size())) {
      pages.push_back(rest.first(std::min(rest.size(), page_size)));
    }
  }

  std::string key;
  const auto ask_for = [&](std::span<const std::size_t> page) {
    Words command{"HMGET", address_.key(table_of("records", ids[page.front()].kind))};
    for (const std::size_t i : page) {
      key.clear();
      append_key(key, ids[i].key);
      command.add(key);
    }
    session.post(command);
  };
  // The server looks up the next pages while this one is decoded.
  std::size_t asked = 0;
  for (std::size_t taken = 0; taken < pages.size(); ++taken) {
    for (; asked < std::min(taken + pages_ahead, pages.size()); ++asked) ask_for(pages[asked]);
    const Reply values = session.checked(session.take());
    std::size_t at = 0;
    for (const std::size_t i : pages[taken]) found[i] = decode(session, ids[i].kind, ids[i].key, values[at++]);
  }
}

void Reader::get(Session& session, std::span<const RecordId> ids, std::span<StoredRecord> found) {
  get_from_tables(session, ids, found);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i].kind != RecordKind::request) continue;
    const auto entry = found[i].record ? std::nullopt : entry_of_key(ids[i].key);
    if (!entry) continue;
    const Reply entries = ask_inbox(session, {"XRANGE", address_.key("inbox"), *entry, *entry});
    if (entries.size() > 0) found[i] = request_of(entries[0]);
  }
}

std::vector<StoredRecord> Reader::scan(Session& session, const Scan& scan) {
  std::vector<StoredRecord> found = scan_table(session, scan);
  if (scan.kind != RecordKind::request || scan.by != Scan::By::key) return found;
  // Requests are in the inbox, except those that were imported.
  std::ranges::move(scan_inbox(session, scan), std::back_inserter(found));
  const auto key_of = [](const StoredRecord& stored) -> const RecordKey& { return stored.record->key(); };
  std::ranges::stable_sort(found, {}, key_of);
  found.erase(std::ranges::unique(found, {}, key_of).begin(), found.end());
  found.resize(std::min(found.size(), scan.limit));
  return found;
}

std::vector<StoredRecord> Reader::scan_table(Session& session, const Scan& scan) {
  std::vector<StoredRecord> found;
  LexRange range{scan};
  const std::string index = address_.key(table_of(range.table, scan.kind));
  for (bool has_more = true; has_more && found.size() < scan.limit;) {
    const std::size_t wanted = scan.limit - found.size();
    const std::size_t page_size = scan.name_contains.empty() ? std::min(wanted, largest_page) : largest_page;
    const Reply members = session.call(Words{"ZRANGEBYLEX", index, range.from, range.to, "LIMIT", "0"}.add(page_size));
    std::vector<RecordId> ids;
    std::size_t used = 0;
    for (; used < members.size() && ids.size() < wanted; ++used) {
      RecordKey key = parse_key(members[used].text().substr(range.lead.size()));
      if (passes_key_filters(scan, key)) ids.push_back({scan.kind, std::move(key)});
    }
    has_more = used < members.size() || members.size() == page_size;
    if (has_more) range.from = '(' + std::string{members[used - 1].text()};

    // A record may have gone or moved since the index was read.
    std::vector<StoredRecord> page(ids.size());
    get(session, ids, page);
    for (StoredRecord& stored : page) {
      if (stored.record && is_listed_under(scan, *stored.record)) found.push_back(std::move(stored));
    }
  }
  return found;
}

std::vector<StoredRecord> Reader::scan_inbox(Session& session, const Scan& scan) const {
  std::vector<StoredRecord> found;
  RecordKey after = scan.after;
  std::string from = entry_of_key(after).value_or("-");
  // A range starts with the entry that ended the one before, so each asks for one more.
  const std::size_t page_size = std::min(scan.limit, largest_page) + 1;
  while (found.size() < scan.limit) {
    const Reply entries = ask_inbox(session, Words{"XRANGE", address_.key("inbox"), from, "+", "COUNT"}.add(page_size));
    for (std::size_t i = 0; i < entries.size(); ++i) {
      from = entries[i][0].text();
      RecordKey key = key_of_entry(from);
      if (key <= after) continue;
      if (passes_key_filters(scan, key)) found.push_back(request_of(entries[i]));
      after = std::move(key);
    }
    if (entries.size() < page_size) break;
  }
  return found;
}

Reply Reader::ask_inbox(Session& session, const Words& command) {
  Reply reply = session.try_call(command);
  if (reply.is_error() && reply.text().starts_with("WRONGTYPE")) return reply;
  return session.checked(std::move(reply));
}

std::uint64_t Reader::count(Session& session, RecordKind kind) const {
  std::int64_t count = session.call({"HLEN", address_.key(table_of("records", kind))}).integer();
  if (kind == RecordKind::request) count += ask_inbox(session, {"XLEN", address_.key("inbox")}).integer();
  return static_cast<std::uint64_t>(count);
}

DueWork Reader::due(Session& session, const DueQuery& query, std::string_view token) {
  // Beyond this many, values cost more on their way through Lua than a round trip does.
  constexpr std::size_t few = 64;
  if (auto work = try_due(session, query, token, few)) return std::move(*work);
  return try_due(session, query, token, INT32_MAX).value();
}

std::optional<DueWork> Reader::try_due(Session& session, const DueQuery& query, std::string_view token,
                                       std::size_t most_values) {
  const std::string lanes = lane_lines(query);
  Words arguments{token, time_text(query.now)};
  arguments.add(score_of(query.now)).add(std::min<std::size_t>(query.limit, INT32_MAX)).add(most_values);
  const Reply reply = session.run(due_script(), arguments.add(query.types.size()).add(lanes));

  std::vector<std::string_view> members = split_lines(reply[2].text());
  std::optional<Reply> stretch;
  if (reply.size() > 4 && !read_stretch(session, reply[4], stretch, members)) return std::nullopt;
  std::vector<RecordId> ids;
  ids.reserve(members.size());
  for (const std::string_view member : members) {
    const RecordKind kind = member.at(time_digits) == 'T' ? RecordKind::trigger : RecordKind::firing;
    ids.push_back({kind, parse_key(member.substr(time_digits + 1))});
  }
  DueWork work{.records = {}, .next = next_time(reply, query.now)};
  if (members.size() > most_values) {
    work.records.resize(ids.size());
    get_from_tables(session, ids, work.records);
    LaneFilter filter{query};
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const StoredRecord& stored = work.records[i];
      if (!is_queued_as(stored, parse_time_text(members[i])) || !filter.passes(*stored.record)) return std::nullopt;
    }
    return work;
  }

  for (std::size_t i = 0; i < ids.size(); ++i) {
    StoredRecord stored = decode(session, ids[i].kind, ids[i].key, reply[3][i]);
    if (is_queued_as(stored, parse_time_text(members[i]))) {
      work.records.push_back(std::move(stored));
    } else {
      // Left behind by a value that was deleted by hand, or too damaged to say where it was listed.
      if (access_ == Access::write)
        session.run(unqueue_script(), {members[i], table_of("records", ids[i].kind), lanes});
      work.next = query.now + Duration{1};
    }
  }
  return work;
}

std::vector<Backlog> Reader::backlog(Session& session, TimePoint now, std::uint64_t count_limit) {
  const auto most_queues = std::clamp<std::uint64_t>(count_limit, 64, INT32_MAX);
  const Reply lanes = session.run(backlog_script(), Words{time_text(now)}.add(score_of(now)).add(most_queues));
  const std::size_t no_gate = key_text({}).size() + 1;
  std::vector<Backlog> found;
  found.reserve(lanes.size());
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const ReplyView lane = lanes[i];
    found.push_back({std::string{parse_key(lane[0].text().substr(no_gate)).name()},
                     static_cast<std::uint64_t>(lane[1].integer()), parse_time_text(lane[2].text()).value_or(now)});
  }
  std::ranges::sort(found, {}, &Backlog::type);
  return found;
}

std::vector<RunRecord> Reader::history(Session& session, const HistoryQuery& query) {
  std::vector<RunRecord> found;
  std::optional<std::uint64_t> after = query.after;
  const Words filters = history_filters(query);
  for (std::size_t page_size = std::min(query.limit, largest_page); found.size() < query.limit;
       page_size = std::min(page_size * 4, largest_page)) {
    Words arguments{query.oldest_first ? "1" : "0", after ? std::to_string(*after) : ""};
    const Reply page = session.run(history_script(), arguments.add(page_size).append(filters));
    const auto first = static_cast<std::uint64_t>(page[0].integer());
    const auto looked_at = static_cast<std::uint64_t>(page[1].integer());
    const ReplyView runs = page[2];
    for (std::size_t i = 0; i < runs.size() && found.size() < query.limit; i += 2) {
      const std::size_t at = query.oldest_first ? i : runs.size() - 2 - i;
      auto run = session.codec.decode_run(first + static_cast<std::uint64_t>(runs[at].integer()), runs[at + 1].text());
      if (run && run->matches(query)) found.push_back(std::move(*run));
    }
    if (looked_at < page_size) break;
    after = query.oldest_first ? first + looked_at - 1 : first;
  }
  return found;
}

}  // namespace tickwork::redis
