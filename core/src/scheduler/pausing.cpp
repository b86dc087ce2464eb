// Scheduler: pausing and resuming.

#include "rules/pausing.hpp"

#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "scheduler/keys.hpp"

namespace tickwork {
namespace {

using detail::Engine;
using detail::GroupOf;

template <class R>
void set_one_paused(Engine& engine, const Key& key, bool paused, ScheduleChange::Kind change) {
  const RecordKey checked = detail::checked_key(key);
  engine.write([&](detail::Workspace& workspace) {
    const R& record = workspace.get<R>(checked);
    if (!set_paused(workspace, record, paused)) return;
    const R* changed = workspace.find<R>(checked);
    workspace.changed(change, changed ? changed : &record);
  });
}

/// Goes through the jobs or triggers of a group, or all of them, a commit at a time, so that firing goes on between.
template <class R>
void set_each_paused(Engine& engine, const std::optional<std::string>& group, bool paused, const auto& is_chosen) {
  Scan scan{.group = group, .limit = 2000};
  try {
    do {
      scan.after = engine.write([&](detail::Workspace& workspace) {
        const auto page = workspace.scan<R>(scan);
        for (const R* record : page.records) {
          if (R::record_kind == RecordKind::job && is_chosen(*record))
            workspace.expect(RecordKind::trigger, record->key());
        }
        for (const R* record : page.records) {
          if (is_chosen(*record)) set_paused(workspace, *record, paused);
        }
        return page.next;
      });
    } while (scan.after);
  } catch (const StoreError& error) {
    throw OutcomeUnknown{std::string{error.what()} + "; only some triggers may have been " +
                         (paused ? "paused" : "resumed") + ", so repeat the call"};
  }
}

constexpr auto every_record = [](const Record&) { return true; };

template <class R>
void set_group_paused(Engine& engine, const std::string& group, bool paused, ScheduleChange::Kind change) {
  check_name("the group", group);
  engine.write([&](detail::Workspace& workspace) {
    mark_group(workspace, R::record_kind == RecordKind::job ? GroupOf::jobs : GroupOf::triggers, group, paused);
    workspace.changed(change, nullptr, group);
  });
  set_each_paused<R>(engine, group, paused, every_record);
}

void set_all_paused(Engine& engine, bool paused, ScheduleChange::Kind change) {
  engine.write([&](detail::Workspace& workspace) {
    mark_all(workspace, paused);
    workspace.changed(change, nullptr);
  });
  if (!paused) set_each_paused<JobRecord>(engine, {}, false, [](const JobRecord& job) { return job.paused; });
  set_each_paused<TriggerRecord>(engine, {}, paused, every_record);
}

}  // namespace

void Scheduler::pause_trigger(const Key& trigger) {
  set_one_paused<TriggerRecord>(*engine_, trigger, true, ScheduleChange::Kind::trigger_paused);
}

void Scheduler::resume_trigger(const Key& trigger) {
  set_one_paused<TriggerRecord>(*engine_, trigger, false, ScheduleChange::Kind::trigger_resumed);
}

void Scheduler::pause_job(const Key& job) {
  set_one_paused<JobRecord>(*engine_, job, true, ScheduleChange::Kind::job_paused);
}

void Scheduler::resume_job(const Key& job) {
  set_one_paused<JobRecord>(*engine_, job, false, ScheduleChange::Kind::job_resumed);
}

void Scheduler::pause_triggers(const std::string& group) {
  set_group_paused<TriggerRecord>(*engine_, group, true, ScheduleChange::Kind::triggers_paused);
}

void Scheduler::resume_triggers(const std::string& group) {
  set_group_paused<TriggerRecord>(*engine_, group, false, ScheduleChange::Kind::triggers_resumed);
}

void Scheduler::pause_jobs(const std::string& group) {
  set_group_paused<JobRecord>(*engine_, group, true, ScheduleChange::Kind::jobs_paused);
}

void Scheduler::resume_jobs(const std::string& group) {
  set_group_paused<JobRecord>(*engine_, group, false, ScheduleChange::Kind::jobs_resumed);
}

std::vector<std::string> Scheduler::get_paused_job_groups() const {
  return engine_->committer.read([](auto& workspace) { return paused_groups(workspace, GroupOf::jobs); });
}

std::vector<std::string> Scheduler::get_paused_trigger_groups() const {
  return engine_->committer.read([](auto& workspace) { return paused_groups(workspace, GroupOf::triggers); });
}

void Scheduler::pause_all() { set_all_paused(*engine_, true, ScheduleChange::Kind::all_paused); }
void Scheduler::resume_all() { set_all_paused(*engine_, false, ScheduleChange::Kind::all_resumed); }

}  // namespace tickwork
