#pragma once

/// The contents of each kind of record: for the firing rules, and for code that turns records into bytes.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tickwork/job_detail.hpp>
#include <tickwork/key_list.hpp>
#include <tickwork/queries.hpp>
#include <tickwork/record.hpp>
#include <tickwork/trigger.hpp>
#include <vector>

namespace tickwork {

template <RecordKind Kind>
struct RecordOf : Record {
  static constexpr RecordKind record_kind = Kind;
  explicit RecordOf(RecordKey key) : Record{Kind, std::move(key)} {}
};

/// The part of a job that many jobs have in common, and share in memory.
struct JobDefinition final : RefCounted {
  /// Drops the key and the data of `job`.
  JobDefinition(JobDetail job, RecordKey declarer);

  JobDetail detail;
  RecordKey type;
  /// The name of the scheduler that declared it, if one did.
  RecordKey declared_by;
};

struct JobRecord final : RecordOf<RecordKind::job> {
  using RecordOf::RecordOf;

  Ref<const JobDefinition> definition;
  JobData data;
  JobData saved;
  std::uint32_t triggers = 0;
  /// Triggers that it gains start out paused.
  bool paused = false;
  /// A trigger was removed while its run went on, so its triggers may not name all its runs.
  bool has_stray_runs = false;

  RecordKey owner() const override { return definition->declared_by; }
  JobDetail to_detail() const;
};

/// The part of a trigger that many triggers have in common, and share in memory.
struct TriggerDefinition final : RefCounted {
  TriggerDefinition(Timing when, Handling how, RecordKey job_type, bool is_declared)
      : timing{std::move(when)}, handling{std::move(how)}, type{std::move(job_type)}, declared{is_declared} {}

  Timing timing;
  Handling handling;
  /// Its job's.
  RecordKey type;
  /// It stays when it has finished, so that declaring it again changes nothing.
  bool declared;
};

struct TriggerRecord final : RecordOf<RecordKind::trigger> {
  using RecordOf::RecordOf;

  RecordKey job;
  Ref<const TriggerDefinition> definition;
  JobData data;
  TimePoint start;
  /// How far MisfirePolicy::restart has moved the grid from `start`.
  Duration start_shift{};
  /// None once it has finished, and while a fixed delay waits for its run to end.
  std::optional<TimePoint> next;
  std::optional<TimePoint> previous;
  std::uint64_t runs = 0;
  /// Those of its firings that are owed or under way.
  KeyList firings;
  /// The gate that it waits behind if `parked`, or else was let through and has yet to use.
  RecordKey gate;
  bool parked = false;
  bool paused = false;
  /// `start` is the user's, and not the moment of scheduling.
  bool start_given = false;
  /// `start` and `next` are still to be worked out, because the clock could not be trusted when it was scheduled.
  bool unplanned = false;
  /// It does not fire again until `firings` is empty.
  bool waits_for_run = false;

  std::optional<Place> place() const override;
  /// Its job, unless the two have one key and so find each other.
  RecordKey owner() const override { return job == key() ? RecordKey{} : job; }
  RecordKey calendar() const override;
  Trigger to_trigger() const;
};

/// A run that is owed or under way. Its key is the fire id.
struct FiringRecord final : RecordOf<RecordKind::firing> {
  using RecordOf::RecordOf;

  RecordKey job;
  RecordKey trigger;
  RecordKey type;
  /// The job's and the trigger's, as they were when it fired.
  JobData data;
  int priority = default_priority;
  TimePoint scheduled_time;
  TimePoint first_scheduled_time;
  std::uint64_t slot_count = 1;
  std::optional<TimePoint> previous_fire_time;
  std::optional<TimePoint> next_fire_time;
  bool one_shot = false;

  /// While owed, when it may start. While claimed, when it was claimed.
  TimePoint due;
  /// Attempts claimed so far; those of them that failed; those that a crash cut short.
  int attempt = 0;
  int failures = 0;
  int interruptions = 0;
  /// As in TriggerRecord.
  RecordKey gate;
  bool parked = false;
  bool paused = false;

  /// The claim, if there is one.
  RecordKey node;
  std::uint64_t fencing_number = 0;
  std::vector<RecordKey> held_gates;
  bool at_most_once = false;
  /// Scheduler::interrupt, or a later firing, asked this attempt to stop.
  bool cancelled = false;
  /// Its job was deleted or replaced in mid-run, so the outcome goes into the history and nowhere else.
  bool orphaned = false;

  std::optional<Place> place() const override;
  RecordKey owner() const override { return node; }
};

/// A firing that failed for good, with all that is needed to run it again. Its key is the fire id.
struct FailureRecord final : RecordOf<RecordKind::failure> {
  using RecordOf::RecordOf;

  RunRecord last_run;
  Ref<const JobDefinition> definition;
  /// The job's own data, and the firing's.
  JobData job_data;
  JobData data;
  int priority = default_priority;
};

/// Bounds how many runs of something overlap: a non-concurrent job, or a named limit.
struct GateRecord final : RecordOf<RecordKind::gate> {
  using RecordOf::RecordOf;

  std::uint32_t capacity = 1;
  /// Fire ids.
  std::vector<RecordKey> holders;
  /// The job types that may have work parked behind it.
  std::vector<RecordKey> waiting_types;
};

/// Gates in this group bound no runs: they hold the limits of the history and of failures, where a scheduler set them.
inline constexpr std::string_view retention_group = "keep";

struct CalendarRecord final : RecordOf<RecordKind::calendar> {
  using RecordOf::RecordOf;

  std::shared_ptr<const Calendar> rules;
  std::uint64_t triggers = 0;
};

/// Marks a paused group. One more sums the others up, so that scheduling usually reads that one alone.
struct PauseRecord final : RecordOf<RecordKind::pause> {
  using RecordOf::RecordOf;

  bool all = false;
  std::uint64_t groups = 0;
};

/// A started scheduler. Every commit that claims or ends a firing writes it, so removing it fences the node.
struct NodeRecord final : RecordOf<RecordKind::node> {
  using RecordOf::RecordOf;

  std::string scheduler_name;
  std::vector<std::string> types;
  std::uint32_t threads = 0;
  bool standby = false;
  TimePoint start_time;
  TimePoint last_seen;
  Duration lease{};
  /// Rises with each of its commits: a heartbeat for others, and its own proof that a commit landed.
  std::uint64_t sequence = 0;
  /// Fire ids of its runs that were asked to stop.
  std::vector<RecordKey> stop_requests;
};

/// Work that a producer put in the store's inbox, for a started scheduler to schedule. Schedulers only read and
/// erase these; their keys sort in order of arrival.
struct RequestRecord final : RecordOf<RecordKind::request> {
  using RecordOf::RecordOf;

  /// As the producer wrote it.
  std::string text;
  /// Why it cannot be understood, if it cannot.
  std::string error;
  /// With no type, it names a stored job, which is run once with `job.data` as the trigger's data.
  JobDetail job;
  /// Always set, unless there is an error.
  std::optional<Trigger> trigger;
  IfExists if_exists = IfExists::fail;
};

/// A request that was set aside.
struct RejectionRecord final : RecordOf<RecordKind::rejection> {
  using RecordOf::RecordOf;

  std::string text;
  std::string error;
  TimePoint time;
};

}  // namespace tickwork
