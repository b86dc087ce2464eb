#include "simulation/store.hpp"

#include <algorithm>

namespace tickwork::simulation {
namespace {

class Undo final : public Registration {
 public:
  explicit Undo(std::function<void()> undo) : undo_{std::move(undo)} {}
  ~Undo() override { undo_(); }

 private:
  std::function<void()> undo_;
};

bool selects(const Scan& scan, const Record& record) {
  if (scan.after && record.key() <= scan.after) return false;
  if (scan.by == Scan::By::owner) return record.owner() == scan.value;
  if (scan.by == Scan::By::calendar) return record.calendar() == scan.value;
  return (!scan.group || record.key().group() == *scan.group) &&
         record.key().name().find(scan.name_contains) != std::string_view::npos;
}

void for_each_waiter(const Tables& tables, const auto& visit) {
  for (const RecordKind kind : {RecordKind::trigger, RecordKind::firing}) {
    for (const auto& [key, stored] : tables.of(kind)) {
      if (const auto place = stored.record->place()) visit(stored, *place);
    }
  }
}

}  // namespace

class SimulatedStore::Session final : public Transaction {
 public:
  explicit Session(SimulatedStore& store) : store_{store}, world_{store.world_} {
    call();
    began_at_ = world_.wall();
  }

  std::optional<TimePoint> store_time() override {
    return store_.has_presence_ ? std::nullopt : std::optional{began_at_};
  }

  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override {
    call();
    std::ranges::transform(ids, found.begin(), [&](const RecordId& id) { return store_.tables_.get(id); });
  }

  std::vector<StoredRecord> scan(const Scan& scan) override {
    call();
    std::vector<StoredRecord> found;
    for (const auto& [key, stored] : store_.tables_.of(scan.kind)) {
      if (found.size() < scan.limit && selects(scan, *stored.record)) found.push_back(stored);
    }
    return found;
  }

  std::uint64_t count(RecordKind kind) override {
    call();
    return store_.tables_.of(kind).size();
  }

  DueWork due(const DueQuery& query) override {
    call();
    DueWork work;
    for_each_waiter(store_.tables_, [&](const StoredRecord& stored, const Place& place) {
      if (place.gate != query.gate || std::ranges::count(query.types, place.type) == 0) return;
      if (place.due <= query.now) return work.records.push_back(stored);
      work.next = std::min(work.next.value_or(place.due), place.due);
    });
    std::ranges::sort(work.records, {}, [](const StoredRecord& stored) {
      const Place place = *stored.record->place();
      return std::tuple{-place.priority, place.due, stored.version};
    });
    if (work.records.size() > query.limit) work.records.resize(query.limit);
    return work;
  }

  std::vector<Backlog> backlog(TimePoint now, std::uint64_t /*count_limit*/) override {
    call();
    std::vector<Backlog> found;
    for_each_waiter(store_.tables_, [&](const StoredRecord& /*stored*/, const Place& place) {
      if (place.gate || place.due > now) return;
      auto entry = std::ranges::lower_bound(found, place.type.name(), std::less{}, &Backlog::type);
      if (entry == found.end() || entry->type != place.type.name()) {
        entry = found.insert(entry, {std::string{place.type.name()}, 0, place.due});
      }
      ++entry->count;
      entry->oldest = std::min(entry->oldest, place.due);
    });
    return found;
  }

  /// It keeps the last run only.
  std::vector<RunRecord> history(const HistoryQuery& query) override {
    call();
    if (store_.last_run_ && store_.last_run_->matches(query)) return {*store_.last_run_};
    return {};
  }

  std::uint64_t take_ids(std::size_t count) override {
    call();
    return std::exchange(store_.next_id_, store_.next_id_ + count);
  }

  void commit(Batch& batch) override {
    if (world_.random.one_in(store_.faults.stall)) world_.sleep(world_.random.up_to(2s));
    call();
    Process& author = world_.current();
    Commit commit{&author, began_at_, author.call_removes, std::move(batch)};
    batch = {};
    if (world_.random.one_in(store_.faults.lost_reply)) {
      world_.note([&] { return author.name + " loses a reply"; });
      const std::size_t fate = world_.random.below(4);
      if (fate == 0) store_.land(commit);
      if (fate >= 2) store_.land_late(std::move(commit));
      throw OutcomeUnknown{"the reply was lost"};
    }
    const bool landed = store_.land(commit);
    if (!store_.travel()) throw OutcomeUnknown{"the connection broke"};
    if (!landed) throw Conflict{"another commit came first"};
  }

 private:
  void call() {
    if (!store_.travel()) throw StoreUnavailable{"the store is out of reach"};
  }

  SimulatedStore& store_;
  World& world_;
  TimePoint began_at_;
};

bool SimulatedStore::travel() {
  Process& caller = world_.current();
  Random& random = world_.random;
  if (caller.is_node && random.one_in(faults.crash)) {
    world_.note([&] { return caller.name + " crashes"; });
    caller.dead = true;
  }
  if (random.one_in(faults.freeze)) {
    caller.frozen_until = world_.elapsed() + random.up_to(12s);
    world_.note([&] { return caller.name + " freezes until " + format_duration(caller.frozen_until); });
    world_.sleep(0s);
  } else if (random.one_in(faults.delay)) {
    world_.sleep(random.up_to(random.pick<Duration>({0s, 1ms, 20ms, faults.longest_delay})));
  }
  return !caller.dead && world_.elapsed() >= std::max(down_until, caller.cut_off_until) && !random.one_in(faults.error);
}

bool SimulatedStore::land(const Commit& commit) {
  const Batch& batch = commit.batch;
  const auto is_stale = [&](const Change& change) { return tables_.get(change.id).version != change.before.version; };
  if (std::ranges::any_of(batch.changes, is_stale)) return false;
  for (const Change& change : batch.changes) {
    if (change.after == change.before.record) continue;
    if (change.after) {
      tables_.of(change.id.kind)[change.id.key] = {change.after, ++last_version_};
    } else {
      tables_.of(change.id.kind).erase(change.id.key);
    }
  }
  if (!batch.runs.empty()) last_run_ = batch.runs.back();
  on_commit(commit);
  for (const auto& [number, on_hint] : watchers_) {
    if (batch.hint && !world_.random.one_in(4)) on_hint(*batch.hint);
  }
  return true;
}

void SimulatedStore::land_late(Commit commit) {
  ++in_flight_;
  world_.spawn(network_, [this, late = std::move(commit)] {
    world_.sleep(world_.random.up_to(world_.random.pick<Duration>({60ms, 500ms, 15s})));
    if (!network_.dead) land(late);
    --in_flight_;
  });
}

std::unique_ptr<Transaction> SimulatedStore::begin(Access /*access*/) { return std::make_unique<Session>(*this); }

std::unique_ptr<Registration> SimulatedStore::announce(const RecordKey& node) {
  if (!has_presence_) return nullptr;
  present_[node] = &world_.current();
  return std::make_unique<Undo>([this, node] { present_.erase(node); });
}

std::optional<bool> SimulatedStore::is_present(const RecordKey& node) {
  if (!has_presence_) return std::nullopt;
  const auto found = present_.find(node);
  return found != present_.end() && !found->second->dead;
}

std::unique_ptr<Registration> SimulatedStore::watch(const std::function<void(const Hint&)>& on_hint) {
  const int number = ++last_watcher_;
  watchers_[number] = on_hint;
  return std::make_unique<Undo>([this, number] { watchers_.erase(number); });
}

}  // namespace tickwork::simulation
