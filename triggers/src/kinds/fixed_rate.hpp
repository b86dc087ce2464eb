#pragma once

#include <optional>
#include <string>
#include <tickwork/schedule.hpp>

namespace tickwork::detail {

/// The first of `start`, `start + interval` and so on that is strictly after `after`.
inline std::optional<TimePoint> next_multiple(TimePoint after, TimePoint start, Duration interval) {
  const TimePoint next = after < start ? start : after + interval - (after - start) % interval;
  return next <= latest_time ? std::optional{next} : std::nullopt;
}

/// Schedule::slots_until for those times.
inline Slots multiples_until(TimePoint first, TimePoint until, TimePoint start, Duration interval) {
  const auto second = next_multiple(first, start, interval);
  if (!second || *second > until) return {first, 1};
  const auto more = (until - *second) / interval;
  return {*second + more * interval, static_cast<std::uint64_t>(more) + 2};
}

/// Throws InvalidArgument unless `interval` is positive and has a fixed length.
Duration checked_interval(AnyDuration interval);

/// "every hour", "every 90 minutes", "every 1s 500ms".
std::string describe_every(Duration interval);

}  // namespace tickwork::detail
