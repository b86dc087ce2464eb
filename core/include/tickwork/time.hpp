#pragma once

#include <chrono>
#include <string>
#include <type_traits>

namespace tickwork {

using Duration = std::chrono::microseconds;
using TimePoint = std::chrono::sys_time<Duration>;

/// Times run from year 1 to year 9999, UTC. Adding any accepted duration to any accepted time cannot overflow.
inline constexpr TimePoint earliest_time = std::chrono::sys_days{std::chrono::year{1} / 1 / 1};
inline constexpr TimePoint latest_time = std::chrono::sys_days{std::chrono::year{10000} / 1 / 1} - Duration{1};
inline constexpr Duration longest_duration = latest_time - earliest_time;

namespace detail {

[[noreturn]] void throw_duration_out_of_range();
[[noreturn]] void throw_time_out_of_range();

template <class Rep, class Period>
constexpr bool is_within(std::chrono::duration<Rep, Period> value, Duration low, Duration high) {
  const long double micros = std::chrono::duration<long double, std::micro>{value}.count();
  return micros >= static_cast<long double>(low.count()) && micros <= static_cast<long double>(high.count());
}

template <class Rep, class Period>
constexpr Duration round_up(std::chrono::duration<Rep, Period> value) {
  if constexpr (std::is_convertible_v<decltype(value), Duration>) {
    return value;
  } else {
    const long double micros = std::chrono::duration<long double, std::micro>{value}.count();
    const auto whole = static_cast<Duration::rep>(micros);
    return Duration{static_cast<long double>(whole) < micros ? whole + 1 : whole};
  }
}

}  // namespace detail

/// Takes any std::chrono duration, rounded up to microseconds. Throws InvalidArgument past longest_duration.
class AnyDuration {
 public:
  constexpr AnyDuration() = default;

  template <class Rep, class Period>
  constexpr AnyDuration(std::chrono::duration<Rep, Period> value)
      : in_months_{std::ratio_divide<Period, std::chrono::months::period>::den == 1} {
    if (!detail::is_within(value, -longest_duration, longest_duration)) detail::throw_duration_out_of_range();
    value_ = detail::round_up(value);
  }

  constexpr Duration get() const { return value_; }
  /// Whether it was given as std::chrono::months or years, which are averages and not calendar units.
  constexpr bool in_months() const { return in_months_; }

  friend constexpr bool operator==(AnyDuration a, AnyDuration b) { return a.value_ == b.value_; }

 private:
  Duration value_{};
  bool in_months_ = false;
};

/// Takes any std::chrono time point, rounded up to microseconds. Throws InvalidArgument outside years 1 to 9999.
class AnyTime {
 public:
  template <class Unit>
  constexpr AnyTime(std::chrono::sys_time<Unit> value) {
    if (!detail::is_within(value.time_since_epoch(), earliest_time.time_since_epoch(),
                           latest_time.time_since_epoch())) {
      detail::throw_time_out_of_range();
    }
    value_ = TimePoint{detail::round_up(value.time_since_epoch())};
  }

  /// A time on another clock is placed as far from the system clock's now as it is from that clock's.
  template <class OtherClock, class Unit>
    requires(!std::is_same_v<OtherClock, std::chrono::system_clock>)
  AnyTime(std::chrono::time_point<OtherClock, Unit> value) {
    if (value == decltype(value)::max()) detail::throw_time_out_of_range();
    const Duration ahead = AnyDuration{value.time_since_epoch()}.get() -
                           std::chrono::floor<Duration>(OtherClock::now().time_since_epoch());
    value_ = AnyTime{std::chrono::ceil<Duration>(std::chrono::system_clock::now()) + ahead}.get();
  }

  constexpr TimePoint get() const { return value_; }

 private:
  TimePoint value_{};
};

/// ISO 8601 in UTC, with a fraction only where there is one: "2027-03-01T00:00:00Z", "2027-03-01T00:00:00.250Z".
std::string format_time(TimePoint time);

/// The exact value in few words: "1h 30m", "2d", "250ms".
std::string format_duration(Duration duration);

}  // namespace tickwork
