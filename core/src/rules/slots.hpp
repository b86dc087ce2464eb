#pragma once

/// How a trigger moves from slot to slot.

#include "plan.hpp"
#include "rules/workspace.hpp"

namespace tickwork::detail {

/// The trigger's times, with its calendar and jitter. Valid while `trigger` keeps its definition.
Plan plan_of(Workspace& workspace, const TriggerRecord& trigger);

Plan plan_without_calendar(const TriggerRecord& trigger);

bool is_one_shot(const TriggerRecord& trigger);
bool has_runs_left(const TriggerRecord& trigger);

/// Sets the next time, and puts the trigger back in the open queue.
void set_next(TriggerRecord& trigger, std::optional<TimePoint> next);

enum class Past : std::uint8_t {
  recent,  ///< For a new trigger: a slot that has only just passed still fires.
  none,    ///< For a changed one.
};

/// Anchors the trigger and finds its first slot, or leaves it unplanned while the clock is not trusted.
void plan_first_slot(Workspace& workspace, TriggerRecord& trigger, Past past);

/// What one run stands for.
struct TakenSlots {
  TimePoint first;
  Slots slots;
};

/// Moves a due trigger past the slots that have come, as its misfire policy says. Gives those that become a run, if
/// any do; then either count_run or drop_run must follow.
std::optional<TakenSlots> take_due_slots(Workspace& workspace, TriggerRecord& trigger);
void count_run(TriggerRecord& trigger, const TakenSlots& taken);
void drop_run(Workspace& workspace, TriggerRecord& trigger);

/// For a trigger that waited for its run, which ended at `end`.
void plan_after_run(Workspace& workspace, TriggerRecord& trigger, TimePoint end);
/// Skips the slots that passed during a pause.
void plan_after_pause(Workspace& workspace, TriggerRecord& trigger);
/// Follows a changed calendar. A missed slot is still owed, if the calendar allows it.
void plan_for_new_calendar(Workspace& workspace, TriggerRecord& trigger);
/// After the clock was set far back: undoes what was planned by the wrong time, for one page of triggers and their
/// owed firings. Gives the key after which the next page starts, if there is one.
RecordKey replan_from_true_time(Workspace& workspace, const Scan& page);

}  // namespace tickwork::detail
