#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/key.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

/// How an attempt ended.
enum class Outcome : std::uint8_t {
  succeeded,
  failed,       ///< The job threw.
  timed_out,    ///< The job threw after its time-out had set the stop token.
  cancelled,    ///< The job threw after Scheduler::interrupt, or a later firing, had set the stop token.
  interrupted,  ///< Its node died, or shut down before the job was done.
  abandoned,    ///< Interrupted for the third time, and given up.
  vetoed,       ///< A TriggerListener kept the job from running.
  skipped,      ///< It never ran: the job was running already, or a one-shot was too late.
  lost,         ///< Another node took the claim, so the result was refused. Told to listeners, and not stored.
};

std::string_view to_string(Outcome outcome);
std::optional<Outcome> outcome_named(std::string_view name);

/// One attempt at a firing, once it has ended.
struct JobRun {
  /// Its place in the history: higher is later. Zero when given to a listener.
  std::uint64_t id = 0;
  std::string fire_id;
  int attempt = 1;
  /// Tells this attempt from all others.
  std::uint64_t fencing_number = 0;
  Key job;
  Key trigger;
  std::string type;
  std::string node;
  TimePoint scheduled_time;
  /// After a crash, the moments when it was claimed and when the crash was noticed.
  TimePoint start_time;
  TimePoint end_time;
  Outcome outcome = Outcome::succeeded;
  std::string error;
  Value result;
  /// When the firing is due again, if it is.
  std::optional<TimePoint> retry_time;

  friend bool operator==(const JobRun&, const JobRun&) = default;
};

/// Which runs to list. Each filter that is set must match.
struct HistoryQuery {
  std::optional<Key> job{};
  std::optional<std::string> fire_id{};
  std::optional<Outcome> outcome{};
  /// On end_time: from `since` on, and before `until`.
  std::optional<TimePoint> since{};
  std::optional<TimePoint> until{};
  /// Newest first, unless this is set.
  bool oldest_first = false;
  /// The id of the last run of the page before, in either order.
  std::optional<std::uint64_t> after{};
  std::size_t limit = 100;
};

}  // namespace tickwork
