#include <fmt/core.h>

#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork {
namespace {

Duration not_negative(std::string_view what, AnyDuration duration) {
  if (duration.get() >= Duration::zero()) return duration.get();
  throw InvalidArgument{fmt::format("a trigger's {} must not be negative: {}", what, format_duration(duration.get()))};
}

}  // namespace

bool operator==(const Timing& a, const Timing& b) {
  if (a.delay != b.delay || a.end != b.end || a.times != b.times || a.jitter != b.jitter || a.calendar != b.calendar ||
      a.if_excluded != b.if_excluded) {
    return false;
  }
  return a.schedule == b.schedule ||
         (a.schedule->kind() == b.schedule->kind() && a.schedule->parameters() == b.schedule->parameters());
}

Trigger::Trigger(std::shared_ptr<const Schedule> schedule, std::optional<TimePoint> start) : start_{start} {
  if (!schedule) throw InvalidArgument{"a trigger needs a schedule"};
  timing_.schedule = std::move(schedule);
}

Trigger::Trigger(Timing timing, Handling handling, std::optional<TimePoint> start)
    : start_{start}, timing_{std::move(timing)}, handling_{std::move(handling)} {
  if (!timing_.schedule) throw InvalidArgument{"a trigger needs a schedule"};
}

Trigger Trigger::with_key(Key key) const {
  check_name("the trigger's name", key.name);
  check_name("the trigger's group", key.group);
  Trigger changed = *this;
  changed.key_ = std::move(key);
  return changed;
}

Trigger Trigger::with_data(JobData data) const {
  check_size("the trigger's data", data);
  Trigger changed = *this;
  changed.data_ = std::move(data);
  return changed;
}

Trigger Trigger::with_description(std::string description) const {
  if (description.size() > limits::description_bytes || !is_utf8(description)) {
    throw InvalidArgument{
        fmt::format("a trigger's description must be UTF-8 of at most {} bytes", limits::description_bytes)};
  }
  Trigger changed = *this;
  changed.handling_.description = std::move(description);
  return changed;
}

Trigger Trigger::with_priority(int priority) const {
  Trigger changed = *this;
  changed.handling_.priority = priority;
  return changed;
}

Trigger Trigger::starting_at(AnyTime start) const {
  Trigger changed = *this;
  changed.start_ = start.get();
  changed.timing_.delay = {};
  return changed;
}

Trigger Trigger::starting_after(AnyDuration delay) const {
  Trigger changed = *this;
  changed.start_.reset();
  // As with a time in the past, a delay that has run out means now.
  changed.timing_.delay = std::max(delay.get(), Duration::zero());
  return changed;
}

Trigger Trigger::ending_at(AnyTime end) const {
  Trigger changed = *this;
  changed.timing_.end = end.get();
  return changed;
}

Trigger Trigger::times(std::int64_t runs) const {
  if (runs < 1) throw InvalidArgument{fmt::format("a trigger's count of runs must be at least 1, and not {}", runs)};
  Trigger changed = *this;
  changed.timing_.times = static_cast<std::uint64_t>(runs);
  return changed;
}

Trigger Trigger::with_jitter(AnyDuration spread) const {
  Trigger changed = *this;
  changed.timing_.jitter = not_negative("jitter", spread);
  return changed;
}

Trigger Trigger::with_calendar(std::string name, IfExcluded if_excluded) const {
  check_name("the calendar's name", name);
  Trigger changed = *this;
  changed.timing_.calendar = std::move(name);
  changed.timing_.if_excluded = if_excluded;
  return changed;
}

Trigger Trigger::on_misfire(MisfirePolicy policy) const {
  Trigger changed = *this;
  changed.handling_.misfire_policy = policy;
  return changed;
}

Trigger Trigger::with_max_lateness(AnyDuration lateness) const {
  if (lateness.get() <= Duration::zero()) throw InvalidArgument{"a trigger's maximum lateness must be positive"};
  Trigger changed = *this;
  changed.handling_.max_lateness = lateness.get();
  return changed;
}

}  // namespace tickwork
