#include <fmt/core.h>

#include <algorithm>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>
#include <tickwork/trigger.hpp>

#include "plan.hpp"

namespace tickwork {
namespace {

/// Up to `count` times, after `after` and up to `until`, of a trigger that is scheduled at `now`.
std::vector<TimePoint> preview_times(const Trigger& trigger, const Calendar* calendar, TimePoint now, TimePoint after,
                                     TimePoint until, std::uint64_t count) {
  const Timing& timing = trigger.timing();
  const auto& key = trigger.key();
  const TimePoint start = trigger.start().value_or(now + timing.delay);
  const Duration jitter = key ? detail::jitter_for(key->group, key->name, timing.jitter) : Duration::zero();
  const detail::Plan plan{timing, start, jitter, calendar};

  if (timing.times) {
    // A calendar can move a time to before the start, but not to before the trigger was scheduled.
    const auto first = plan.next_after((trigger.start() ? earliest_time : now) - Duration{1});
    const std::uint64_t past = first && *first <= after ? plan.slots_until(*first, after).count : 0;
    count = std::min(count, *timing.times - std::min(past, *timing.times));
  }
  // Runs are taken to last no time, and one that has begun to have ended now.
  if (trigger.schedule().recurrence() == Recurrence::after_run && after >= start + jitter) after = now;

  std::vector<TimePoint> times;
  while (times.size() < count) {
    const auto next = plan.next_after(after);
    if (!next || *next > until) break;
    after = times.emplace_back(*next);
  }
  return times;
}

std::string describe_start(const Trigger& trigger) {
  const bool once = trigger.schedule().recurrence() == Recurrence::once;
  if (trigger.start()) return (once ? " at " : ", from ") + format_time(*trigger.start());
  if (trigger.timing().delay == Duration::zero()) return once ? ", as soon as it is scheduled" : "";
  return fmt::format(", {}{} after it is scheduled", once ? "" : "from ", format_duration(trigger.timing().delay));
}

std::string describe_calendar_use(const Timing& timing) {
  if (timing.calendar.empty()) return {};
  const std::string name = printable(timing.calendar);
  if (timing.if_excluded == IfExcluded::skip) return fmt::format(", except on calendar \"{}\"", name);
  return fmt::format(", moved to the {} business day of calendar \"{}\"",
                     timing.if_excluded == IfExcluded::next_business_day ? "next" : "previous", name);
}

}  // namespace

std::optional<TimePoint> Trigger::next_after(AnyTime after, const Calendar* calendar) const {
  const auto times = next_times(after, 1, calendar);
  return times.empty() ? std::nullopt : std::optional{times.front()};
}

std::vector<TimePoint> Trigger::next_times(AnyTime after, std::size_t count, const Calendar* calendar) const {
  if (count > limits::page_size) {
    throw InvalidArgument{fmt::format("a preview holds at most {} times, and not {}", limits::page_size, count)};
  }
  return preview_times(*this, calendar, after.get(), after.get(), latest_time, count);
}

std::vector<TimePoint> Trigger::times_between(AnyTime from, AnyTime to, const Calendar* calendar) const {
  auto times = preview_times(*this, calendar, from.get(), from.get() - Duration{1}, to.get(), limits::page_size + 1);
  if (times.size() <= limits::page_size) return times;
  throw InvalidArgument{fmt::format("the trigger fires more than {} times from {} to {}: ask for a shorter range",
                                    limits::page_size, format_time(from.get()), format_time(to.get()))};
}

std::string Trigger::describe() const {
  std::string text = schedule().describe() + describe_start(*this);
  if (timing_.end) text += ", until " + format_time(*timing_.end);
  if (timing_.times) text += *timing_.times == 1 ? ", 1 time" : fmt::format(", {} times", *timing_.times);
  if (timing_.jitter > Duration::zero()) text += ", delayed by up to " + format_duration(timing_.jitter);
  text += describe_calendar_use(timing_);
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

}  // namespace tickwork
