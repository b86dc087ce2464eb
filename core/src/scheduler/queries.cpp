// Scheduler: looking up and listing.

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/limits.hpp>
#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "rules/catalog.hpp"
#include "rules/claiming.hpp"
#include "scheduler/info.hpp"
#include "scheduler/keys.hpp"

namespace tickwork {
namespace detail {

TriggerState state_of(const TriggerRecord& trigger) {
  if (!trigger.next && trigger.firings.empty()) return TriggerState::complete;
  if (trigger.paused) return TriggerState::paused;
  if (trigger.parked || (trigger.waits_for_run && detail::has_runs_left(trigger))) return TriggerState::blocked;
  return trigger.next ? TriggerState::normal : TriggerState::running;
}

JobInfo info_of(const JobRecord& job) {
  return {job.to_detail(), job.saved, job.triggers, job.paused, std::string{job.definition->declared_by.name()}};
}

TriggerInfo info_of(const TriggerRecord& trigger) {
  return {.key = trigger.key().to_key(),
          .job = trigger.job.to_key(),
          .type = std::string{trigger.definition->type.name()},
          .trigger = trigger.to_trigger(),
          .state = state_of(trigger),
          .next_fire_time = detail::visible_next(&trigger),
          .previous_fire_time = trigger.previous,
          .runs = trigger.runs,
          .declared = trigger.definition->declared};
}

FiringInfo info_of(const FiringRecord& firing) {
  return {.fire_id = std::string{firing.key().name()},
          .job = firing.job.to_key(),
          .trigger = firing.trigger.to_key(),
          .type = std::string{firing.type.name()},
          .scheduled_time = firing.scheduled_time,
          .attempt = firing.attempt,
          .fencing_number = firing.fencing_number,
          .node = std::string{firing.node.name()},
          .time = firing.due};
}

FailedFiring info_of(const FailureRecord& failure) { return {failure.last_run.to_job_run(), failure.data}; }

RejectedRequest info_of(const RejectionRecord& rejection) { return {rejection.text, rejection.error, rejection.time}; }

}  // namespace detail

namespace {

using detail::Found;
using detail::info_of;

void check_page_size(std::size_t size) {
  if (size >= 1 && size <= limits::page_size) return;
  throw InvalidArgument{fmt::format("a query's limit must be from 1 to {}, and not {}", limits::page_size, size)};
}

/// The paging of `query` alone.
Scan page_of(const ListQuery& query) {
  check_page_size(query.limit);
  if (!query.after) return {.limit = query.limit};
  check_name("the name in `after`", query.after->name);
  if (!query.after->group.empty()) check_name("the group in `after`", query.after->group);
  return {.after = RecordKey::of(*query.after), .limit = query.limit};
}

template <class R>
auto to_page(const Found<R>& found) {
  Page<decltype(info_of(std::declval<R>()))> page;
  for (const R* record : found.records) page.items.push_back(info_of(*record));
  for (const Record* record : found.damaged) page.unreadable.push_back(detail::describe_damage(*record));
  if (found.next) page.next = found.next.to_key();
  return page;
}

template <class R>
void keep_first(Found<R>& found, std::size_t limit) {
  if (found.records.size() <= limit) return;
  found.records.resize(limit);
  found.next = found.records.back()->key();
}

template <class R>
auto list(detail::Engine& engine, const Scan& scan) {
  return engine.committer.read([&](detail::Workspace& workspace) { return to_page(workspace.scan<R>(scan)); });
}

template <class R>
auto look_up(detail::Engine& engine, const Key& key) {
  const RecordKey checked = detail::checked_key(key);
  return engine.committer.read([&](detail::Workspace& workspace) {
    const R* record = workspace.find<R>(checked);
    return record ? std::optional{info_of(*record)} : std::nullopt;
  });
}

/// Reads the first key of each group, and skips the rest.
std::vector<std::string> group_names(JobStore& store, RecordKind kind) {
  std::string past_every_name;
  while (past_every_name.size() <= limits::name_bytes) past_every_name += "\U0010FFFF";
  std::vector<std::string> groups;
  const auto transaction = store.begin(Access::read);
  for (Scan scan{.kind = kind, .limit = 1};; scan.after = RecordKey{past_every_name, groups.back()}) {
    const auto first = transaction->scan(scan);
    if (first.empty()) return groups;
    groups.emplace_back(first.front().record->key().group());
  }
}

}  // namespace

Scan detail::filtered_page_of(const ListQuery& query) {
  Scan scan = page_of(query);
  if (query.group) check_name("the group", *query.group);
  if (!query.name_contains.empty()) check_name("the text to look for", query.name_contains);
  scan.group = query.group;
  scan.name_contains = query.name_contains;
  return scan;
}

std::optional<JobInfo> Scheduler::get_job(const Key& job) const { return look_up<JobRecord>(*engine_, job); }

std::optional<JobDetail> Scheduler::get_job_detail(const Key& job) const {
  auto info = get_job(job);
  return info ? std::optional{std::move(info->detail)} : std::nullopt;
}

std::optional<TriggerInfo> Scheduler::get_trigger(const Key& trigger) const {
  return look_up<TriggerRecord>(*engine_, trigger);
}

TriggerState Scheduler::get_trigger_state(const Key& trigger) const {
  const auto info = get_trigger(trigger);
  return info ? info->state : TriggerState::none;
}

Page<JobInfo> Scheduler::get_jobs(const ListQuery& query) const {
  return list<JobRecord>(*engine_, detail::filtered_page_of(query));
}

Page<TriggerInfo> Scheduler::get_triggers(const ListQuery& query) const {
  return list<TriggerRecord>(*engine_, detail::filtered_page_of(query));
}

std::vector<std::string> Scheduler::get_job_group_names() const { return group_names(*store(), RecordKind::job); }

std::vector<std::string> Scheduler::get_trigger_group_names() const {
  return group_names(*store(), RecordKind::trigger);
}

Page<TriggerInfo> Scheduler::get_triggers_of_job(const Key& job, const ListQuery& query) const {
  Scan scan = page_of(query);
  scan.by = Scan::By::owner;
  scan.value = detail::checked_key(job);
  return engine_->committer.read([&](detail::Workspace& workspace) {
    auto found = workspace.scan<TriggerRecord>(scan);
    // The trigger that shares the job's key is not in the index.
    const auto* namesake = workspace.find_readable<TriggerRecord>(scan.value);
    if (namesake && namesake->job == scan.value && scan.after < scan.value &&
        (!found.next || scan.value < found.next)) {
      found.records.insert(std::ranges::lower_bound(found.records, scan.value, {}, &Record::key), namesake);
      keep_first(found, scan.limit);
    }
    return to_page(found);
  });
}

Page<FiringInfo> Scheduler::get_currently_executing_jobs(const ListQuery& query) const {
  const Scan scan = page_of(query);
  return engine_->committer.read([&](detail::Workspace& workspace) {
    Found<FiringRecord> found{claimed_firings(workspace), {}, {}};
    std::erase_if(found.records, [&](const FiringRecord* firing) { return firing->key() <= scan.after; });
    keep_first(found, scan.limit);
    return to_page(found);
  });
}

Page<FiringInfo> Scheduler::get_firings(const ListQuery& query) const {
  return list<FiringRecord>(*engine_, page_of(query));
}

Page<FailedFiring> Scheduler::get_failed_firings(const ListQuery& query) const {
  return list<FailureRecord>(*engine_, page_of(query));
}

Page<RejectedRequest> Scheduler::get_rejected_requests(const ListQuery& query) const {
  return list<RejectionRecord>(*engine_, page_of(query));
}

std::vector<JobRun> Scheduler::history(const HistoryQuery& query) const {
  check_page_size(query.limit);
  if (query.job) detail::checked_key(*query.job);
  if (query.fire_id) check_name("the fire id", *query.fire_id);
  std::vector<JobRun> runs;
  for (const RunRecord& run : store()->begin(Access::read)->history(query)) runs.push_back(run.to_job_run());
  return runs;
}

std::shared_ptr<const Calendar> Scheduler::get_calendar(const std::string& name) const {
  const RecordKey key = detail::checked_name("the calendar's name", name);
  return engine_->committer.read([&](detail::Workspace& workspace) {
    const auto* calendar = workspace.find<CalendarRecord>(key);
    return calendar ? calendar->rules : nullptr;
  });
}

std::vector<std::string> Scheduler::get_calendar_names() const {
  return engine_->committer.read([](detail::Workspace& workspace) {
    std::vector<std::string> names;
    for (const auto* calendar : workspace.scan_all<CalendarRecord>({}).records)
      names.emplace_back(calendar->key().name());
    return names;
  });
}

std::vector<TimePoint> Scheduler::next_times(const Key& trigger, std::size_t count) const {
  check_page_size(count);
  const RecordKey key = detail::checked_key(trigger);
  return engine_->committer.read([&](detail::Workspace& workspace) {
    const auto& record = workspace.get<TriggerRecord>(key);
    const auto& most = record.definition->timing.times;
    const std::size_t wanted = most ? std::min(count, *most - std::min(*most, record.runs)) : count;
    const detail::Plan plan = plan_of(workspace, record);
    std::vector<TimePoint> times;
    for (auto next = detail::visible_next(&record); next && times.size() < wanted;) {
      times.push_back(*next);
      // Slots that are overdue become one run, unless each is to run.
      const bool runs_all = record.definition->handling.misfire_policy == MisfirePolicy::run_all;
      if (detail::is_one_shot(record)) break;
      next = plan.next_after(runs_all ? *next : std::max(*next, workspace.now()));
    }
    return times;
  });
}

}  // namespace tickwork
