#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <deque>
#include <map>
#include <set>
#include <tickwork/crontab.hpp>
#include <tickwork/json.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

constexpr std::string_view own_table = "crontab";

/// For each entry, what tells it from others of its name. The first of a name is 1.
using Ordinals = std::vector<std::size_t>;

/// What a store keeps of a table.
struct Kept {
  std::string text;
  Ordinals ordinals;

  friend bool operator==(const Kept&, const Kept&) = default;
};

Key text_key(const Scheduler& client) { return {client.name(), std::string{StoredCrontab::text_group}}; }

std::optional<Kept> read_kept(const Scheduler& client) {
  const auto job = client.get_job_detail(text_key(client));
  if (!job) return std::nullopt;
  const JobData& data = job->data;
  return Kept{
      data.contains("hex") ? boost::algorithm::unhex(data.get<std::string>("hex")) : data.get<std::string>("text"),
      data.get<Ordinals>("ordinals")};
}

void write_kept(Scheduler& client, const Kept& kept) {
  // Comments may be in any encoding.
  JobData data = is_utf8(kept.text) ? JobData{{"text", kept.text}} : JobData{{"hex", boost::algorithm::hex(kept.text)}};
  data.set("ordinals", kept.ordinals);
  check_size("the crontab, which counts double where it is not UTF-8,", data);
  client.declare({.key = text_key(client),
                  .type = std::string{StoredCrontab::text_group},
                  .data = std::move(data),
                  .description = "The text of a crontab"});
}

/// Gives each entry the ordinal that it had in the table before. Entries of one name are recognised by their place
/// where the edit left that alone, or else by their settings, or else by their order.
class Matching {
 public:
  Matching(std::span<const CrontabEntry> before, Ordinals ordinals, std::span<const CrontabEntry> after)
      : before_{before}, after_{after}, unclaimed_{std::move(ordinals)}, ordinals_(after.size()) {}

  Ordinals run() && {
    const std::size_t common = std::min(before_.size(), after_.size());
    std::size_t head = 0;
    while (head < common && match_in_place(head, head)) ++head;
    std::size_t tail = 1;
    while (head + tail <= common && match_in_place(before_.size() - tail, after_.size() - tail)) ++tail;
    match_by([](const CrontabEntry& entry) { return entry.job.key.name + to_json(entry.job.data); });
    match_by([](const CrontabEntry& entry) { return entry.job.key.name; });
    number_the_rest();
    return std::move(ordinals_);
  }

 private:
  bool match_in_place(std::size_t old_index, std::size_t new_index) {
    if (before_[old_index].job != after_[new_index].job) return false;
    ordinals_[new_index] = std::exchange(unclaimed_[old_index], 0);
    return true;
  }

  void match_by(const auto& feature) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (unclaimed_[i] != 0) waiting[feature(before_[i])].push_back(i);
    }
    for (std::size_t i = 0; i < after_.size(); ++i) {
      const auto found = ordinals_[i] == 0 ? waiting.find(feature(after_[i])) : waiting.end();
      if (found == waiting.end() || found->second.empty()) continue;
      ordinals_[i] = std::exchange(unclaimed_[found->second.front()], 0);
      found->second.pop_front();
    }
  }

  void number_the_rest() {
    std::map<std::string_view, std::size_t> highest;
    for (std::size_t i = 0; i < after_.size(); ++i) {
      std::size_t& most = highest[after_[i].job.key.name];
      most = std::max(most, ordinals_[i]);
    }
    for (std::size_t i = 0; i < after_.size(); ++i) {
      if (ordinals_[i] == 0) ordinals_[i] = ++highest[after_[i].job.key.name];
    }
  }

  std::span<const CrontabEntry> before_;
  std::span<const CrontabEntry> after_;
  /// Of the old entries and of the new. Zero is none.
  Ordinals unclaimed_;
  Ordinals ordinals_;
};

Crontab table_of(const Kept& kept, const std::string& name) {
  Crontab table{kept.text, name};
  if (table.entries().size() == kept.ordinals.size()) return table;
  throw InvalidArgument{fmt::format("the stored text of {} was changed by hand; install it again", printable(name))};
}

Ordinals ordinals_for(const Crontab& table, const std::optional<Kept>& old, const std::string& name) {
  try {
    if (old) return Matching{table_of(*old, name).entries(), old->ordinals, table.entries()}.run();
  } catch (const InvalidArgument&) {
    // A table that has become unreadable, say for want of a zone, can still be replaced.
  }
  return Matching{{}, {}, table.entries()}.run();
}

/// The entries with the keys and the type that they have in the store.
std::vector<CrontabEntry> stored_entries(const std::optional<Kept>& kept, const StoredCrontab& place) {
  if (!kept) return {};
  std::vector<CrontabEntry> entries = table_of(*kept, place.name()).entries();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    JobDetail& job = entries[i].job;
    if (kept->ordinals[i] > 1) job.key.name += fmt::format("-{}", kept->ordinals[i]);
    job.key.group = place.name();
    job.type = place.job_type();
  }
  return entries;
}

/// Passes `items` on in parts, each small enough that the store's other users hardly wait for its commit.
template <class Item>
void in_commits(const std::vector<Item>& items, const auto& commit) {
  constexpr std::size_t most = 500;
  for (std::size_t first = 0; first < items.size(); first += most) {
    commit(std::span{items}.subspan(first, std::min(most, items.size() - first)));
  }
}

void make_jobs_match(Scheduler& client, const std::vector<CrontabEntry>& entries) {
  std::set<Key> wanted;
  for (const CrontabEntry& entry : entries) wanted.insert(entry.job.key);
  std::vector<Key> dropped;
  for (const JobInfo& job : client.get_jobs({.group = client.name(), .limit = limits::page_size}).items) {
    if (job.declared_by == client.name() && !wanted.contains(job.detail.key)) dropped.push_back(job.detail.key);
  }
  // What is dropped goes first, so that a line never runs in both its old and its new form.
  in_commits(dropped, [&](auto keys) { client.delete_jobs({keys.begin(), keys.end()}); });

  std::vector<std::pair<JobDetail, Trigger>> timed;
  for (const CrontabEntry& entry : entries) {
    if (entry.trigger) {
      timed.emplace_back(entry.job, *entry.trigger);
    } else {
      client.declare(entry.job);
    }
  }
  in_commits(timed, [&](auto pairs) { client.declare_all(pairs); });
}

}  // namespace

StoredCrontab::StoredCrontab(std::shared_ptr<JobStore> store, std::shared_ptr<Clock> clock)
    : store_{std::move(store)}, clock_{std::move(clock)}, name_{own_table}, type_{command_job_type} {}

StoredCrontab::StoredCrontab(std::shared_ptr<JobStore> store, const std::filesystem::path& file,
                             std::shared_ptr<Clock> clock)
    : store_{std::move(store)},
      clock_{std::move(clock)},
      name_{fmt::format("{}:{}", own_table, to_utf8(absolute(file).lexically_normal().native()))},
      type_{name_} {}

Scheduler StoredCrontab::make_client() const { return Scheduler{store_, {.name = name_, .clock = clock_}}; }

std::optional<std::string> StoredCrontab::text() const {
  auto kept = read_kept(make_client());
  return kept ? std::optional{std::move(kept->text)} : std::nullopt;
}

void StoredCrontab::install(const Crontab& table) {
  Scheduler client = make_client();
  write_kept(client, {table.text(), ordinals_for(table, read_kept(client), name_)});
  refresh();
}

void StoredCrontab::refresh() {
  Scheduler client = make_client();
  // Where two installs cross, the later text wins whole.
  for (std::optional<Kept> kept = read_kept(client);;) {
    make_jobs_match(client, stored_entries(kept, *this));
    const std::optional<Kept> applied = std::exchange(kept, read_kept(client));
    if (applied == kept) return;
  }
}

bool StoredCrontab::remove() {
  Scheduler client = make_client();
  const bool existed = client.delete_job(text_key(client)) != Removal::not_found;
  refresh();
  return existed;
}

void StoredCrontab::boot(Scheduler& scheduler) {
  const std::vector<CrontabEntry> entries = stored_entries(read_kept(make_client()), *this);
  if (entries.empty()) return;
  const Status status = scheduler.status();
  const bool runs_elsewhere = std::ranges::any_of(
      status.nodes, [&](const NodeInfo& node) { return node.alive && std::ranges::count(node.types, type_) > 0; });
  for (const CrontabEntry& entry : entries) {
    const Key& key = entry.job.key;
    if (const auto job = entry.at_start ? scheduler.get_job(key) : std::nullopt; job && !job->paused) {
      scheduler.add_trigger(key, Trigger{once_schedule()}, IfExists::replace);
    }
    const auto stored = entry.trigger && !runs_elsewhere ? scheduler.get_trigger(key) : std::nullopt;
    if (!stored || !stored->next_fire_time) continue;
    const bool missed = *stored->next_fire_time < status.now;
    const bool starts_afresh = missed ? entry.trigger->handling().misfire_policy == MisfirePolicy::skip
                                      : stored->trigger.schedule().resolved() != entry.trigger->schedule().resolved();
    if (starts_afresh) scheduler.reschedule_job(key, *entry.trigger);
  }
}

bool belongs_to_crontab(const JobInfo& job) {
  return job.declared_by == own_table || job.declared_by.starts_with(std::string{own_table} + ':');
}

bool is_crontab_text(const Key& job) { return job.group == StoredCrontab::text_group; }

void refuse_crontab_job(const Scheduler& scheduler, const Key& job) {
  try {
    const auto stored = scheduler.get_job(job);
    if (!stored || !belongs_to_crontab(*stored)) return;
  } catch (const UnreadableRecord&) {
    return;
  }
  throw CrontabJobRefused{
      fmt::format("\"{}\" comes from a crontab: pause it, or edit the crontab (see tickwork crontab --help)",
                  printable(to_string(job)))};
}

}  // namespace tickwork
