#include "rules/slots.hpp"

namespace tickwork::detail {
namespace {

constexpr Duration tick{1};

Recurrence recurrence_of(const TriggerRecord& trigger) { return trigger.definition->timing.schedule->recurrence(); }

Duration jitter_of(const TriggerRecord& trigger) {
  const Duration spread = trigger.definition->timing.jitter;
  return spread == Duration::zero() ? spread : jitter_for(trigger.key().group(), trigger.key().name(), spread);
}

/// Leaves the planning to the first scheduler that trusts its clock, by making the trigger due for any of them.
void defer_planning(TriggerRecord& trigger) {
  trigger.unplanned = true;
  set_next(trigger, TimePoint{});
}

bool is_too_late(const TriggerRecord& trigger, TimePoint slot, TimePoint now) {
  const auto& most = trigger.definition->handling.max_lateness;
  return most && now - slot > *most;
}

void report_missed(Workspace& workspace, const TriggerRecord& trigger, TimePoint first, Slots slots, bool runs) {
  workspace.emit(
      MissedSlots{trigger.key(), trigger.job, first, slots, trigger.definition->handling.misfire_policy, runs});
}

/// MisfirePolicy::run_all on a grid: the oldest slot that is not too late runs, and the next waits for it.
std::optional<TakenSlots> take_oldest_missed(Workspace& workspace, TriggerRecord& trigger, const Plan& plan) {
  const TimePoint first = *trigger.next;
  const TimePoint now = workspace.now();
  const bool runs = !is_too_late(trigger, first, now);
  const Slots slots =
      runs ? Slots{first} : plan.slots_until(first, now - *trigger.definition->handling.max_lateness - tick);
  set_next(trigger, plan.next_after(slots.last));
  report_missed(workspace, trigger, first, slots, runs);
  if (!runs) return std::nullopt;
  trigger.waits_for_run = true;
  return TakenSlots{first, slots};
}

/// The other policies: all the missed slots become one run, or none.
std::optional<TakenSlots> take_all_missed(Workspace& workspace, TriggerRecord& trigger, const Plan& plan) {
  const TimePoint first = *trigger.next;
  const TimePoint now = workspace.now();
  const MisfirePolicy policy = trigger.definition->handling.misfire_policy;
  const bool on_grid = recurrence_of(trigger) == Recurrence::grid;
  Slots slots = on_grid ? plan.slots_until(first, now) : Slots{first};
  const bool last_is_missed = now - slots.last > workspace.options().misfire_threshold.get();
  const bool runs = !is_too_late(trigger, slots.last, now) && (policy != MisfirePolicy::skip || !last_is_missed);
  report_missed(workspace, trigger, first, slots, runs);

  if (policy == MisfirePolicy::restart && runs && on_grid) {
    slots.last = now;
    trigger.start_shift = now - jitter_of(trigger) - trigger.start;
  }
  set_next(trigger, on_grid ? plan_of(workspace, trigger).next_after(slots.last) : std::nullopt);
  if (!runs) {
    drop_run(workspace, trigger);
    return std::nullopt;
  }
  return policy == MisfirePolicy::skip ? TakenSlots{slots.last, {slots.last}} : TakenSlots{first, slots};
}

void plan_from_true_time(Workspace& workspace, const TriggerRecord& trigger) {
  const TimePoint now = workspace.now();
  if (!trigger.next || trigger.unplanned || *trigger.next <= now) return;
  if (!trigger.start_given && trigger.start - trigger.definition->timing.delay > now) {
    TriggerRecord& edited = workspace.edit(trigger);
    edited.start = now + trigger.definition->timing.delay;
    edited.previous.reset();
    return plan_first_slot(workspace, edited, Past::none);
  }
  if (is_one_shot(trigger)) return;
  TriggerRecord replanned = trigger;
  if (replanned.start + replanned.start_shift > now) replanned.start_shift = {};
  const auto next = plan_of(workspace, replanned).next_after(now);
  if (!next || *next >= *trigger.next) return;
  TriggerRecord& edited = workspace.edit(trigger);
  edited.start_shift = replanned.start_shift;
  if (edited.previous > now) edited.previous.reset();
  set_next(edited, next);
}

/// A retry that was planned by the wrong clock waits its time again from now. Only the history tells it from one that
/// is meant to be far off.
void plan_retries_from_true_time(Workspace& workspace) {
  HistoryQuery query{.since = workspace.now(), .limit = 1000};
  for (;;) {
    const std::vector<RunRecord> runs = workspace.transaction().history(query);
    if (runs.empty()) return;
    query.after = runs.back().id;
    for (const RunRecord& run : runs) {
      if (!run.details.empty()) workspace.expect(RecordKind::firing, run.fire_id);
    }
    for (const RunRecord& run : runs) {
      const auto retry_time = run.details.empty() ? std::nullopt : run.to_job_run().retry_time;
      const auto* firing = retry_time ? workspace.find_readable<FiringRecord>(run.fire_id) : nullptr;
      if (firing && !firing->node && firing->due == retry_time && retry_time >= run.end_time) {
        workspace.edit(*firing).due = workspace.now() + (*retry_time - run.end_time);
      }
    }
  }
}

}  // namespace

Plan plan_of(Workspace& workspace, const TriggerRecord& trigger) {
  const Timing& timing = trigger.definition->timing;
  const Calendar* calendar =
      timing.calendar.empty() ? nullptr : workspace.get<CalendarRecord>(trigger.calendar()).rules.get();
  return Plan{timing, trigger.start + trigger.start_shift, jitter_of(trigger), calendar};
}

Plan plan_without_calendar(const TriggerRecord& trigger) {
  return Plan{trigger.definition->timing, trigger.start + trigger.start_shift, jitter_of(trigger), nullptr};
}

bool is_one_shot(const TriggerRecord& trigger) { return recurrence_of(trigger) == Recurrence::once; }

bool has_runs_left(const TriggerRecord& trigger) {
  const auto& times = trigger.definition->timing.times;
  return is_one_shot(trigger) ? trigger.runs == 0 : !times || trigger.runs < *times;
}

void set_next(TriggerRecord& trigger, std::optional<TimePoint> next) {
  trigger.next = next;
  trigger.gate = {};
  trigger.parked = false;
}

void plan_first_slot(Workspace& workspace, TriggerRecord& trigger, Past past) {
  const Recurrence recurrence = recurrence_of(trigger);
  const TimePoint now = workspace.now();
  trigger.unplanned = false;
  trigger.start_shift = {};
  if (!workspace.clock_is_trusted() && (recurrence != Recurrence::once || !trigger.start_given)) {
    return defer_planning(trigger);
  }
  if (!trigger.start_given && trigger.runs == 0) trigger.start = AnyTime{now + trigger.definition->timing.delay}.get();

  const Plan plan = plan_of(workspace, trigger);
  if (recurrence == Recurrence::once) return set_next(trigger, plan.next_after(earliest_time - tick));
  // A slot can be moved to a business day before the start.
  TimePoint after = std::min(trigger.start, now) - tick;
  if (recurrence == Recurrence::after_run) {
    const auto first = plan.next_after(trigger.start - tick);
    return set_next(trigger, first ? std::optional{std::max(*first, now)} : std::nullopt);
  }
  if (past == Past::none) {
    after = std::max({after, now - tick, trigger.previous.value_or(after)});
  } else if (trigger.definition->handling.misfire_policy != MisfirePolicy::run_all) {
    after = std::max(after, now - workspace.options().misfire_threshold.get() - tick);
  }
  set_next(trigger, plan.next_after(after));
}

std::optional<TakenSlots> take_due_slots(Workspace& workspace, TriggerRecord& trigger) {
  const TimePoint first = *trigger.next;
  const TimePoint now = workspace.now();
  const Plan plan = plan_of(workspace, trigger);
  const bool on_grid = recurrence_of(trigger) == Recurrence::grid;
  const auto following = on_grid ? plan.next_after(first) : std::nullopt;
  const bool missed = now - first > workspace.options().misfire_threshold.get() || (following && *following <= now);
  if (!missed && !is_too_late(trigger, first, now)) {
    set_next(trigger, following);
    return TakenSlots{first, {first}};
  }
  return on_grid && trigger.definition->handling.misfire_policy == MisfirePolicy::run_all
             ? take_oldest_missed(workspace, trigger, plan)
             : take_all_missed(workspace, trigger, plan);
}

void count_run(TriggerRecord& trigger, const TakenSlots& taken) {
  ++trigger.runs;
  trigger.previous = taken.slots.last;
  if (!has_runs_left(trigger)) trigger.next.reset();
  if (recurrence_of(trigger) == Recurrence::after_run) trigger.waits_for_run = true;
}

void drop_run(Workspace& workspace, TriggerRecord& trigger) {
  trigger.waits_for_run = false;
  if (recurrence_of(trigger) == Recurrence::after_run) {
    set_next(trigger, plan_of(workspace, trigger).next_after(workspace.now()));
  }
}

void plan_after_run(Workspace& workspace, TriggerRecord& trigger, TimePoint end) {
  trigger.waits_for_run = false;
  if (trigger.next || recurrence_of(trigger) != Recurrence::after_run || !has_runs_left(trigger)) return;
  // The run must be able to end even if the calendar cannot be used here. The next claim reports that.
  std::optional<TimePoint> next = end;
  const TimePoint after = std::max(end, trigger.previous.value_or(end));
  workspace.failure_of([&] { next = plan_of(workspace, trigger).next_after(after); });
  set_next(trigger, next);
  if (workspace.is_by_wrong_clock(after)) workspace.failure_of([&] { plan_from_true_time(workspace, trigger); });
}

void plan_after_pause(Workspace& workspace, TriggerRecord& trigger) {
  const TimePoint now = workspace.now();
  std::optional<TimePoint> next = trigger.next;
  if (next && *next < now && !trigger.unplanned) {
    if (is_one_shot(trigger)) {
      if (trigger.definition->handling.misfire_policy == MisfirePolicy::skip) next = now;
    } else if (workspace.clock_is_trusted()) {
      const auto unknown_kind =
          workspace.failure_of([&] { next = plan_of(workspace, trigger).next_after(now - tick); });
      if (unknown_kind) return defer_planning(trigger);
    }
  }
  set_next(trigger, next);
}

void plan_for_new_calendar(Workspace& workspace, TriggerRecord& trigger) {
  if (trigger.unplanned || !has_runs_left(trigger)) return;
  const Plan plan = plan_of(workspace, trigger);
  const TimePoint now = workspace.now();
  switch (recurrence_of(trigger)) {
    case Recurrence::once:
      if (trigger.next) set_next(trigger, plan.next_after(earliest_time - tick));
      break;
    case Recurrence::grid: {
      const TimePoint after = std::min(trigger.next.value_or(now), now) - tick;
      set_next(trigger, plan.next_after(std::max(after, trigger.previous.value_or(after))));
      break;
    }
    case Recurrence::after_run:
      if (trigger.next) {
        set_next(trigger, workspace.get<CalendarRecord>(trigger.calendar()).rules->next_included(*trigger.next));
      }
      break;
  }
}

RecordKey replan_from_true_time(Workspace& workspace, const Scan& page) {
  const TimePoint now = workspace.now();
  if (!page.after) plan_retries_from_true_time(workspace);
  const auto triggers = workspace.scan<TriggerRecord>(page);
  for (const TriggerRecord* trigger : triggers.records) {
    for (const RecordKey& id : trigger->firings) {
      const auto* firing = workspace.find_readable<FiringRecord>(id);
      if (!firing || firing->node || firing->due <= now) continue;
      const bool awaits_retry = firing->failures > 0 && firing->due - now <= large_step;
      if (firing->gate || (firing->scheduled_time > now && !awaits_retry)) workspace.edit(*firing).due = now;
    }
    // It must not keep a place at a gate for hours.
    if (trigger->gate && trigger->next > now) set_next(workspace.edit(*trigger), trigger->next);
    // A trigger that cannot be planned here is reported when it is due.
    workspace.failure_of([&] { plan_from_true_time(workspace, *trigger); });
  }
  return triggers.next;
}

}  // namespace tickwork::detail
