#pragma once

#include <cstdint>
#include <tickwork/time_zone.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork {

enum class IntervalUnit : std::uint8_t { second, minute, hour, day, week, month, year };

/// Fires at its start, and then every so many days, weeks, months or years at the same time on a zone's clocks.
///
///     CalendarIntervalTrigger{1, IntervalUnit::month, "Europe/Berlin"}.starting_at(first_payday)
///
/// Every slot counts from the start: monthly from 31 January is 28 February, and then 31 March. A time that the clocks
/// skip fires when the gap ends, and one that they repeat fires once. Seconds, minutes and hours are elapsed time.
class CalendarIntervalTrigger : public Trigger {
 public:
  /// With no zone, it is the machine's. Throws InvalidArgument unless the interval is positive and under 9,999 years.
  CalendarIntervalTrigger(std::int64_t interval, IntervalUnit unit, TimeZone zone = {});
};

}  // namespace tickwork
