#include "rules/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rules/claiming.hpp"
#include "rules/definitions.hpp"
#include "rules/gates.hpp"
#include "rules/pausing.hpp"
#include "rules/slots.hpp"

namespace tickwork::detail {
namespace {

using ChangeKind = ScheduleChange::Kind;

[[noreturn]] void throw_taken(RecordKind kind, const RecordKey& key) {
  throw AlreadyExists{label(kind, key) + " already exists; pass IfExists::replace or IfExists::keep, or use declare()"};
}

/// Calendars count their triggers, so that changing one conflicts with a commit that adds a trigger to it.
void count_calendar_use(Workspace& workspace, const TriggerRecord& trigger, bool used) {
  if (trigger.definition->timing.calendar.empty()) return;
  if (used) {
    ++workspace.edit(workspace.get<CalendarRecord>(trigger.calendar())).triggers;
  } else if (const auto* calendar = workspace.find_readable<CalendarRecord>(trigger.calendar())) {
    --workspace.edit(*calendar).triggers;
  }
}

/// Calls `visit` with each firing of the trigger that can be read.
void for_each_firing(Workspace& workspace, const TriggerRecord& trigger, const auto& visit) {
  for (const RecordKey& id : trigger.firings) workspace.expect(RecordKind::firing, id);
  for (const RecordKey& id : trigger.firings) {
    if (const auto* firing = workspace.find_readable<FiringRecord>(id)) visit(*firing);
  }
}

/// Marks the job's runs so that their outcomes touch nothing. Returns whether there are any.
bool orphan_runs(Workspace& workspace, const JobRecord& job, const Found<TriggerRecord>& triggers) {
  bool any = false;
  const auto orphan = [&](const FiringRecord& firing) {
    if (!firing.node || firing.job != job.key()) return;
    workspace.edit(firing).orphaned = true;
    any = true;
  };
  for (const TriggerRecord* trigger : triggers.records) for_each_firing(workspace, *trigger, orphan);
  if (job.has_stray_runs) {
    for (const FiringRecord* firing : claimed_firings(workspace)) orphan(*firing);
  }
  return any;
}

/// Erases the trigger's owed firings. Returns whether a run of it goes on.
bool erase_owed_firings(Workspace& workspace, const TriggerRecord& trigger) {
  bool running = false;
  for_each_firing(workspace, trigger, [&](const FiringRecord& firing) {
    // The run is written too, so that this conflicts with a commit that ends it.
    if (firing.node) workspace.edit(firing);
    if (!firing.node) workspace.erase(RecordKind::firing, firing.key());
    running = running || firing.node;
  });
  return running;
}

void erase_trigger(Workspace& workspace, const TriggerRecord& trigger) {
  count_calendar_use(workspace, trigger, false);
  workspace.erase(RecordKind::trigger, trigger.key());
}

enum class LastTrigger : std::uint8_t { takes_job, leaves_job };

/// Erases a trigger that has no owed firings, and counts it off its job.
void detach_trigger(Workspace& workspace, const TriggerRecord& trigger, LastTrigger last, bool running) {
  erase_trigger(workspace, trigger);
  const auto* job = workspace.find_readable<JobRecord>(trigger.job);
  if (!job) return;
  if (job->triggers <= 1 && !job->definition->detail.durable && last == LastTrigger::takes_job) {
    if (running || job->has_stray_runs) orphan_runs(workspace, *job, {{&trigger}, {}, {}});
    workspace.changed(ChangeKind::job_deleted, job);
    workspace.erase(RecordKind::job, job->key());
  } else {
    JobRecord& edited = workspace.edit(*job);
    edited.triggers -= std::min(edited.triggers, 1U);
    edited.has_stray_runs = edited.has_stray_runs || running;
  }
}

/// Returns whether a run of it goes on.
bool remove_trigger(Workspace& workspace, const TriggerRecord& trigger, LastTrigger last) {
  const bool running = erase_owed_firings(workspace, trigger);
  detach_trigger(workspace, trigger, last, running);
  return running;
}

/// Writes all that a run of the job can be claimed from, with the job's type and in the open queue. So a claim that
/// went by the job's old definition conflicts with this commit.
void requeue_triggers(Workspace& workspace, const JobRecord& job) {
  const RecordKey& type = job.definition->type;
  for (const TriggerRecord* trigger : triggers_of(workspace, job).records) {
    const TriggerDefinition& old = *trigger->definition;
    for_each_firing(workspace, *trigger, [&](const FiringRecord& firing) {
      if (firing.node) return;
      FiringRecord& owed = workspace.edit(firing);
      owed.type = type;
      owed.parked = false;
    });
    auto definition = workspace.definitions().trigger(old.timing, old.handling, type, old.declared);
    TriggerRecord& edited = workspace.edit(*trigger);
    edited.definition = std::move(definition);
    set_next(edited, edited.next);
  }
}

/// Makes the job, or gives it a new definition and data.
JobRecord& write_job(Workspace& workspace, const RecordKey& key, const JobDetail& detail, const RecordKey& declarer) {
  if (!detail.limit.empty() && !workspace.find<GateRecord>(limit_gate(detail.limit))) {
    throw NotFound{fmt::format("{} names the limit \"{}\", which does not exist: call set_concurrency_limit first",
                               label(RecordKind::job, key), detail.limit)};
  }
  const auto* old = workspace.find<JobRecord>(key);
  const bool retyped = old && old->definition->detail.type != detail.type;
  const bool begins_to_run_alone = old && !old->definition->detail.runs_alone() && detail.runs_alone();
  JobRecord& job = old ? workspace.edit(*old) : workspace.create<JobRecord>(key);
  job.definition = workspace.definitions().job(detail, declarer);
  job.data = detail.data;
  if (retyped || begins_to_run_alone) requeue_triggers(workspace, job);
  if (begins_to_run_alone) {
    const RecordKey gate = job_gate(key);
    for (const FiringRecord* firing : claimed_firings(workspace)) {
      if (firing->job == key && std::ranges::count(firing->held_gates, gate) == 0) {
        enter_gates(workspace, workspace.edit(*firing), {gate});
      }
    }
  }
  workspace.changed(old ? ChangeKind::job_changed : ChangeKind::job_added, &job);
  return job;
}

void define(Workspace& workspace, TriggerRecord& record, const Trigger& trigger, const RecordKey& type, bool declared) {
  record.definition = workspace.definitions().trigger(trigger.timing(), trigger.handling(), type, declared);
  record.data = trigger.data();
  record.start_given = trigger.start().has_value();
  if (record.start_given) record.start = *trigger.start();
  count_calendar_use(workspace, record, true);
}

void plan_or_refuse(Workspace& workspace, TriggerRecord& record, Past past) {
  plan_first_slot(workspace, record, past);
  if (!record.next) {
    throw InvalidArgument{fmt::format("{} will never fire: {}", label(RecordKind::trigger, record.key()),
                                      record.to_trigger().describe())};
  }
}

TriggerRecord& add_trigger(Workspace& workspace, const RecordKey& job_key, const RecordKey& key, const Trigger& trigger,
                           bool declared) {
  JobRecord& job = workspace.edit(workspace.get<JobRecord>(job_key));
  ++job.triggers;
  TriggerRecord& record = workspace.create<TriggerRecord>(key);
  record.job = job.key();
  define(workspace, record, trigger, job.definition->type, declared);
  plan_or_refuse(workspace, record, Past::recent);
  return record;
}

const TriggerRecord& schedule_trigger(Workspace& workspace, const RecordKey& job, const RecordKey& key,
                                      const Trigger& trigger, bool declared) {
  if (const auto* old = workspace.find<TriggerRecord>(key)) {
    workspace.changed(ChangeKind::job_unscheduled, old);
    remove_trigger(workspace, *old, old->job == job ? LastTrigger::leaves_job : LastTrigger::takes_job);
  }
  TriggerRecord& record = add_trigger(workspace, job, key, trigger, declared);
  record.paused = starts_paused(workspace, workspace.get<JobRecord>(job), key);
  workspace.changed(ChangeKind::job_scheduled, &record);
  return record;
}

bool same_timing(const TriggerRecord& record, const Trigger& trigger) {
  return record.definition->timing == trigger.timing() &&
         (record.start_given ? trigger.start() == record.start : !trigger.start());
}

/// Gives the trigger a new definition. With `replan` it starts over from now; without, it keeps its place.
TriggerRecord& redefine(Workspace& workspace, const TriggerRecord& old, const Trigger& trigger, bool declared,
                        bool replan) {
  count_calendar_use(workspace, old, false);
  const Ref<const TriggerDefinition> before = old.definition;
  TriggerRecord& record = workspace.edit(old);
  define(workspace, record, trigger, before->type, declared);
  if (replan) {
    record.runs = 0;
    plan_or_refuse(workspace, record, Past::none);
  } else {
    // The zone that was resolved when it was first declared still holds.
    record.definition = workspace.definitions().trigger(before->timing, trigger.handling(), before->type, declared);
  }
  return record;
}

/// Moves a trigger and its firings to a key that is free.
TriggerRecord& rename(Workspace& workspace, const TriggerRecord& old, const RecordKey& key) {
  if (workspace.find(RecordKind::trigger, key)) throw_taken(RecordKind::trigger, key);
  TriggerRecord& moved = workspace.create<TriggerRecord>(key);
  moved.job = old.job;
  moved.definition = old.definition;
  moved.previous = old.previous;
  moved.firings = old.firings;
  moved.paused = old.paused;
  moved.waits_for_run = old.waits_for_run;
  for_each_firing(workspace, old, [&](const FiringRecord& firing) { workspace.edit(firing).trigger = key; });
  workspace.edit(workspace.get<JobRecord>(old.job));
  workspace.changed(ChangeKind::job_unscheduled, &old);
  workspace.erase(RecordKind::trigger, old.key());
  return moved;
}

}  // namespace

RecordKey key_of(const Trigger& trigger, const RecordKey& job) {
  return trigger.key() ? RecordKey::of(*trigger.key()) : job;
}

void expect_pair(Workspace& workspace, const RecordKey& job, const RecordKey& trigger) {
  workspace.expect(RecordKind::job, job);
  workspace.expect(RecordKind::trigger, trigger);
  workspace.expect(RecordKind::pause, pause_summary_key());
}

bool put_job(Workspace& workspace, const RecordKey& key, const JobDetail& job, IfExists if_exists) {
  if (const auto* old = workspace.find<JobRecord>(key)) {
    if (if_exists == IfExists::keep) return false;
    if (if_exists == IfExists::fail) throw_taken(RecordKind::job, key);
    // What a run of the old job saves must not reach the new one.
    if (old->definition->detail.saves_data) {
      const auto* gate = workspace.find_readable<GateRecord>(job_gate(key));
      for (const RecordKey& id : gate ? gate->holders : std::vector<RecordKey>{}) {
        if (const auto* run = workspace.find_readable<FiringRecord>(id)) workspace.edit(*run).orphaned = true;
      }
    }
  }
  JobRecord& record = write_job(workspace, key, job, {});
  record.saved = {};
  record.paused = false;
  return true;
}

const TriggerRecord* put_trigger(Workspace& workspace, const RecordKey& job, const RecordKey& key,
                                 const Trigger& trigger, IfExists if_exists) {
  if (workspace.find<TriggerRecord>(key)) {
    if (if_exists == IfExists::keep) return nullptr;
    if (if_exists == IfExists::fail) throw_taken(RecordKind::trigger, key);
  }
  return &schedule_trigger(workspace, job, key, trigger, false);
}

const TriggerRecord* put_pair(Workspace& workspace, const RecordKey& job_key, const JobDetail& job,
                              const RecordKey& trigger_key, const Trigger& trigger, IfExists if_exists) {
  expect_pair(workspace, job_key, trigger_key);
  if (if_exists == IfExists::keep && workspace.find<TriggerRecord>(trigger_key)) return nullptr;
  if (!put_job(workspace, job_key, job, if_exists)) return nullptr;
  return put_trigger(workspace, job_key, trigger_key, trigger, if_exists);
}

const TriggerRecord& reschedule(Workspace& workspace, const RecordKey& key, const Trigger& trigger) {
  const TriggerRecord* old = &workspace.get<TriggerRecord>(key);
  if (const RecordKey new_key = key_of(trigger, key); new_key != key) old = &rename(workspace, *old, new_key);
  const TriggerRecord& record = redefine(workspace, *old, trigger, old->definition->declared, true);
  if (record.key().group() != key.group() &&
      starts_paused(workspace, workspace.get<JobRecord>(record.job), record.key())) {
    set_paused(workspace, record, true);
  }
  workspace.changed(ChangeKind::job_rescheduled, &record);
  return record;
}

void declare_job(Workspace& workspace, const RecordKey& key, const JobDetail& job, const RecordKey& declarer) {
  const auto* old = workspace.find<JobRecord>(key);
  if (old && old->definition->declared_by == declarer && old->data == job.data &&
      same_definition(old->definition->detail, job)) {
    return;
  }
  write_job(workspace, key, job, declarer);
}

void declare_trigger(Workspace& workspace, const RecordKey& job, const RecordKey& key, const Trigger& trigger) {
  const auto* old = workspace.find<TriggerRecord>(key);
  if (old && old->job != job && !old->definition->declared) {
    throw AlreadyExists{label(RecordKind::trigger, key) + " belongs to " + label(RecordKind::job, old->job)};
  }
  if (!old || old->job != job) {
    schedule_trigger(workspace, job, key, trigger, true);
    return;
  }
  const bool replan = !same_timing(*old, trigger);
  if (!replan && old->definition->declared && old->definition->handling == trigger.handling() &&
      old->data == trigger.data()) {
    return;
  }
  // A run that the old schedule missed is still owed, unless the new one fires at once anyway.
  TriggerRecord before = *old;
  TriggerRecord& record = redefine(workspace, *old, trigger, true, replan);
  const bool was_due = before.place() && !before.unplanned && *before.next <= workspace.now();
  if (replan && was_due && !is_one_shot(before) && record.next > workspace.now()) {
    if (const auto taken = take_due_slots(workspace, before)) {
      add_firing(workspace, workspace.get<JobRecord>(job), record, *taken, before.previous);
      record.previous = taken->slots.last;
    }
  }
  workspace.changed(ChangeKind::job_rescheduled, &record);
}

TriggerRecord& add_one_shot(Workspace& workspace, const JobRecord& job, const RecordKey& key, JobData data) {
  TriggerRecord& record = add_trigger(workspace, job.key(), key, Trigger{once_schedule()}, false);
  record.data = std::move(data);
  return record;
}

Found<TriggerRecord> triggers_of(Workspace& workspace, const JobRecord& job) {
  const auto* namesake = workspace.find_readable<TriggerRecord>(job.key());
  const bool has_namesake = namesake && namesake->job == job.key();
  Found<TriggerRecord> found;
  if (job.triggers > (has_namesake ? 1 : 0)) {
    found = workspace.scan_all<TriggerRecord>({.by = Scan::By::owner, .value = job.key()});
  }
  if (has_namesake) found.records.push_back(namesake);
  return found;
}

Removal unschedule(Workspace& workspace, const RecordKey& key) {
  workspace.expect(RecordKind::job, key);
  const Record* record = workspace.find(RecordKind::trigger, key);
  if (!record) return Removal::not_found;
  workspace.changed(ChangeKind::job_unscheduled, record);
  if (record->is_damaged()) {
    workspace.erase(RecordKind::trigger, key);
    return Removal::removed;
  }
  const bool running = remove_trigger(workspace, static_cast<const TriggerRecord&>(*record), LastTrigger::takes_job);
  return running ? Removal::already_claimed : Removal::removed;
}

Removal delete_job(Workspace& workspace, const RecordKey& key) {
  workspace.expect(RecordKind::trigger, key);
  const Record* record = workspace.find(RecordKind::job, key);
  if (!record) return Removal::not_found;
  std::optional<JobRecord> unreadable;
  if (record->is_damaged()) unreadable.emplace(key).triggers = UINT32_MAX;
  const JobRecord& job = unreadable ? *unreadable : static_cast<const JobRecord&>(*record);

  const Found<TriggerRecord> triggers = triggers_of(workspace, job);
  const bool running = orphan_runs(workspace, job, triggers);
  for (const TriggerRecord* trigger : triggers.records) {
    workspace.changed(ChangeKind::job_unscheduled, trigger);
    erase_owed_firings(workspace, *trigger);
    erase_trigger(workspace, *trigger);
  }
  for (const Record* damaged : triggers.damaged) workspace.erase(RecordKind::trigger, damaged->key());
  workspace.changed(ChangeKind::job_deleted, record);
  workspace.erase(RecordKind::job, key);
  return running ? Removal::already_claimed : Removal::removed;
}

void finalize_if_finished(Workspace& workspace, const TriggerRecord& trigger) {
  if (trigger.next || !trigger.firings.empty()) return;
  if (!trigger.definition->declared) return remove_spent(workspace, trigger);
  workspace.changed(ChangeKind::trigger_finalized, &trigger);
}

void remove_spent(Workspace& workspace, const TriggerRecord& trigger) {
  workspace.changed(ChangeKind::trigger_finalized, &trigger);
  detach_trigger(workspace, trigger, LastTrigger::takes_job, false);
}

std::optional<TimePoint> visible_next(const TriggerRecord* trigger) {
  return trigger && !trigger->unplanned ? trigger->next : std::nullopt;
}

}  // namespace tickwork::detail
