#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <tickwork/time.hpp>

namespace tickwork {

namespace detail {
class ZoneRules;
}

/// What a wall clock reads, in no particular zone.
using LocalTime = std::chrono::local_time<Duration>;

/// The instants at which a zone's clocks read some local time.
struct LocalLookup {
  enum class Kind : std::uint8_t { unique, skipped, repeated };

  Kind kind = Kind::unique;
  /// The two passes of a repeated time. Otherwise they are equal: for a skipped time, the first instant after the gap.
  TimePoint first;
  TimePoint second;
};

/// A zone of the IANA database, such as "Europe/Berlin". Cheap to copy, and safe to use from any thread.
///
/// A name that the machine's database lacks is an InvalidArgument. UTC needs no database.
class TimeZone {
 public:
  /// The machine's zone, under its IANA name: that of the variable TZ, or else of /etc/localtime.
  TimeZone();
  /// An empty name means the machine's zone.
  TimeZone(std::string_view name);
  TimeZone(const std::string& name) : TimeZone{std::string_view{name}} {}
  TimeZone(const char* name) : TimeZone{std::string_view{name ? name : ""}} {}

  static TimeZone utc();
  /// The zone that was the machine's when its name was stored.
  static TimeZone resolved(std::string_view name);

  const std::string& name() const;
  /// Whether the user named it. If not, it is or was the machine's.
  bool given() const { return given_; }

  /// How far the zone's clocks are ahead of UTC.
  std::chrono::seconds offset(TimePoint time) const;
  LocalTime to_local(TimePoint time) const { return LocalTime{time.time_since_epoch() + offset(time)}; }
  /// A skipped time gives the first instant after the gap, and a repeated time its first pass.
  TimePoint from_local(LocalTime local) const { return lookup(local).first; }
  LocalLookup lookup(LocalTime local) const;

  /// For the library's own searches.
  const detail::ZoneRules& rules() const { return *rules_; }

  /// Equal zones have the same name, and were both given or both not.
  friend bool operator==(const TimeZone&, const TimeZone&) = default;

 private:
  const detail::ZoneRules* rules_;
  bool given_;
};

}  // namespace tickwork
