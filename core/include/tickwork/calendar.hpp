#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

/// Times at which a trigger must not fire: an immutable value, safe to use from any thread.
class Calendar {
 public:
  using LocalTime = std::chrono::local_time<Duration>;

  virtual ~Calendar() = default;

  /// The name under which it is stored, such as "holiday".
  virtual std::string_view kind() const = 0;
  /// Everything needed to build it again, its zone included.
  virtual JobData parameters() const = 0;

  /// The first instant at or after `time` that is not excluded, if there is one. It always returns promptly.
  virtual std::optional<TimePoint> next_included(TimePoint time) const = 0;
  bool includes(TimePoint time) const { return next_included(time) == time; }

  /// Between instants and the wall clock of the calendar's zone, so that a firing can move by whole days.
  virtual LocalTime to_local(TimePoint time) const = 0;
  virtual TimePoint from_local(LocalTime time) const = 0;

  /// In English, to follow the word "Excludes": "Saturdays and Sundays".
  virtual std::string describe() const = 0;
};

}  // namespace tickwork
