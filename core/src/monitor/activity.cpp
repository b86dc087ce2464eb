// Monitor: runs over time.

#include <numeric>

#include "monitor/reading.hpp"
#include "monitor/run_log.hpp"

namespace tickwork {

bool is_failure(Outcome outcome) {
  using enum Outcome;
  return outcome == failed || outcome == timed_out || outcome == interrupted || outcome == abandoned;
}

std::uint64_t RunTotals::count() const { return std::reduce(runs.begin(), runs.end()); }

std::uint64_t RunTotals::failures() const {
  std::uint64_t sum = 0;
  for (std::size_t outcome = 0; outcome < runs.size(); ++outcome) {
    if (is_failure(static_cast<Outcome>(outcome))) sum += runs.at(outcome);
  }
  return sum;
}

std::optional<Duration> RunTotals::mean_lateness() const {
  const auto starts = static_cast<Duration::rep>(std::reduce(lateness_counts.begin(), lateness_counts.end()));
  return starts == 0 ? std::nullopt : std::optional{total_lateness / starts};
}

Monitor::Monitor(const Scheduler& scheduler)
    : scheduler_{scheduler}, log_{std::make_unique<detail::RunLog>(*scheduler.store(), scheduler.now())} {}

Monitor::~Monitor() = default;

Activity Monitor::activity(AnyDuration step, std::size_t steps) const {
  constexpr std::size_t most_steps = 10'000;
  constexpr std::chrono::days longest_step{31};
  const Duration length = step.get();
  detail::check_count("the number of steps", steps, most_steps);
  if (length <= Duration{} || length > longest_step) {
    throw InvalidArgument{"a step must be above zero and at most 31 days, and not " + format_duration(length)};
  }
  return log_->read([&](const detail::RunLog::Contents& log) {
    const TimePoint now = scheduler_.now();
    const TimePoint from = now - now.time_since_epoch() % length - length * static_cast<Duration::rep>(steps - 1);
    Activity activity{from, length, std::vector<RunTotals>(steps), {}, log.start()};
    for (const auto& run : log.runs) {
      if (run.end_time < from) continue;
      // Another node's clock may be a little ahead.
      add_run(activity.steps[std::min(static_cast<std::size_t>((run.end_time - from) / length), steps - 1)], run);
      add_run(activity.total, run);
    }
    return activity;
  });
}

RunTotals Monitor::totals() const {
  return log_->read([](const detail::RunLog::Contents& log) { return log.totals; });
}

}  // namespace tickwork
