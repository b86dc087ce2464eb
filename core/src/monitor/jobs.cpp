// Monitor: jobs by their state.

#include <algorithm>
#include <unordered_set>

#include "monitor/reading.hpp"
#include "monitor/run_log.hpp"
#include "rules/catalog.hpp"
#include "rules/claiming.hpp"
#include "scheduler/info.hpp"
#include "scheduler/keys.hpp"

namespace tickwork {
namespace {

constexpr std::array<std::string_view, 7> job_state_names{"running", "paused",    "retrying", "blocked",
                                                          "late",    "scheduled", "idle"};

using JobKeys = std::unordered_set<RecordKey, RecordKey::Hash>;
using TriggersOfJob = std::vector<const TriggerRecord*>;

JobKeys running_jobs(const Scheduler& scheduler) {
  return detail::read_store(scheduler, [](detail::Workspace& workspace) {
    JobKeys jobs;
    for (const FiringRecord* firing : claimed_firings(workspace)) jobs.insert(firing->job);
    return jobs;
  });
}

TriggersOfJob first_triggers(detail::Workspace& workspace, const JobRecord& job) {
  TriggersOfJob triggers;
  const auto* namesake = workspace.find_readable<TriggerRecord>(job.key());
  if (namesake && namesake->job == job.key()) triggers.push_back(namesake);
  if (triggers.size() < job.triggers) {
    const auto others = workspace.scan<TriggerRecord>(
        {.by = Scan::By::owner, .value = job.key(), .limit = JobSummary::most_triggers - triggers.size()});
    triggers.insert(triggers.end(), others.records.begin(), others.records.end());
  }
  return triggers;
}

/// For a job that is not running.
JobState waiting_state(const JobRecord& job, const TriggersOfJob& triggers, TimePoint now) {
  JobState state = JobState::idle;
  bool has_paused = job.paused;
  for (const TriggerRecord* trigger : triggers) {
    const TriggerState own = detail::state_of(*trigger);
    has_paused = has_paused || own == TriggerState::paused;
    if (own == TriggerState::paused || own == TriggerState::complete) continue;
    const bool is_late = detail::visible_next(trigger).value_or(now) < now - JobSummary::late_after;
    const JobState on_its_way = is_late ? JobState::late : JobState::scheduled;
    const JobState held = own == TriggerState::blocked ? JobState::blocked : on_its_way;
    state = std::min(state, trigger->firings.empty() ? held : JobState::retrying);
  }
  return state == JobState::idle && has_paused ? JobState::paused : state;
}

/// Goes through jobs in the order of their keys, a few hundred to a transaction, until it has a page of those that
/// match or its time is up.
class JobFinder {
 public:
  JobFinder(const Scheduler& scheduler, const JobFilter& filter)
      : scheduler_{scheduler},
        filter_{filter},
        scan_{detail::filtered_page_of(filter.list)},
        running_{running_jobs(scheduler)} {
    if (filter.state == JobState::running) look_only_at({running_.begin(), running_.end()});
  }

  /// Spares the search through all jobs.
  void look_only_at(std::vector<RecordKey> jobs) {
    std::erase_if(jobs, [&](const RecordKey& job) {
      return job <= scan_.after || (scan_.group && job.group() != *scan_.group) ||
             job.name().find(scan_.name_contains) == std::string_view::npos;
    });
    std::ranges::sort(jobs, std::greater{});
    candidates_ = std::move(jobs);
  }

  Page<JobSummary> find() {
    constexpr std::size_t jobs_per_read = 500;
    constexpr std::chrono::milliseconds patience{80};
    const auto deadline = std::chrono::steady_clock::now() + patience;
    // One more than is asked for tells whether there is a next page.
    scan_.limit = std::min(filter_.list.limit + 1, jobs_per_read);
    while (detail::read_store(scheduler_, [this](detail::Workspace& workspace) { return look_further(workspace); })) {
      if (std::chrono::steady_clock::now() >= deadline) {
        page_.next = scan_.after.to_key();
        break;
      }
      if (filter_.type || filter_.state) scan_.limit = jobs_per_read;
    }
    return std::move(page_);
  }

 private:
  detail::Found<JobRecord> next_jobs(detail::Workspace& workspace) {
    if (!candidates_) return workspace.scan<JobRecord>(scan_);
    std::vector<RecordKey> keys;
    for (; !candidates_->empty() && keys.size() < scan_.limit; candidates_->pop_back()) {
      workspace.expect(RecordKind::job, keys.emplace_back(candidates_->back()));
    }
    detail::Found<JobRecord> found;
    for (const RecordKey& key : keys) {
      const Record* job = workspace.find(RecordKind::job, key);
      if (job && job->is_damaged()) found.damaged.push_back(job);
      if (job && !job->is_damaged()) found.records.push_back(static_cast<const JobRecord*>(job));
    }
    if (!candidates_->empty()) found.next = keys.back();
    return found;
  }

  /// Returns whether there is more to look at, and room for it.
  bool look_further(detail::Workspace& workspace) {
    auto found = next_jobs(workspace);
    for (const Record* damaged : found.damaged) page_.unreadable.push_back(detail::describe_damage(*damaged));
    std::erase_if(found.records,
                  [&](const JobRecord* job) { return filter_.type && job->definition->type.name() != *filter_.type; });
    for (const JobRecord* job : found.records) workspace.expect(RecordKind::trigger, job->key());
    for (const JobRecord* job : found.records) {
      const TriggersOfJob triggers = first_triggers(workspace, *job);
      const JobState state =
          running_.contains(job->key()) ? JobState::running : waiting_state(*job, triggers, workspace.now());
      if (filter_.state && state != *filter_.state) continue;
      if (page_.items.size() == filter_.list.limit) {
        page_.next = page_.items.back().job.detail.key;
        return false;
      }
      add(*job, triggers, state);
    }
    scan_.after = found.next;
    return static_cast<bool>(found.next);
  }

  void add(const JobRecord& job, const TriggersOfJob& triggers, JobState state) {
    JobSummary& summary = page_.items.emplace_back(JobSummary{detail::info_of(job), {}, state});
    for (const TriggerRecord* trigger : triggers) {
      const auto next = summary.triggers.emplace_back(detail::info_of(*trigger)).next_fire_time;
      if (next && !trigger->paused) summary.next_fire_time = std::min(*next, summary.next_fire_time.value_or(*next));
    }
  }

  const Scheduler& scheduler_;
  const JobFilter& filter_;
  Scan scan_;
  JobKeys running_;
  /// The last comes first.
  std::optional<std::vector<RecordKey>> candidates_;
  Page<JobSummary> page_;
};

Page<JobSummary> with_last_runs(Page<JobSummary> page, detail::RunLog& run_log) {
  run_log.read([&](const detail::RunLog::Contents& log) {
    for (JobSummary& summary : page.items) {
      const auto last = log.last_runs.find(RecordKey::of(summary.job.detail.key));
      if (last == log.last_runs.end()) continue;
      summary.last_run = {last->second->start_time, last->second->end_time, last->second->outcome};
    }
  });
  return page;
}

}  // namespace

std::string_view to_string(JobState state) { return job_state_names.at(static_cast<std::size_t>(state)); }

std::optional<JobState> job_state_named(std::string_view name) {
  const auto* found = std::ranges::find(job_state_names, name);
  if (found == job_state_names.end()) return std::nullopt;
  return static_cast<JobState>(found - job_state_names.begin());
}

Page<JobSummary> Monitor::find_jobs(const JobFilter& filter) const {
  JobFinder finder{scheduler_, filter};
  if (filter.failing) {
    finder.look_only_at(log_->read([](const detail::RunLog::Contents& log) {
      std::vector<RecordKey> failing;
      for (const auto& [job, run] : log.last_runs) {
        if (is_failure(run->outcome)) failing.push_back(job);
      }
      return failing;
    }));
  }
  return with_last_runs(finder.find(), *log_);
}

std::optional<JobSummary> Monitor::find_job(const Key& job) const {
  const JobFilter any;
  JobFinder finder{scheduler_, any};
  finder.look_only_at({detail::checked_key(job)});
  auto page = with_last_runs(finder.find(), *log_);
  if (!page.unreadable.empty()) throw UnreadableRecord{page.unreadable.front()};
  return page.items.empty() ? std::nullopt : std::optional{std::move(page.items.front())};
}

}  // namespace tickwork
