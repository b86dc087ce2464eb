#pragma once

/// A pause is a flag on each trigger and owed firing, which keeps them out of the queue. Jobs and groups also remember
/// it, for the triggers that they gain.

#include "rules/workspace.hpp"

namespace tickwork::detail {

enum class GroupOf : std::uint8_t { jobs, triggers };

const RecordKey& pause_summary_key();

/// Whether a new trigger of this job starts out paused.
bool starts_paused(Workspace& workspace, const JobRecord& job, const RecordKey& trigger);

/// Each returns whether it changed anything.
bool set_paused(Workspace& workspace, const TriggerRecord& trigger, bool paused);
/// The job and all its triggers.
bool set_paused(Workspace& workspace, const JobRecord& job, bool paused);

std::vector<std::string> paused_groups(Workspace& workspace, GroupOf what);

/// These mark the group, or everything, for new triggers. The caller then goes through those that exist.
void mark_group(Workspace& workspace, GroupOf what, std::string_view group, bool paused);
void mark_all(Workspace& workspace, bool paused);

}  // namespace tickwork::detail
