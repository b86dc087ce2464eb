#pragma once

#include <tickwork/schedule.hpp>

namespace tickwork::detail {

/// Schedule::slots_until for the times that `next_after` gives.
template <class NextAfter>
Slots walk_slots(TimePoint first, TimePoint until, NextAfter next_after) {
  constexpr std::uint64_t most_counted = 100'000;
  Slots slots{first, 1};
  for (; slots.count < most_counted; ++slots.count) {
    const std::optional<TimePoint> next = next_after(slots.last);
    if (!next || *next > until) return slots;
    slots.last = *next;
  }
  // Bisects for the last: there is none after `bound`.
  for (TimePoint bound = until; slots.last < bound;) {
    const TimePoint middle = slots.last + (bound - slots.last) / 2;
    const std::optional<TimePoint> next = next_after(middle);
    if (next && *next > middle && *next <= until) {
      slots.last = *next;
    } else {
      bound = middle;
    }
  }
  return slots;
}

}  // namespace tickwork::detail
