#include <tickwork/schedule.hpp>

#include "walk_slots.hpp"

namespace tickwork {
namespace {

class OnceSchedule final : public Schedule {
 public:
  std::string_view kind() const override { return "once"; }
  JobData parameters() const override { return {}; }
  Recurrence recurrence() const override { return Recurrence::once; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return after < start && start <= latest_time ? std::optional{start} : std::nullopt;
  }
  Slots slots_until(TimePoint first, TimePoint, TimePoint) const override { return {first, 1}; }
  std::string describe() const override { return "once"; }
};

}  // namespace

std::shared_ptr<const Schedule> once_schedule() {
  // The pointer owns nothing, so copies touch no shared counter, and it outlives triggers in static storage.
  static const auto* const schedule = new OnceSchedule;
  return {std::shared_ptr<void>{}, schedule};
}

Slots Schedule::slots_until(TimePoint first, TimePoint until, TimePoint start) const {
  if (recurrence() != Recurrence::grid) return {first, 1};
  return detail::walk_slots(first, until, [&](TimePoint after) { return next_after(after, start); });
}

}  // namespace tickwork
