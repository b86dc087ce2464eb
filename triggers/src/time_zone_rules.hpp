#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tickwork::detail {

/// After 400 years, dates fall on the same weekdays again, and so does any rule that is written in them.
inline constexpr std::chrono::years calendar_cycle{400};

/// A stretch of time, from `begin` up to `end`, in which a zone's clocks are not changed.
struct ZoneSpan {
  std::chrono::sys_seconds begin;
  std::chrono::sys_seconds end;
  std::chrono::seconds offset;
  std::chrono::seconds offset_before;
};

/// The clock changes of one zone, laid out so that finding one takes constant time.
class ZoneRules {
 public:
  /// Loads each zone once, and keeps it for the life of the process. Throws InvalidArgument.
  static const ZoneRules& named(std::string_view name);

  const std::string& name() const { return name_; }
  ZoneSpan span_at(std::chrono::sys_seconds time) const;

 private:
  struct Change {
    std::chrono::sys_seconds time;
    std::chrono::seconds offset;
  };

  explicit ZoneRules(std::string_view name);
  ZoneSpan listed_span_at(std::chrono::sys_seconds time) const;

  std::string name_;
  /// The first and the last stand for the beginning and the end of time.
  std::vector<Change> changes_;
  /// For each half year from the first real change to the last, the change that is in force at its start.
  std::vector<std::uint32_t> index_;
  /// From here on, changes are not listed: they are those of a calendar_cycle before.
  std::chrono::sys_seconds repeats_from_;
};

/// The IANA name of the machine's zone. Throws InvalidArgument if it has none.
std::string machine_zone_name();

}  // namespace tickwork::detail
