#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <tickwork/cron_expression.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

/// An expression, and its meaning written out by hand.
struct ZoneCase {
  CronExpression expression;
  bool (*matches)(int hour, int minute);
  bool makes_up;
  bool repeats;
};

std::vector<ZoneCase> zone_cases() {
  return {
      {CronExpression{"30 2 * * *"}, [](int h, int m) { return h == 2 && m == 30; }, true, false},
      {CronExpression{"@daily"}, [](int h, int m) { return h == 0 && m == 0; }, true, false},
      {CronExpression{"0,45 0-3,23 * * *"}, [](int h, int m) { return (h <= 3 || h == 23) && m % 45 == 0; }, true,
       false},
      {CronExpression{"*/20 1,2 * * *"}, [](int h, int m) { return (h == 1 || h == 2) && m % 20 == 0; }, true, true},
      {CronExpression{"0 */2 * * *"}, [](int h, int m) { return h % 2 == 0 && m == 0; }, true, true},
      {CronExpression{"15 0-23 * * *"}, [](int, int m) { return m == 15; }, false, true},
  };
}

/// What a zone's clocks read at each minute from `from` on, in minutes since 1970.
struct ClockReadings {
  TimePoint from;
  std::vector<int> minutes;
};

/// The daylight-saving rule, applied as by someone who watches the clock.
std::vector<TimePoint> watch_clock(const ZoneCase& test, const ClockReadings& clock) {
  std::vector<TimePoint> times;
  const auto matches = [&](int reading) { return test.matches(reading / 60 % 24, reading % 60); };
  int latest = clock.minutes[0];
  for (std::size_t i = 1; i < clock.minutes.size(); ++i) {
    const int reading = clock.minutes[i];
    bool fires = matches(reading) && (reading > latest || test.repeats);
    while (latest < reading) fires |= matches(++latest) && test.makes_up;
    if (fires) times.push_back(clock.from + std::chrono::minutes{static_cast<int>(i)});
  }
  return times;
}

void check_around_change(const std::vector<ZoneCase>& cases, const absl::TimeZone& reference, absl::Time change,
                         int shift_minutes) {
  const int reach = std::abs(shift_minutes) + 90;
  const TimePoint middle{Duration{absl::ToUnixMicros(change)}};
  const TimePoint to = middle + std::chrono::minutes{reach};
  ClockReadings clock{middle - std::chrono::minutes{reach}, {}};
  for (int i = -reach; i <= reach; ++i) {
    const absl::Time time = change + absl::Minutes(i);
    clock.minutes.push_back(static_cast<int>((absl::ToUnixSeconds(time) + reference.At(time).offset) / 60));
  }

  const TimeZone zone{reference.name()};
  for (const ZoneCase& test : cases) {
    const std::vector<TimePoint> expected = watch_clock(test, clock);
    std::vector<TimePoint> starts = expected;
    starts.insert(starts.end(), {clock.from, middle - Duration{1}, middle, middle + std::chrono::minutes{10}});
    for (const TimePoint after : starts) {
      const auto next = std::upper_bound(expected.begin(), expected.end(), after);
      const TimePoint found = test.expression.next_after(after, zone).value();
      const bool right = (next == expected.end() ? found > to : found == *next) &&
                         std::cmp_equal(test.expression.count_between(after, to, zone), expected.end() - next);
      ASSERT_TRUE(right) << test.expression.text() << " in " << zone.name() << " after " << format_time(after)
                         << " gave " << format_time(found) << " of " << vectors::joined(expected);
    }
  }
}

std::vector<absl::TimeZone> zones_on_this_machine() {
  const std::filesystem::path database = "/usr/share/zoneinfo";
  std::vector<absl::TimeZone> zones;
  for (const auto& file : std::filesystem::recursive_directory_iterator{database}) {
    const std::string name = file.path().lexically_relative(database);
    absl::TimeZone zone;
    if (std::isupper(name[0]) && file.is_regular_file() && absl::LoadTimeZone(name, &zone)) zones.push_back(zone);
  }
  return zones;
}

// Checks each zone's changes of 2027, and one of every other shape that has occurred since offsets are whole minutes.
TEST(CronZones, AgreesWithWatchingTheClockInEveryZone) {
  const std::vector<ZoneCase> cases = zone_cases();
  std::set<std::tuple<int, int, int, int>> shapes;
  for (const absl::TimeZone& zone : zones_on_this_machine()) {
    absl::Time time = absl::FromCivil(absl::CivilYear{1973}, zone);
    for (absl::TimeZone::CivilTransition change; zone.NextTransition(time, &change) && change.to.year() < 2040;) {
      time = zone.At(change.to).trans;
      const int offset = zone.At(time).offset;
      const auto shift = static_cast<int>(change.to - change.from);
      ASSERT_EQ(TimeZone{zone.name()}.offset(TimePoint{Duration{absl::ToUnixMicros(time)}}).count(), offset);
      const bool new_shape = shapes.emplace(change.from.hour(), change.from.minute(), offset, shift).second;
      if (!new_shape && change.to.year() != 2027) continue;
      ASSERT_NO_FATAL_FAILURE(check_around_change(cases, zone, time, shift / 60));
    }
  }
  EXPECT_GT(shapes.size(), 200U);
}

}  // namespace
}  // namespace tickwork
