// Monitor::timeline.

#include <algorithm>

#include "monitor/reading.hpp"
#include "monitor/run_log.hpp"
#include "rules/catalog.hpp"
#include "rules/claiming.hpp"
#include "rules/slots.hpp"

namespace tickwork {
namespace {

/// Fills in the cells of a timeline whose rows are known.
class TimelinePainter {
 public:
  explicit TimelinePainter(Timeline& timeline) : timeline_{timeline} {
    for (Timeline::Row& row : timeline.rows.items) {
      row.cells.resize(cell_count);
      rows_.emplace(RecordKey::of(row.job.job.detail.key), &row);
    }
  }

  void add_past(const detail::RunLog::Contents& log) {
    timeline_.history_start = log.start();
    for (const auto& run : log.runs) {
      Timeline::Row* row = run.end_time < timeline_.from ? nullptr : row_of(run.job);
      if (!row) continue;
      std::size_t first_ongoing = 0;
      if (run.start_time >= timeline_.from) {
        first_ongoing = index_of(run.start_time);
        Timeline::Cell& cell = row->cells[first_ongoing++];
        ++cell.runs;
        cell.failures += is_failure(run.outcome) ? 1U : 0U;
      }
      add_ongoing(*row, first_ongoing, run.end_time);
    }
  }

  void add_present(detail::Workspace& workspace) {
    for (const FiringRecord* firing : claimed_firings(workspace)) {
      if (Timeline::Row* row = row_of(firing->job)) add_ongoing(*row, index_of(firing->due), timeline_.now);
    }
  }

  void add_future(detail::Workspace& workspace, Timeline::Row& row) {
    for (const TriggerInfo& info : row.job.triggers) workspace.expect(RecordKind::trigger, RecordKey::of(info.key));
    for (const TriggerInfo& info : row.job.triggers) {
      const auto* trigger = workspace.find_readable<TriggerRecord>(RecordKey::of(info.key));
      if (!trigger || trigger->paused) continue;
      // Such as a kind of schedule that this program does not know.
      if (auto why = workspace.failure_of([&] { add_plan(workspace, *trigger, row); })) {
        timeline_.rows.unreadable.push_back(detail::label(RecordKind::trigger, trigger->key()) + ": " + *why);
      }
    }
  }

  static constexpr std::size_t cells_a_day = std::chrono::hours{24} / Timeline::step;

 private:
  static constexpr std::size_t cell_count = 2 * cells_a_day + 1;

  Timeline::Row* row_of(const RecordKey& job) const {
    const auto found = rows_.find(job);
    return found == rows_.end() ? nullptr : found->second;
  }

  TimePoint start_of(std::size_t cell) const {
    return timeline_.from + Timeline::step * static_cast<Duration::rep>(cell);
  }

  std::size_t index_of(TimePoint time) const {
    const auto index = (std::max(time, timeline_.from) - timeline_.from) / Timeline::step;
    return std::min(static_cast<std::size_t>(index), cell_count - 1);
  }

  void add_ongoing(Timeline::Row& row, std::size_t first, TimePoint until) const {
    for (std::size_t cell = first; cell <= index_of(until); ++cell) ++row.cells[cell].ongoing;
  }

  void add_plan(detail::Workspace& workspace, const TriggerRecord& trigger, Timeline::Row& row) const {
    const TimePoint now = timeline_.now;
    const TimePoint end = start_of(cell_count);
    for (const RecordKey& id : trigger.firings) {
      const auto* firing = workspace.find_readable<FiringRecord>(id);
      if (firing && !firing->node && firing->due < end) ++row.cells[index_of(std::max(firing->due, now))].planned;
    }

    const detail::Plan plan = plan_of(workspace, trigger);
    const auto& most = trigger.definition->timing.times;
    std::uint64_t left = most ? *most - std::min(*most, trigger.runs) : UINT64_MAX;
    if (detail::is_one_shot(trigger)) left = 1;
    for (auto next = detail::visible_next(&trigger); next && *next < end && left > 0;) {
      const std::size_t cell = index_of(std::max(*next, now));
      const TimePoint last = start_of(cell + 1) - Duration{1};
      for (std::uint32_t counted = 0; next && *next <= last && left > 0; ++counted) {
        if (counted == Timeline::most_planned) {
          if (most) left -= std::min(left, plan.slots_until(*next, last).count);
          next = plan.next_after(last);
        } else {
          ++row.cells[cell].planned;
          --left;
          next = plan.next_after(std::max(*next, now));
        }
      }
    }
  }

  Timeline& timeline_;
  std::unordered_map<RecordKey, Timeline::Row*, RecordKey::Hash> rows_;
};

}  // namespace

Timeline Monitor::timeline(const JobFilter& filter) const {
  constexpr std::size_t most_rows = 1000;
  detail::check_count("a timeline's limit", filter.list.limit, most_rows);
  Page<JobSummary> jobs = find_jobs(filter);
  const TimePoint now = scheduler_.now();
  Timeline timeline{
      .now = now,
      .from = now - now.time_since_epoch() % Timeline::step - Timeline::step * int{TimelinePainter::cells_a_day},
      .history_start = {},
      .rows = {{}, std::move(jobs.next), std::move(jobs.unreadable)}};
  for (JobSummary& job : jobs.items) timeline.rows.items.push_back({std::move(job), {}});

  TimelinePainter painter{timeline};
  log_->read([&](const detail::RunLog::Contents& log) { painter.add_past(log); });
  detail::read_store(scheduler_, [&](detail::Workspace& workspace) { painter.add_present(workspace); });
  // A transaction for each row, so that no firing waits for long behind one.
  for (Timeline::Row& row : timeline.rows.items) {
    detail::read_store(scheduler_, [&](detail::Workspace& workspace) { painter.add_future(workspace, row); });
  }
  return timeline;
}

}  // namespace tickwork
