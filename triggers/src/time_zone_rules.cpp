#include "time_zone_rules.hpp"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

constexpr std::chrono::seconds zone_index_step{1 << 24};
constexpr std::chrono::sys_seconds end_of_time{std::chrono::seconds{std::int64_t{1} << 60}};
constexpr std::size_t longest_zone_name = 100;

/// Abseil would also load a path, and names such as "localtime" that mean something else on each machine.
bool could_be_iana_name(std::string_view name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_allowed = [&](char c) {
    return is_capital(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '/' || c == '_' || c == '-' ||
           c == '+';
  };
  return !name.empty() && name.size() <= longest_zone_name && is_capital(name.front()) &&
         std::all_of(name.begin(), name.end(), is_allowed) && name.find("//") == std::string_view::npos;
}

absl::TimeZone load_zone(std::string_view name) {
  absl::TimeZone zone = absl::UTCTimeZone();
  if (name == "UTC" || name == "Etc/UTC") return zone;
  if (could_be_iana_name(name) && absl::LoadTimeZone(std::string{name}, &zone)) return zone;
  const bool has_database = absl::LoadTimeZone("Europe/Berlin", &zone);
  throw InvalidArgument{fmt::format("unknown time zone \"{}\": {}", printable(to_utf8(name, longest_zone_name)),
                                    has_database ? "use an IANA name, such as Europe/Berlin or UTC"
                                                 : "this machine has no zone database; install tzdata, or use UTC")};
}

}  // namespace

const ZoneRules& ZoneRules::named(std::string_view name) {
  struct Loaded {
    std::mutex mutex;
    std::map<std::string, ZoneRules, std::less<>> zones;
  };
  // Never destroyed, so that a scheduler with static storage can use its zones to the end.
  static Loaded& loaded = *new Loaded;
  const std::lock_guard lock{loaded.mutex};
  auto found = loaded.zones.find(name);
  if (found == loaded.zones.end()) found = loaded.zones.emplace(name, ZoneRules{name}).first;
  return found->second;
}

ZoneRules::ZoneRules(std::string_view name) : name_{name}, repeats_from_{end_of_time} {
  using std::chrono::seconds;
  using std::chrono::sys_seconds;
  const absl::TimeZone zone = load_zone(name);
  absl::Time time = absl::FromCivil(absl::CivilYear{0}, absl::UTCTimeZone());
  changes_.push_back({sys_seconds{-end_of_time.time_since_epoch()}, seconds{zone.At(time).offset}});
  for (absl::TimeZone::CivilTransition change; zone.NextTransition(time, &change);) {
    const sys_seconds at{seconds{change.from - absl::CivilSecond{1970}} - changes_.back().offset};
    time = absl::FromUnixSeconds(at.time_since_epoch().count());
    if (change.to != change.from) changes_.push_back({at, changes_.back().offset + seconds{change.to - change.from}});
  }

  const sys_seconds last = changes_.back().time;
  // Abseil lists a rule that has no end for one calendar cycle. No other change is known centuries ahead.
  if (last > std::chrono::sys_days{std::chrono::year{2300} / 1 / 1}) repeats_from_ = last;
  changes_.push_back({end_of_time, changes_.back().offset});

  std::uint32_t in_force = 1;
  for (sys_seconds start = changes_[1].time; start <= last; start += zone_index_step) {
    while (changes_[in_force + 1].time <= start) ++in_force;
    index_.push_back(in_force);
  }
}

ZoneSpan ZoneRules::span_at(std::chrono::sys_seconds time) const {
  if (time < repeats_from_) return listed_span_at(time);
  const std::chrono::seconds shift = ((time - repeats_from_) / calendar_cycle + 1) * calendar_cycle;
  ZoneSpan span = listed_span_at(time - shift);
  span.begin += shift;
  span.end += shift;
  return span;
}

ZoneSpan ZoneRules::listed_span_at(std::chrono::sys_seconds time) const {
  const Change* change = changes_.data();
  if (time < change[1].time) return {change->time, change[1].time, change->offset, change->offset};
  change += index_[std::min(static_cast<std::size_t>((time - change[1].time) / zone_index_step), index_.size() - 1)];
  while (change[1].time <= time) ++change;
  return {change->time, change[1].time, change->offset, change[-1].offset};
}

}  // namespace tickwork::detail
