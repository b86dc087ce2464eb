#pragma once

#include <deque>
#include <mutex>
#include <tickwork/job_store.hpp>
#include <tickwork/monitor.hpp>
#include <unordered_map>

namespace tickwork::detail {

/// An outline of the newest runs of a store's history, kept up to date by reading only what is new.
class RunLog {
 public:
  struct Run {
    std::uint64_t id;
    RecordKey job;
    TimePoint start_time;
    TimePoint end_time;
    /// Negative unless it is a first attempt that started.
    Duration lateness;
    Outcome outcome;
  };

  struct Contents {
    /// The oldest first.
    std::deque<Run> runs;
    /// Each job's newest entry in `runs`.
    std::unordered_map<RecordKey, const Run*, RecordKey::Hash> last_runs;
    /// Of the runs that ended since the log was made.
    RunTotals totals;

    std::optional<TimePoint> start() const { return runs.empty() ? std::nullopt : std::optional{runs[0].end_time}; }
  };

  RunLog(JobStore& store, TimePoint now) : store_{store}, made_{now} {}

  /// Catches up with the store, and shows `body` the result. The calling thread must have no transaction.
  template <class Body>
  auto read(Body&& body) {
    const std::lock_guard lock{mutex_};
    catch_up();
    return body(std::as_const(contents_));
  }

 private:
  std::vector<RunRecord> fetch(const HistoryQuery& query) { return store_.begin(Access::read)->history(query); }
  void catch_up();
  void load_newest();
  void append(Run run);
  void drop_oldest();

  JobStore& store_;
  TimePoint made_;
  std::mutex mutex_;
  Contents contents_;
};

void add_run(RunTotals& totals, const RunLog::Run& run);

}  // namespace tickwork::detail
