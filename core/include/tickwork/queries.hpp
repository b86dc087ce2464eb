#pragma once

/// What a Scheduler is asked, and what it answers.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_detail.hpp>
#include <tickwork/job_run.hpp>
#include <tickwork/job_store.hpp>
#include <tickwork/trigger.hpp>
#include <vector>

namespace tickwork {

/// What to do when a key is taken.
enum class IfExists : std::uint8_t {
  fail,     ///< Throw AlreadyExists.
  replace,  ///< Start afresh: the old one's saved data, pause and owed firings go. A job's other triggers stay.
  keep,     ///< Change nothing.
};

enum class Removal : std::uint8_t {
  not_found,
  removed,
  /// Removed, but a firing was already claimed, and may still run or be running.
  already_claimed,
};

/// One page of a listing, in the order of keys.
struct ListQuery {
  std::optional<std::string> group{};
  /// Only names that contain this text, in the same case.
  std::string name_contains{};
  /// The `next` of the page before.
  std::optional<Key> after{};
  std::size_t limit = 100;
};

template <class Item>
struct Page {
  std::vector<Item> items;
  /// Set where there may be more.
  std::optional<Key> next;
  /// A message for each record of this page that cannot be read.
  std::vector<std::string> unreadable;
};

struct JobInfo {
  JobDetail detail;
  /// What its runs saved.
  JobData saved_data;
  std::size_t trigger_count = 0;
  bool paused = false;
  /// The name of the scheduler that declared it, or empty.
  std::string declared_by;
};

enum class TriggerState : std::uint8_t {
  none,    ///< There is no such trigger.
  normal,  ///< It waits for its next time.
  paused,
  blocked,   ///< It waits for a run to end.
  running,   ///< It has no further time, and its last firing is under way or owed.
  complete,  ///< It is declared, and has finished.
};

std::string_view to_string(TriggerState state);

struct TriggerInfo {
  Key key;
  Key job;
  std::string type;
  Trigger trigger;
  TriggerState state = TriggerState::normal;
  std::optional<TimePoint> next_fire_time;
  std::optional<TimePoint> previous_fire_time;
  std::uint64_t runs = 0;
  bool declared = false;
};

/// A firing that a node has claimed, or that is owed.
struct FiringInfo {
  std::string fire_id;
  Key job;
  Key trigger;
  std::string type;
  TimePoint scheduled_time;
  /// The attempt under way; or for an owed firing, how many there were.
  int attempt = 0;
  std::uint64_t fencing_number = 0;
  /// Empty while it is owed.
  std::string node;
  /// When it was claimed; or for an owed firing, when it may start.
  TimePoint time;
};

/// A firing that failed for good, was abandoned, or was interrupted and is at-most-once.
struct FailedFiring {
  JobRun last_run;
  JobData data;
};

/// An entry of the store's inbox that could not be scheduled.
struct RejectedRequest {
  std::string text;
  std::string error;
  TimePoint time;
};

/// What was declared under this scheduler's name before, and has not been by this Scheduler object.
struct DroppedDeclarations {
  std::vector<Key> jobs;
  /// Of jobs that are still declared.
  std::vector<Key> triggers;

  bool empty() const { return jobs.empty() && triggers.empty(); }
};

/// Why a trigger is not firing now.
struct Explanation {
  enum class Reason : std::uint8_t {
    not_found,
    paused,
    finished,
    running,       ///< Its firing is under way: see `fire_ids`.
    retrying,      ///< Its firing is owed, and may start at `until`.
    blocked,       ///< It waits for the runs in `fire_ids`, of its job or under its limit.
    excluded,      ///< `calendar` excludes a slot, so it is not due before `until`.
    not_due,       ///< See `until`.
    clock,         ///< The clock is not trusted.
    no_live_node,  ///< No scheduler is started on this store.
    unknown_type,  ///< No started scheduler has registered its job's type.
    pool_full,     ///< Each node that could run it has all its threads busy.
    due,           ///< Nothing holds it back.
  };

  Reason reason = Reason::not_found;
  /// The same in English, with the particulars.
  std::string text;
  std::optional<TimePoint> until{};
  std::vector<std::string> fire_ids{};
  std::string calendar{};
};

std::string_view to_string(Explanation::Reason reason);

struct NodeInfo {
  /// "host:pid:random".
  std::string id;
  std::string scheduler_name;
  std::vector<std::string> types;
  std::size_t threads = 0;
  std::size_t claimed = 0;
  bool alive = false;
  bool standby = false;
  TimePoint start_time;
  /// Its last commit. On RAM and SQLite an idle node writes nothing.
  TimePoint last_seen;
};

/// The state of the whole store, whichever node is asked.
struct Status {
  /// A backlog of this count may be larger.
  static constexpr std::uint64_t backlog_count_limit = 100'000;

  TimePoint now;
  std::uint64_t jobs = 0;
  std::uint64_t triggers = 0;
  /// Claimed or owed.
  std::uint64_t firings = 0;
  std::uint64_t failed_firings = 0;
  std::uint64_t rejected_requests = 0;
  bool all_paused = false;
  std::vector<NodeInfo> nodes;
  /// Due and not yet claimed, by job type.
  std::vector<Backlog> backlog;
  /// How long the oldest of that has been due.
  Duration lateness{};
};

struct Health {
  /// Each in English: the store is out of reach, the clock is not trusted, work is late.
  std::vector<std::string> problems;

  bool ok() const { return problems.empty(); }
};

/// What this Scheduler object has done since it was made.
struct Metrics {
  /// Upper bounds of `lateness_counts`, whose last entry has none.
  static constexpr std::array<Duration, 7> lateness_bounds{
      Duration{1'000},      Duration{10'000},     Duration{100'000},      Duration{1'000'000},
      Duration{10'000'000}, Duration{60'000'000}, Duration{3'600'000'000}};

  /// Ended attempts, indexed by Outcome.
  std::array<std::uint64_t, static_cast<std::size_t>(Outcome::lost) + 1> runs{};
  std::uint64_t misfires = 0;
  std::uint64_t store_errors = 0;
  std::size_t threads = 0;
  std::size_t busy_threads = 0;
  Duration total_run_time{};
  /// From the scheduled time to the start, for first attempts.
  std::array<std::uint64_t, lateness_bounds.size() + 1> lateness_counts{};
  Duration total_lateness{};

  std::uint64_t count(Outcome outcome) const { return runs.at(static_cast<std::size_t>(outcome)); }
};

}  // namespace tickwork
