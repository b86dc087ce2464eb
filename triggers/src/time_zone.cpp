#include <tickwork/error.hpp>
#include <tickwork/time_zone.hpp>

#include "time_zone_rules.hpp"

namespace tickwork {

TimeZone::TimeZone() : TimeZone{std::string_view{}} {}

TimeZone::TimeZone(std::string_view name)
    : rules_{name.empty() ? &detail::ZoneRules::named(detail::machine_zone_name()) : &detail::ZoneRules::named(name)},
      given_{!name.empty()} {}

TimeZone TimeZone::utc() {
  static const TimeZone zone{"UTC"};
  return zone;
}

TimeZone TimeZone::resolved(std::string_view name) {
  TimeZone zone{name};
  zone.given_ = false;
  return zone;
}

const std::string& TimeZone::name() const { return rules_->name(); }

std::chrono::seconds TimeZone::offset(TimePoint time) const {
  return rules_->span_at(std::chrono::floor<std::chrono::seconds>(time)).offset;
}

LocalLookup TimeZone::lookup(LocalTime local) const {
  using std::chrono::seconds;
  const auto instant_in = [&](const detail::ZoneSpan& span) {
    return TimePoint{local.time_since_epoch() - span.offset};
  };
  const auto second_in = [&](const detail::ZoneSpan& span) { return std::chrono::floor<seconds>(instant_in(span)); };

  // No zone is a whole day off UTC, so this starts before the instant.
  detail::ZoneSpan span =
      rules_->span_at(std::chrono::floor<seconds>(TimePoint{local.time_since_epoch()}) - std::chrono::days{1});
  while (second_in(span) >= span.end) span = rules_->span_at(span.end);
  if (second_in(span) < span.begin) return {LocalLookup::Kind::skipped, span.begin, span.begin};
  if (span.end - second_in(span) <= std::chrono::days{1}) {
    const detail::ZoneSpan next = rules_->span_at(span.end);
    if (second_in(next) >= next.begin) return {LocalLookup::Kind::repeated, instant_in(span), instant_in(next)};
  }
  return {LocalLookup::Kind::unique, instant_in(span), instant_in(span)};
}

}  // namespace tickwork
