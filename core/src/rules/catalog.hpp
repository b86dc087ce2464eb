#pragma once

/// Adding, changing and removing jobs and triggers.

#include <string_view>

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Where the triggers that the scheduler makes for itself are kept.
inline constexpr std::string_view manual_group = "MANUAL";
inline constexpr std::string_view follow_up_group = "FOLLOW_UP";

/// The trigger's own key, or else its job's.
RecordKey key_of(const Trigger& trigger, const RecordKey& job);

/// Notes what scheduling this pair will read.
void expect_pair(Workspace& workspace, const RecordKey& job, const RecordKey& trigger);

/// Returns false where the key was taken and is kept.
bool put_job(Workspace& workspace, const RecordKey& key, const JobDetail& job, IfExists if_exists);
/// Returns null where the key was taken and is kept.
const TriggerRecord* put_trigger(Workspace& workspace, const RecordKey& job, const RecordKey& key,
                                 const Trigger& trigger, IfExists if_exists);
/// Both of those. Where either key is taken and kept, nothing changes.
const TriggerRecord* put_pair(Workspace& workspace, const RecordKey& job_key, const JobDetail& job,
                              const RecordKey& trigger_key, const Trigger& trigger, IfExists if_exists);
const TriggerRecord& reschedule(Workspace& workspace, const RecordKey& key, const Trigger& trigger);

void declare_job(Workspace& workspace, const RecordKey& key, const JobDetail& job, const RecordKey& declarer);
void declare_trigger(Workspace& workspace, const RecordKey& job, const RecordKey& key, const Trigger& trigger);

/// A trigger that fires once, now. It is not paused.
TriggerRecord& add_one_shot(Workspace& workspace, const JobRecord& job, const RecordKey& key, JobData data);

/// All of them, whether they can be read or not.
Found<TriggerRecord> triggers_of(Workspace& workspace, const JobRecord& job);

Removal unschedule(Workspace& workspace, const RecordKey& key);
Removal delete_job(Workspace& workspace, const RecordKey& key);
/// Removes a trigger that has no next time and no firings, unless it is declared; and then its job, if that is spent.
void finalize_if_finished(Workspace& workspace, const TriggerRecord& trigger);

/// The same for one that is not declared, and whose last firing has just been erased.
void remove_spent(Workspace& workspace, const TriggerRecord& trigger);

/// The first fire time as callers see it: none until it is planned.
std::optional<TimePoint> visible_next(const TriggerRecord* trigger);

}  // namespace tickwork::detail
