#include <tickwork/schedule.hpp>

#include "walk_slots.hpp"

namespace tickwork {

Slots Schedule::slots_until(TimePoint first, TimePoint until, TimePoint start) const {
  if (recurrence() != Recurrence::grid) return {first, 1};
  return detail::walk_slots(first, until, [&](TimePoint after) { return next_after(after, start); });
}

}  // namespace tickwork
