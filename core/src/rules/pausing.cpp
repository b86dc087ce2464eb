#include "rules/pausing.hpp"

#include "rules/catalog.hpp"
#include "rules/slots.hpp"

namespace tickwork::detail {
namespace {

RecordKey group_mark(GroupOf what, std::string_view group) {
  return RecordKey{group, what == GroupOf::jobs ? "jobs" : "triggers"};
}

PauseRecord& edit_summary(Workspace& workspace) {
  const auto* summary = workspace.find_readable<PauseRecord>(pause_summary_key());
  return summary ? workspace.edit(*summary) : workspace.create<PauseRecord>(pause_summary_key());
}

}  // namespace

const RecordKey& pause_summary_key() {
  static const RecordKey key{"all", "summary"};
  return key;
}

bool starts_paused(Workspace& workspace, const JobRecord& job, const RecordKey& trigger) {
  if (job.paused) return true;
  workspace.depend_on(RecordKind::pause, pause_summary_key());
  const auto* summary = workspace.find_readable<PauseRecord>(pause_summary_key());
  if (!summary || summary->all || summary->groups == 0) return summary && summary->all;
  const RecordKey of_job = group_mark(GroupOf::jobs, job.key().group());
  workspace.expect(RecordKind::pause, of_job);
  return workspace.find(RecordKind::pause, group_mark(GroupOf::triggers, trigger.group())) ||
         workspace.find(RecordKind::pause, of_job);
}

bool set_paused(Workspace& workspace, const TriggerRecord& trigger, bool paused) {
  if (trigger.paused == paused) return false;
  for (const RecordKey& id : trigger.firings) {
    const auto* firing = workspace.find_readable<FiringRecord>(id);
    if (!firing || firing->node) continue;
    FiringRecord& owed = workspace.edit(*firing);
    owed.paused = paused;
    owed.gate = {};
    owed.parked = false;
  }
  TriggerRecord& edited = workspace.edit(trigger);
  edited.paused = paused;
  if (paused) {
    set_next(edited, edited.next);
  } else if (edited.next) {
    plan_after_pause(workspace, edited);
    finalize_if_finished(workspace, edited);
  }
  return true;
}

bool set_paused(Workspace& workspace, const JobRecord& job, bool paused) {
  bool changed = job.paused != paused;
  const Found<TriggerRecord> triggers = triggers_of(workspace, job);
  if (changed) workspace.edit(job).paused = paused;
  for (const TriggerRecord* trigger : triggers.records) changed = set_paused(workspace, *trigger, paused) || changed;
  return changed;
}

std::vector<std::string> paused_groups(Workspace& workspace, GroupOf what) {
  std::vector<std::string> groups;
  for (const PauseRecord* mark :
       workspace.scan_all<PauseRecord>({.group = std::string{group_mark(what, {}).group()}}).records) {
    groups.emplace_back(mark->key().name());
  }
  return groups;
}

void mark_group(Workspace& workspace, GroupOf what, std::string_view group, bool paused) {
  const RecordKey key = group_mark(what, group);
  if ((workspace.find(RecordKind::pause, key) != nullptr) == paused) return;
  PauseRecord& summary = edit_summary(workspace);
  if (paused) {
    workspace.create<PauseRecord>(key);
    ++summary.groups;
  } else {
    workspace.erase(RecordKind::pause, key);
    summary.groups -= std::min<std::uint64_t>(summary.groups, 1);
  }
}

void mark_all(Workspace& workspace, bool paused) {
  if (paused) {
    edit_summary(workspace).all = true;
    return;
  }
  for (const PauseRecord* mark : workspace.scan_all<PauseRecord>({}).records) {
    workspace.erase(RecordKind::pause, mark->key());
  }
}

}  // namespace tickwork::detail
