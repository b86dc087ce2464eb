#include "monitor/run_log.hpp"

#include <algorithm>

namespace tickwork::detail {
namespace {

/// Each page has a transaction of its own, so that no firing waits for long behind one.
constexpr std::size_t runs_per_read = 1000;

RunLog::Run outline_of(const RunRecord& run) {
  const bool has_lateness = run.attempt == 1 && run.outcome != Outcome::skipped;
  const Duration lateness = has_lateness ? std::max(run.start_time - run.scheduled_time, Duration{}) : Duration{-1};
  return {run.id, run.job, run.start_time, run.end_time, lateness, run.outcome};
}

}  // namespace

void add_run(RunTotals& totals, const RunLog::Run& run) {
  ++totals.runs.at(static_cast<std::size_t>(run.outcome));
  totals.total_run_time += std::max(run.end_time - run.start_time, Duration{});
  if (run.lateness < Duration{}) return;
  const auto& bounds = Metrics::lateness_bounds;
  ++totals.lateness_counts.at(
      static_cast<std::size_t>(std::ranges::lower_bound(bounds, run.lateness) - bounds.begin()));
  totals.total_lateness += run.lateness;
  totals.max_lateness = std::max(totals.max_lateness, run.lateness);
}

void RunLog::catch_up() {
  if (contents_.runs.empty()) return load_newest();

  // Bounded, so that a store that gains runs faster than they are read cannot hold the caller for ever.
  for (std::size_t read = 0; read < Monitor::most_runs; read += runs_per_read) {
    const auto page = fetch({.oldest_first = true, .after = contents_.runs.back().id, .limit = runs_per_read});
    for (const RunRecord& run : page) append(outline_of(run));
    if (page.size() < runs_per_read) break;
  }
  const auto oldest = fetch({.oldest_first = true, .limit = 1});
  while (!contents_.runs.empty() && (oldest.empty() || contents_.runs.front().id < oldest.front().id)) drop_oldest();
}

void RunLog::load_newest() {
  std::vector<Run> newest_first;
  HistoryQuery query{.limit = runs_per_read};
  while (newest_first.size() < Monitor::most_runs) {
    const auto page = fetch(query);
    for (const RunRecord& run : page) newest_first.push_back(outline_of(run));
    if (page.size() < runs_per_read) break;
    query.after = page.back().id;
  }
  std::for_each(newest_first.rbegin(), newest_first.rend(), [this](Run& run) { append(std::move(run)); });
}

void RunLog::append(Run run) {
  if (run.end_time >= made_) add_run(contents_.totals, run);
  const Run& kept = contents_.runs.emplace_back(std::move(run));
  contents_.last_runs[kept.job] = &kept;
  if (contents_.runs.size() > Monitor::most_runs) drop_oldest();
}

void RunLog::drop_oldest() {
  const auto last = contents_.last_runs.find(contents_.runs.front().job);
  if (last->second == &contents_.runs.front()) contents_.last_runs.erase(last);
  contents_.runs.pop_front();
}

}  // namespace tickwork::detail
