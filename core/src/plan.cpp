#include "plan.hpp"

#include <algorithm>

#include "walk_slots.hpp"

namespace tickwork::detail {
namespace {

using LocalDay = std::chrono::local_days;
constexpr Duration one_tick{1};
constexpr std::chrono::days one_day{1};

/// A search that has leapt over this many excluded times takes it that all are.
constexpr int most_leaps = 100'000;
/// A time with no business day this near is dropped.
constexpr std::chrono::days longest_move{366};

/// A schedule's slots, each delayed by the jitter.
struct JitteredSlots {
  const Schedule& schedule;
  TimePoint start;
  Duration jitter;

  std::optional<TimePoint> first_from(TimePoint from) const {
    const auto slot = schedule.next_after(std::max(from - jitter, earliest_time) - one_tick, start);
    return slot ? std::optional{*slot + jitter} : std::nullopt;
  }
};

/// The first point from `low` to `high` at which `holds`, which stays true from there on, is true; else `high`.
template <class Point, class Predicate>
Point first_where(Point low, Point high, Predicate holds) {
  while (low < high) {
    const Point middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + typename Point::duration{1};
    }
  }
  return low;
}

std::optional<TimePoint> first_included(const JitteredSlots& slots, const Calendar& calendar, TimePoint from,
                                        TimePoint end) {
  for (int leaps = 0; leaps < most_leaps; ++leaps) {
    const auto time = slots.first_from(from);
    if (!time || *time > end) break;
    const auto included = calendar.next_included(*time);
    if (!included || included == time) return included;
    from = *included;
  }
  return std::nullopt;
}

/// Finds times when those of wholly excluded days move to a business day. It goes from one business day to the next,
/// and asks each day that moves there for one time only, so the schedule's frequency costs nothing.
class BusinessDaySearch {
 public:
  BusinessDaySearch(const JitteredSlots& slots, const Calendar& calendar, IfExcluded direction)
      : slots_{slots}, calendar_{calendar}, forward_{direction == IfExcluded::next_business_day} {}

  std::optional<TimePoint> first_from(TimePoint from, TimePoint end) {
    while (from <= end && ++leaps_ < most_leaps) {
      const auto open = calendar_.next_included(from);
      if (!open || *open > end) break;
      const LocalDay day = day_of(*open);
      const Days moved = days_moved_to(day);
      if (const auto time = first_on(day, moved, *open)) {
        if (*time > end) break;
        if (calendar_.includes(*time)) return time;
        from = *time;
        continue;
      }
      const auto later = slots_.first_from(start_of(std::max(moved.end, day + one_day)));
      if (!later || *later > latest_time) break;
      const LocalDay landing = forward_ ? day_of(*later) : excluded_since(day_of(*later) + one_day) - one_day;
      from = std::max(start_of(std::max(landing, day + one_day)), *open + one_tick);
    }
    return std::nullopt;
  }

 private:
  struct Days {
    LocalDay begin;
    LocalDay end;
  };

  LocalDay day_of(TimePoint time) const { return std::chrono::floor<std::chrono::days>(calendar_.to_local(time)); }
  TimePoint start_of(LocalDay day) const { return calendar_.from_local(day); }
  Duration offset_at(TimePoint time) const {
    return calendar_.to_local(time).time_since_epoch() - time.time_since_epoch();
  }

  /// The first of the wholly excluded days that come just before `day`; `day` itself if there is none.
  LocalDay excluded_since(LocalDay day) const {
    const auto all_excluded = [&, end = start_of(day)](LocalDay first) {
      return calendar_.next_included(std::max(start_of(first), earliest_time)).value_or(end) >= end;
    };
    std::chrono::days reach = one_day;
    while (reach < longest_move && all_excluded(day - reach)) reach *= 2;
    return first_where(day - std::min(reach, longest_move), day - reach / 2, all_excluded);
  }

  Days days_moved_to(LocalDay day) const {
    if (forward_) return {excluded_since(day), day};
    const LocalDay limit = day + one_day + longest_move;
    const auto open = calendar_.next_included(std::min(start_of(day + one_day), latest_time));
    return {day + one_day, open ? std::min(day_of(*open), limit) : limit};
  }

  /// The first time from `from` on that is on `day` or moves there.
  std::optional<TimePoint> first_on(LocalDay day, Days moved, TimePoint from) {
    const TimePoint day_end = start_of(day + one_day);
    TimePoint first = slots_.first_from(from).value_or(day_end);
    if (moved.begin < moved.end) {
      const Duration earliest = first_reading_from(from) - day;
      for (LocalDay source = moved.begin; source < moved.end; source += one_day, ++leaps_) {
        if (const auto time_of_day = first_time_of_day(source, earliest)) {
          first = std::min(first, calendar_.from_local(day + *time_of_day));
        }
      }
    }
    return first < day_end ? std::optional{first} : std::nullopt;
  }

  /// The lowest reading of the wall clock that stands for `time` or later.
  Calendar::LocalTime first_reading_from(TimePoint time) const {
    const auto reaches = [&](Calendar::LocalTime reading) { return calendar_.from_local(reading) >= time; };
    const Calendar::LocalTime reading = calendar_.to_local(time);
    if (reaches(reading) && !reaches(reading - one_tick)) return reading;
    return first_where(reading - one_day, reading + one_day, reaches);
  }

  /// The lowest time of day, from `earliest` on, that `day` has. The two sides of a clock change are searched apart.
  std::optional<Duration> first_time_of_day(LocalDay day, Duration earliest) const {
    const TimePoint begin = start_of(day);
    const TimePoint end = start_of(day + one_day);
    const auto has_changed = [&, offset = offset_at(begin)](TimePoint time) { return offset_at(time) != offset; };
    const TimePoint change = has_changed(end - one_tick) ? first_where(begin, end, has_changed) : end;
    std::optional<Duration> lowest;
    for (const auto& [from, until] : {std::pair{begin, change}, std::pair{change, end}}) {
      if (from >= until) continue;
      const TimePoint midnight{day.time_since_epoch() - offset_at(from)};
      const auto time = slots_.first_from(std::max(from, midnight + earliest));
      if (time && *time < until) lowest = std::min(lowest.value_or(Duration::max()), *time - midnight);
    }
    return lowest;
  }

  const JitteredSlots& slots_;
  const Calendar& calendar_;
  bool forward_;
  int leaps_ = 0;
};

}  // namespace

Duration jitter_for(std::string_view group, std::string_view name, Duration spread) {
  if (spread <= Duration::zero()) return Duration::zero();
  // Stored triggers depend on every constant here. The multiplier is 2^64 divided by the golden ratio.
  std::uint64_t hash = 0;
  const auto mix = [&hash](std::uint64_t value) {
    hash = (hash + value + 1) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32U;
  };
  for (const std::string_view part : {group, name}) {
    for (const char byte : part) mix(static_cast<unsigned char>(byte));
    mix(part.size() << 8U);
  }
  mix(0);
  return Duration{static_cast<Duration::rep>(hash % static_cast<std::uint64_t>(spread.count()))};
}

std::optional<TimePoint> Plan::next_after(TimePoint after) const {
  const JitteredSlots slots{*timing_.schedule, start_, jitter_};
  const TimePoint from = std::max(after + one_tick, earliest_time);
  const TimePoint end = timing_.end.value_or(latest_time);
  if (from > end) return std::nullopt;
  if (calendar_ && slots.schedule.recurrence() != Recurrence::after_run) {
    if (timing_.if_excluded == IfExcluded::skip) return first_included(slots, *calendar_, from, end);
    return BusinessDaySearch{slots, *calendar_, timing_.if_excluded}.first_from(from, end);
  }
  auto time = slots.first_from(from);
  if (calendar_ && time && *time <= end) time = calendar_->next_included(*time);
  return time && *time <= end ? time : std::nullopt;
}

Slots Plan::slots_until(TimePoint first, TimePoint until) const {
  until = std::min(until, timing_.end.value_or(latest_time));
  if (until <= first || timing_.schedule->recurrence() != Recurrence::grid) return {first, 1};
  if (calendar_) return walk_slots(first, until, [this](TimePoint after) { return next_after(after); });
  const Slots slots = timing_.schedule->slots_until(first - jitter_, until - jitter_, start_);
  return {slots.last + jitter_, slots.count};
}

}  // namespace tickwork::detail
