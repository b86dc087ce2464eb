#include <algorithm>
#include <tickwork/calendars.hpp>

#include "time_zone_rules.hpp"

namespace tickwork {

std::optional<TimePoint> ZonedCalendar::next_included(TimePoint time) const {
  using std::chrono::seconds;
  // A clock change can skip the reading that was found, or bring back an earlier one, so the search starts again there.
  while (time <= latest_time) {
    const detail::ZoneSpan span = zone_.rules().span_at(std::chrono::floor<seconds>(time));
    const auto reading = next_included_reading(LocalTime{time.time_since_epoch() + span.offset});
    if (!reading) break;
    const TimePoint next{reading->time_since_epoch() - span.offset};
    if (std::chrono::floor<seconds>(next) < span.end) return next <= latest_time ? std::optional{next} : std::nullopt;
    // Changes that lie far from both ends make no difference.
    constexpr std::chrono::days margin{2};
    time =
        span.end - std::chrono::floor<seconds>(time) < margin ? span.end : std::max<TimePoint>(span.end, next - margin);
  }
  return std::nullopt;
}

}  // namespace tickwork
