#include "rules/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

constexpr std::size_t fewest_buckets = 32;

std::uint32_t hash_of(RecordKind kind, const RecordKey& key) {
  return static_cast<std::uint32_t>(key.hash() + static_cast<std::size_t>(kind) * 3);
}

bool is_selected(const Scan& query, const Record& record) {
  if (record.kind() != query.kind || (query.after && record.key() <= query.after)) return false;
  switch (query.by) {
    case Scan::By::owner:
      return record.owner() == query.value;
    case Scan::By::calendar:
      return record.calendar() == query.value;
    case Scan::By::key:
      break;
  }
  return (!query.group || record.key().group() == *query.group) &&
         record.key().name().find(query.name_contains) != std::string_view::npos;
}

/// The gate that let this record through, if the record has yet to use its place there.
template <class Waiter>
const RecordKey* unused_pass(const Record& record) {
  if (record.kind() != Waiter::record_kind || record.is_damaged()) return nullptr;
  const auto& waiter = static_cast<const Waiter&>(record);
  return waiter.gate && !waiter.parked ? &waiter.gate : nullptr;
}

}  // namespace

std::string label(RecordKind kind, const RecordKey& key) {
  return fmt::format("{} \"{}\"", to_string(kind),
                     printable(key.group().empty() ? std::string{key.name()} : to_string(key.to_key())));
}

std::string describe_damage(const Record& record) {
  return fmt::format("the stored {} cannot be read, and is left as it is: {}", label(record.kind(), record.key()),
                     static_cast<const DamagedRecord&>(record).reason);
}

void Workspace::open(Transaction& transaction, Moment moment, bool has_listeners) {
  transaction_ = &transaction;
  moment_ = moment;
  has_listeners_ = has_listeners;
  buckets_.clear();
  buckets_.resize(std::max(usual_buckets_, fewest_buckets));
}

std::optional<TimePoint> Workspace::commit(std::uint64_t origin) {
  std::optional<TimePoint> due;
  if (writes() == 0) {
    transaction_->confirm();
    return due;
  }
  auto& changes = batch_.changes;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (is_changed(i)) {
      const auto place = changes[i].after ? changes[i].after->place() : std::nullopt;
      if (place && !place->gate) due = std::min(due.value_or(place->due), place->due);
    } else if (states_[i].depended_on) {
      changes[i].after = changes[i].before.record;
    } else {
      continue;
    }
    if (kept != i) changes[kept] = std::move(changes[i]);
    ++kept;
  }
  changes.resize(kept);
  if (news_) due = earliest_time;

  // Polls find what is further off in good time, except on a manual clock, which does not stop for them.
  if (due && (*due < now() + 2 * options_.poll_interval.get() || !options_.clock->yields_to_store())) {
    batch_.hint = Hint{origin, *due};
  }
  batch_.history_limit = clock_is_trusted() ? options_.history_limit : SIZE_MAX;
  transaction_->commit(batch_);
  return due;
}

void Workspace::close() {
  // One huge batch must not pin its memory for good.
  constexpr std::size_t most_kept = 300'000;
  const auto reset = [](auto& items) {
    items.clear();
    if (items.capacity() > most_kept) items.shrink_to_fit();
  };
  const std::size_t records = states_.size();
  reset(batch_.changes);
  reset(batch_.runs);
  reset(states_);
  // A busy node's next transaction is as large as this one was.
  usual_buckets_ = std::bit_floor(std::clamp(records * 6, fewest_buckets, most_kept / 2));
  reset(buckets_);
  reset(spare_buckets_);
  reset(expected_);
  reset(found_);
  reset(journal_);
  batch_.hint.reset();
  events_.clear();
  gates_to_check.clear();
  savepoint_ = 1;
  news_ = false;
  expect_ids(1);
}

[[gnu::always_inline]] inline Workspace::Bucket& Workspace::bucket(RecordKind kind, const RecordKey& key) {
  const std::uint32_t hash = hash_of(kind, key);
  const std::size_t mask = buckets_.size() - 1;
  for (std::size_t at = hash;; ++at) {
    Bucket& found = buckets_[at & mask];
    if (found.position == 0) return found;
    if (found.hash != hash) continue;
    const RecordId& id = batch_.changes[found.position - 1].id;
    if (id.kind == kind && id.key == key) return found;
  }
}

void Workspace::grow_buckets(std::size_t records) {
  if (records * 3 <= buckets_.size()) return;
  spare_buckets_.clear();
  spare_buckets_.resize(std::bit_ceil(records * 6));
  buckets_.swap(spare_buckets_);
  const std::size_t mask = buckets_.size() - 1;
  for (const Bucket& used : spare_buckets_) {
    if (used.position == 0) continue;
    std::size_t at = used.hash;
    while (buckets_[at & mask].position != 0) ++at;
    buckets_[at & mask] = used;
  }
}

std::size_t Workspace::add_slot(RecordId&& id, StoredRecord&& stored) {
  auto& changes = batch_.changes;
  if ((states_.size() + 1) * 3 > buckets_.size()) grow_buckets(states_.size() + 1);
  Bucket& found = bucket(id.kind, id.key);
  if (found.position == 0) {
    found = {hash_of(id.kind, id.key), static_cast<std::uint32_t>(changes.size() + 1)};
    changes.push_back({std::move(id), std::move(stored), {}});
    states_.emplace_back();
  } else if (changes[found.position - 1].before.version != stored.version) {
    // It has changed since it was first read. The rules go on seeing the old state, so the commit must fail.
    states_[found.position - 1].depended_on = true;
  }
  return found.position - 1;
}

void Workspace::expect(RecordKind kind, const RecordKey& key) {
  if (bucket(kind, key).position == 0) add_expected(kind, key);
}

void Workspace::expect_fresh(RecordKind kind, const RecordKey& key) {
  const std::uint32_t entry = bucket(kind, key).position;
  if (entry == 0) return add_expected(kind, key);
  states_[entry - 1].depended_on = true;
}

void Workspace::add_expected(RecordKind kind, const RecordKey& key) {
  // The many triggers of one job come together, and should not each ask the store for it.
  std::size_t& last = trails_[static_cast<std::size_t>(kind)].expected;
  if (last < expected_.size() && expected_[last].kind == kind && expected_[last].key == key) return;
  last = expected_.size();
  expected_.push_back({kind, key});
}

void Workspace::read_expected() {
  found_.clear();
  found_.resize(expected_.size());
  transaction_->get(expected_, found_);
  grow_buckets(batch_.changes.size() + expected_.size());
  for (std::size_t i = 0; i < expected_.size(); ++i) add_slot(std::move(expected_[i]), std::move(found_[i]));
  expected_.clear();
}

std::size_t Workspace::look_up(RecordKind kind, const RecordKey& key) {
  if (const std::uint32_t entry = bucket(kind, key).position) return entry - 1;
  const auto is_wanted = [&](const RecordId& id) { return id.kind == kind && id.key == key; };
  if (std::ranges::none_of(expected_, is_wanted)) expected_.push_back({kind, key});
  read_expected();
  return bucket(kind, key).position - 1;
}

const Record* Workspace::adopt(StoredRecord stored) {
  RecordId id{stored.record->kind(), stored.record->key()};
  return current(add_slot(std::move(id), std::move(stored)));
}

Found<Record> Workspace::scan_any(const Scan& query) {
  Found<Record> found;
  std::vector<StoredRecord> page = transaction_->scan(query);
  if (page.size() >= query.limit && !page.empty()) found.next = page.back().record->key();
  for (StoredRecord& stored : page) {
    RecordId id{query.kind, stored.record->key()};
    const std::size_t index = add_slot(std::move(id), std::move(stored));
    const Record* record = current(index);
    if (record && !is_changed(index)) (record->is_damaged() ? found.damaged : found.records).push_back(record);
  }
  if (journal_.empty()) return found;

  const std::size_t from_store = found.records.size();
  for (const Change& change : batch_.changes) {
    if (change.id.kind == query.kind && change.after && is_selected(query, *change.after) &&
        (!found.next || change.id.key <= found.next)) {
      found.records.push_back(change.after.get());
    }
  }
  if (found.records.size() > from_store) std::ranges::sort(found.records, {}, &Record::key);
  return found;
}

bool Workspace::has_added(RecordKind kind, const RecordKey& key) {
  const std::uint32_t entry = bucket(kind, key).position;
  return entry != 0 && current(entry - 1) && !batch_.changes[entry - 1].before.record;
}

std::vector<const Record*> Workspace::newly_due() const {
  std::vector<const Record*> due;
  for (const Change& change : batch_.changes) {
    const auto place = change.after ? change.after->place() : std::nullopt;
    if (place && !place->gate && place->due <= now()) due.push_back(change.after.get());
  }
  return due;
}

void Workspace::replace(std::size_t index, Ref<const Record> record) {
  if (const Record* present = current(index)) {
    // Whatever happens to a waiter that was let through, the next in line must get its chance.
    if (const RecordKey* gate = unused_pass<TriggerRecord>(*present)) gates_to_check.push_back(*gate);
    if (const RecordKey* gate = unused_pass<FiringRecord>(*present)) gates_to_check.push_back(*gate);
  }
  states_[index].edited_in = savepoint_;
  journal_.push_back({index, std::exchange(batch_.changes[index].after, std::move(record)),
                      std::exchange(states_[index].replaced, true)});
}

void Workspace::roll_back(const Marks& marks) {
  for (; journal_.size() > marks.journal; journal_.pop_back()) {
    Undo& undo = journal_.back();
    batch_.changes[undo.index].after = std::move(undo.after);
    states_[undo.index].replaced = undo.replaced;
  }
  batch_.runs.resize(marks.runs);
  events_.resize(marks.events);
  ++savepoint_;
}

void Workspace::expect_ids(std::size_t count) {
  ids_left_ = 0;
  ids_to_take_ = std::clamp<std::size_t>(count, 1, Transaction::max_ids);
}

std::uint64_t Workspace::next_id() {
  if (ids_left_ == 0) {
    next_id_ = transaction_->take_ids(ids_to_take_);
    ids_left_ = std::exchange(ids_to_take_, std::min(ids_to_take_ * 4, Transaction::max_ids));
  }
  --ids_left_;
  return next_id_++;
}

RecordKey Workspace::key_for(std::uint64_t id, std::string_view group) {
  std::array<char, 16> digits{};
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, id /= 16) *digit = "0123456789abcdef"[id % 16];
  return RecordKey{{digits.data(), digits.size()}, group};
}

void Workspace::add_run(RunRecord run) {
  if (has_listeners_ || run.outcome != Outcome::succeeded) emit(run);
  batch_.runs.push_back(std::move(run));
}

void Workspace::emit_change(ScheduleChange::Kind kind, const Record* subject, std::string_view name) {
  using enum ScheduleChange::Kind;
  auto change = std::make_unique<ScheduleChange>();
  change->kind = kind;
  change->time = now();
  change->name = name;
  if (const auto* job = dynamic_cast<const JobRecord*>(subject)) {
    change->job = job->key().to_key();
    if (kind == job_added || kind == job_changed) change->job_detail = job->to_detail();
  } else if (const auto* trigger = dynamic_cast<const TriggerRecord*>(subject)) {
    change->job = trigger->job.to_key();
    change->trigger = trigger->key().to_key();
    if (kind == job_scheduled || kind == job_rescheduled) change->trigger_detail = trigger->to_trigger();
    if (kind != job_unscheduled && trigger->place() && !trigger->unplanned) change->next_fire_time = trigger->next;
  } else if (const auto* firing = dynamic_cast<const FiringRecord*>(subject)) {
    change->job = firing->job.to_key();
    change->trigger = firing->trigger.to_key();
    change->name = firing->key().name();
  } else if (subject) {
    (subject->kind() == RecordKind::job ? change->job : change->trigger) = subject->key().to_key();
  }
  emit(std::move(change));
}

}  // namespace tickwork::detail
