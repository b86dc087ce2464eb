#pragma once

#include <chrono>
#include <optional>
#include <tickwork/time_zone.hpp>
#include <tickwork/trigger.hpp>
#include <vector>

namespace tickwork {

/// A part of the day on a zone's clocks. Both ends are times since midnight, under 24 hours, and both are included.
struct DailyWindow {
  AnyDuration from{};
  /// Unset, it is the end of the day. Before `from`, it is on the day after.
  std::optional<AnyDuration> to{};
  /// The days on which the window opens. Empty means all.
  std::vector<std::chrono::weekday> days{};
  /// The default is the machine's.
  TimeZone zone{};
};

/// Fires when a daily window opens, and at every interval after that until it closes.
///
///     DailyTimeIntervalTrigger{45min, {.from = 9h, .to = 17h, .days = {Monday, Friday}, .zone = "Europe/Berlin"}}
///
/// The times are read on the wall clock. Those that it skips become one firing when the gap ends, and those that it
/// repeats fire in both passes, unless the window holds only one.
class DailyTimeIntervalTrigger : public Trigger {
 public:
  /// Throws InvalidArgument unless `interval` is positive and at most 24 hours.
  explicit DailyTimeIntervalTrigger(AnyDuration interval, const DailyWindow& window = {});
};

}  // namespace tickwork
