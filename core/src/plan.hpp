#pragma once

#include <optional>
#include <string_view>
#include <tickwork/trigger.hpp>

namespace tickwork::detail {

/// The fixed delay, below `spread`, of the trigger with this key. The same on every machine and in every release.
Duration jitter_for(std::string_view group, std::string_view name, Duration spread);

/// The times at which one trigger really fires: its schedule with the end, the calendar and the jitter applied.
/// The count of runs is the caller's business. `timing` and `calendar` must outlive it.
class Plan {
 public:
  Plan(const Timing& timing, TimePoint start, Duration jitter, const Calendar* calendar)
      : timing_{timing}, start_{start}, jitter_{jitter}, calendar_{calendar} {}

  /// The first time strictly after `after`; none if the calendar excludes all that is left. Never hangs.
  std::optional<TimePoint> next_after(TimePoint after) const;

  /// The times from `first`, which counts as one, up to and including `until`.
  Slots slots_until(TimePoint first, TimePoint until) const;

 private:
  const Timing& timing_;
  TimePoint start_;
  Duration jitter_;
  const Calendar* calendar_;
};

}  // namespace tickwork::detail
