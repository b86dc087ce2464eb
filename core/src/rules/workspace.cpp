#include "rules/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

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
}

std::optional<TimePoint> Workspace::commit(std::uint64_t origin) {
  if (writes() == 0) {
    transaction_->confirm();
    return std::nullopt;
  }
  TimePoint due = news_ ? earliest_time : TimePoint::max();
  const std::span<RecordId> ids = slots_.ids();
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const State& state = states_[i];
    if (is_changed(i)) {
      const auto place = state.current ? state.current->place() : std::nullopt;
      if (place && !place->gate) due = std::min(due, place->due);
      batch_.changes.push_back(
          {std::move(ids[i]), std::move(as_read_[i]), std::move(journal_[state.last_write - 1].record)});
    } else if (state.depended_on) {
      batch_.changes.push_back({std::move(ids[i]), as_read_[i], std::move(as_read_[i].record)});
    }
  }

  // Polls find what is further off in good time, except on a manual clock, which does not stop for them.
  const bool is_urgent =
      due != TimePoint::max() && (due < now() + 2 * options_.poll_interval.get() || !options_.clock->yields_to_store());
  if (is_urgent) batch_.hint = Hint{origin, due};
  batch_.history_limit = clock_is_trusted() ? retention.runs : SIZE_MAX;
  transaction_->commit(batch_);
  return is_urgent ? std::optional{due} : std::nullopt;
}

void Workspace::close() {
  const bool was_huge = std::max({states_.size(), journal_.size(), batch_.runs.size()}) > SlotTable::most_kept;
  const auto reset = [was_huge](auto&... lists) {
    (lists.clear(), ...);
    if (was_huge) (lists.shrink_to_fit(), ...);
  };
  reset(batch_.changes, batch_.runs, as_read_, states_, journal_);
  slots_.clear();
  batch_.hint.reset();
  events_.clear();
  gates_to_check.clear();
  retention = {};
  sealed_writes_ = 0;
  news_ = false;
  expect_ids(1);
}

std::size_t Workspace::add_known(RecordKind kind, const RecordKey& key, StoredRecord&& stored) {
  if (states_.size() < slots_.size()) read_expected();
  const std::size_t index = slots_.add(kind, key);
  if (index == states_.size()) {
    states_.push_back({.current = stored.record.get()});
    as_read_.push_back(std::move(stored));
  } else if (as_read_[index].version != stored.version) {
    // It has changed since it was first read. The rules go on seeing the old state, so the commit must fail.
    states_[index].depended_on = true;
  }
  return index;
}

void Workspace::expect_fresh(RecordKind kind, const RecordKey& key) {
  const std::size_t index = slots_.add(kind, key);
  if (index < states_.size()) states_[index].depended_on = true;
}

void Workspace::read_expected() {
  const std::size_t first = states_.size();
  as_read_.resize(slots_.size());
  const std::span<StoredRecord> found = std::span{as_read_}.subspan(first);
  transaction_->get(slots_.ids().subspan(first), found);
  for (const StoredRecord& stored : found) states_.push_back({.current = stored.record.get()});
}

const Record* Workspace::adopt(StoredRecord stored) {
  const Record& record = *stored.record;
  return current(add_known(record.kind(), record.key(), std::move(stored)));
}

Found<Record> Workspace::scan_any(const Scan& query) {
  Found<Record> found;
  std::vector<StoredRecord> page = transaction_->scan(query);
  if (page.size() >= query.limit && !page.empty()) found.next = page.back().record->key();
  for (StoredRecord& stored : page) {
    const RecordKey& key = stored.record->key();
    const std::size_t index = add_known(query.kind, key, std::move(stored));
    const Record* record = current(index);
    if (record && !is_changed(index)) (record->is_damaged() ? found.damaged : found.records).push_back(record);
  }
  if (journal_.empty()) return found;

  const std::size_t from_store = found.records.size();
  for (const State& state : states_) {
    const Record* written = state.last_write > 0 ? state.current : nullptr;
    if (written && is_selected(query, *written) && (!found.next || written->key() <= found.next)) {
      found.records.push_back(written);
    }
  }
  if (found.records.size() > from_store) std::ranges::sort(found.records, {}, &Record::key);
  return found;
}

bool Workspace::has_added(RecordKind kind, const RecordKey& key) {
  const std::size_t index = slots_.find(kind, key);
  return index < states_.size() && current(index) && !as_read_[index].record;
}

std::vector<const Record*> Workspace::newly_due() const {
  std::vector<const Record*> due;
  for (const State& state : states_) {
    const auto place = state.last_write > 0 && state.current ? state.current->place() : std::nullopt;
    if (place && !place->gate && place->due <= now()) due.push_back(state.current);
  }
  return due;
}

void Workspace::replace(std::size_t index, Ref<const Record>&& record) {
  State& state = states_[index];
  if (const Record* present = state.current) {
    // Whatever happens to a waiter that was let through, the next in line must get its chance.
    if (const RecordKey* gate = unused_pass<TriggerRecord>(*present)) gates_to_check.push_back(*gate);
    if (const RecordKey* gate = unused_pass<FiringRecord>(*present)) gates_to_check.push_back(*gate);
  }
  journal_.push_back({std::move(record), static_cast<std::uint32_t>(index), state.last_write});
  state.current = journal_.back().record.get();
  state.last_write = static_cast<std::uint32_t>(journal_.size());
}

void Workspace::roll_back(const Marks& marks) {
  for (; journal_.size() > marks.journal; journal_.pop_back()) {
    const Written& undone = journal_.back();
    State& state = states_[undone.slot];
    state.last_write = undone.previous_write;
    state.current = (state.last_write > 0 ? journal_[state.last_write - 1].record : as_read_[undone.slot].record).get();
  }
  batch_.runs.resize(marks.runs);
  events_.resize(marks.events);
  sealed_writes_ = marks.journal;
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
#pragma GCC unroll 16
  for (std::size_t i = digits.size(); i-- > 0; id /= 16) digits[i] = "0123456789abcdef"[id % 16];
  return RecordKey{{digits.data(), digits.size()}, group};
}

void Workspace::add_run(RunRecord&& run) {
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
