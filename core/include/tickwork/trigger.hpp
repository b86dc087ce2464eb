#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tickwork/calendar.hpp>
#include <tickwork/job_data.hpp>
#include <tickwork/key.hpp>
#include <tickwork/schedule.hpp>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork {

inline constexpr int default_priority = 5;

/// What becomes of missed slots. A slot is missed when it is later than the scheduler's misfire threshold, or when
/// the next slot has come too.
enum class MisfirePolicy : std::uint8_t {
  run_once,  ///< They become one run, whose scheduled time is the latest of them.
  skip,      ///< They are dropped.
  run_all,   ///< Each runs, one at a time and in order.
  restart,   ///< They become one run now, and an interval is counted from now on.
};

/// What becomes of a slot that the trigger's calendar excludes. A business day is one that is not excluded whole.
enum class IfExcluded : std::uint8_t {
  skip,
  next_business_day,      ///< It moves to the same time of day. Slots that land on one instant become one.
  previous_business_day,  ///< Likewise.
};

/// When a trigger fires, apart from its start. Set through Trigger's methods.
struct Timing {
  std::shared_ptr<const Schedule> schedule;
  Duration delay{};
  std::optional<TimePoint> end;
  std::optional<std::uint64_t> times;
  Duration jitter{};
  std::string calendar;
  IfExcluded if_excluded = IfExcluded::skip;

  /// Compares as written: see Schedule::parameters.
  friend bool operator==(const Timing& a, const Timing& b);
};

/// How a trigger's firings are treated. Set through Trigger's methods.
struct Handling {
  int priority = default_priority;
  MisfirePolicy misfire_policy = MisfirePolicy::run_once;
  std::optional<Duration> max_lateness;
  std::string description;

  friend bool operator==(const Handling&, const Handling&) = default;
};

/// When a job runs: a value that SimpleTrigger, CronTrigger and the other kinds make, and these methods refine.
///
///     CronTrigger{"0 9 * * MON"}.with_key("weekly").with_priority(9).on_misfire(MisfirePolicy::skip)
///
/// Each of them returns a changed copy, and throws InvalidArgument for a value that makes no sense.
class Trigger {
 public:
  explicit Trigger(std::shared_ptr<const Schedule> schedule, std::optional<TimePoint> start = {});
  /// From parts that another trigger gave.
  Trigger(Timing timing, Handling handling, std::optional<TimePoint> start);

  /// Without a key, a trigger takes its job's.
  [[nodiscard]] Trigger with_key(Key key) const;
  /// Entries that are added to the job's, and win over them.
  [[nodiscard]] Trigger with_data(JobData data) const;
  [[nodiscard]] Trigger with_description(std::string description) const;
  /// Among due firings, the higher priority goes first.
  [[nodiscard]] Trigger with_priority(int priority) const;

  /// No slot is before `start`, and intervals count from it. The default is the moment it is scheduled.
  [[nodiscard]] Trigger starting_at(AnyTime start) const;
  /// The start is `delay` after the moment it is scheduled.
  [[nodiscard]] Trigger starting_after(AnyDuration delay) const;
  /// No slot is after `end`.
  [[nodiscard]] Trigger ending_at(AnyTime end) const;
  /// It finishes after `runs` firings in all. Slots that were skipped do not count.
  [[nodiscard]] Trigger times(std::int64_t runs) const;
  /// Delays every slot by one amount below `spread`, which depends on the trigger's key alone.
  [[nodiscard]] Trigger with_jitter(AnyDuration spread) const;
  /// Applies the calendar that Scheduler::add_calendar stored under `name`.
  [[nodiscard]] Trigger with_calendar(std::string name, IfExcluded if_excluded = IfExcluded::skip) const;

  [[nodiscard]] Trigger on_misfire(MisfirePolicy policy) const;
  /// A slot that cannot start within `lateness` is dropped, whatever the misfire policy.
  [[nodiscard]] Trigger with_max_lateness(AnyDuration lateness) const;

  const std::optional<Key>& key() const { return key_; }
  const JobData& data() const { return data_; }
  const std::optional<TimePoint>& start() const { return start_; }
  const Schedule& schedule() const { return *timing_.schedule; }
  const Timing& timing() const { return timing_; }
  const Handling& handling() const { return handling_; }

  /// Previews. A trigger with no start is taken as scheduled at `after` or `from`. Jitter counts once it has a key,
  /// and a calendar when you pass it; Scheduler::next_times previews a stored trigger with both.
  std::optional<TimePoint> next_after(AnyTime after, const Calendar* calendar = nullptr) const;
  std::vector<TimePoint> next_times(AnyTime after, std::size_t count, const Calendar* calendar = nullptr) const;
  /// From `from` to `to`, both included. Throws InvalidArgument for more than limits::page_size times.
  std::vector<TimePoint> times_between(AnyTime from, AnyTime to, const Calendar* calendar = nullptr) const;

  /// The whole timing in English: "Every 15 minutes, 4 times, except on calendar \"holidays\"".
  std::string describe() const;

  /// Compares as written.
  friend bool operator==(const Trigger&, const Trigger&) = default;

 private:
  friend struct TriggerRecord;

  std::optional<Key> key_;
  JobData data_;
  std::optional<TimePoint> start_;
  Timing timing_;
  Handling handling_;
};

}  // namespace tickwork
