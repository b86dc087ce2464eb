#pragma once

#include <memory>
#include <optional>
#include <tickwork/clock.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork::detail {

/// A step back of the wall clock by more than this is a correction, after which schedules are planned again.
inline constexpr Duration largest_small_step = std::chrono::hours{3};

/// When a Timer's task runs again. Times count from the epoch of the task's clock. It is used by one thread at a
/// time, with no lock held, since it may call the user's schedule.
class Repetition {
 public:
  enum class Verdict : std::uint8_t { skip, run, run_last };

  virtual ~Repetition() = default;

  /// The time of the next run, if any: asked once at first, and then after each begin() and its run.
  virtual std::optional<Duration> next(const Clock& clock) = 0;
  /// That time has come, or the clock was corrected.
  virtual Verdict begin(const Clock& /*clock*/) { return Verdict::run; }
};

/// These two count on the steady clock.
std::unique_ptr<Repetition> repeat_at_rate(Duration first, Duration period);
std::unique_ptr<Repetition> repeat_with_delay(Duration first, Duration delay);

/// Counts on the wall clock.
std::unique_ptr<Repetition> repeat_by_trigger(const Trigger& trigger, std::shared_ptr<const Calendar> calendar,
                                              TimePoint now);

}  // namespace tickwork::detail
