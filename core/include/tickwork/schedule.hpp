#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

/// How a schedule gets from one slot to the next.
enum class Recurrence : std::uint8_t {
  once,       ///< It has one slot.
  grid,       ///< Its slots depend on its start alone, as with cron or a fixed rate.
  after_run,  ///< The next slot is counted from the end of the last run, as with a fixed delay.
};

/// A run of consecutive slots.
struct Slots {
  TimePoint last;
  std::uint64_t count = 1;

  friend bool operator==(const Slots&, const Slots&) = default;
};

/// The times ("slots") at which a trigger is due: an immutable value, safe to use from any thread. It must not read
/// a clock or call a Scheduler. For a kind of your own to persist, see register_schedule_kind.
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// The name under which it is stored, such as "cron".
  virtual std::string_view kind() const = 0;
  /// What the user wrote. Two declarations are the same when their kinds and parameters are.
  virtual JobData parameters() const = 0;
  /// What was filled in where the user was silent, such as the machine's zone. Stored, and never compared.
  virtual JobData resolved() const { return {}; }
  virtual Recurrence recurrence() const { return Recurrence::grid; }

  /// The first slot strictly after `after` and not before `start`, up to latest_time.
  /// With Recurrence::after_run, an `after` at or past `start` is the end of the last run.
  virtual std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const = 0;

  /// The slots from `first`, which counts as one, up to and including `until`. The default walks them; past 100,000
  /// it still finds the last, but stops counting.
  virtual Slots slots_until(TimePoint first, TimePoint until, TimePoint start) const;

  /// In English, to follow the word "Runs": "every 15 minutes", "at 02:30 every day, Europe/Berlin time".
  virtual std::string describe() const = 0;
};

/// The schedule of every one-shot: its only slot is the start.
std::shared_ptr<const Schedule> once_schedule();

}  // namespace tickwork
