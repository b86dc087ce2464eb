#pragma once

#include <tickwork/trigger.hpp>

namespace tickwork {

/// Fires once, or at an interval of elapsed time.
///
///     SimpleTrigger::every(15min).starting_after(1h).times(4)
class SimpleTrigger : public Trigger {
 public:
  /// Once, at `time`; at once if that has passed.
  static SimpleTrigger at(AnyTime time);
  /// Once, `delay` after it is scheduled.
  static SimpleTrigger after(AnyDuration delay);

  /// At its start, and at every multiple of `interval` after it, however long the runs take.
  /// Throws InvalidArgument unless `interval` is positive, and for months and years: see CalendarIntervalTrigger.
  static SimpleTrigger every(AnyDuration interval);
  /// At its start, and then `delay` after the end of each run. It refuses what `every` refuses.
  static SimpleTrigger fixed_delay(AnyDuration delay);

 private:
  using Trigger::Trigger;
};

}  // namespace tickwork
