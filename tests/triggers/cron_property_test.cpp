#include <absl/time/civil_time.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>
#include <tickwork/cron_expression.hpp>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

/// A field's text and its meaning are made up together, so that the meaning owes nothing to the parser.
struct RandomField {
  std::string text;
  std::set<int> values;
};

struct RandomDayField {
  std::string text;
  std::function<bool(absl::CivilDay)> matches = [](absl::CivilDay) { return true; };
};

int weekday_from_sunday(absl::CivilDay day) { return (static_cast<int>(absl::GetWeekday(day)) + 1) % 7; }
int days_in_month_of(absl::CivilDay day) { return (absl::CivilDay{absl::CivilMonth{day} + 1} - 1).day(); }

bool is_weekday_nearest(absl::CivilDay day, int target) {
  if (target < 1 || target > days_in_month_of(day)) return false;
  for (const int distance : {0, -1, 1, -2, 2}) {
    const absl::CivilDay other{day.year(), day.month(), target + distance};
    if (other.month() == day.month() && weekday_from_sunday(other) % 6 != 0) return other == day;
  }
  return false;
}

class RandomCron {
 public:
  explicit RandomCron(unsigned seed) : random_{seed}, dialect_{static_cast<CronDialect>(seed % 3)} {
    seconds_ = dialect_ == CronDialect::unix_cron ? RandomField{"", {0}} : field(0, 59);
    minutes_ = field(0, 59);
    hours_ = field(0, 23);
    months_ = field(1, 12);
    days_ = day_field();
    weekdays_ = weekday_field();
    if (dialect_ == CronDialect::quartz) (pick(0, 1) == 0 ? days_ : weekdays_) = {"?"};
  }

  CronExpression parsed() const {
    return CronExpression{fmt::format("{} {} {} {} {} {}", seconds_.text, minutes_.text, hours_.text, days_.text,
                                      months_.text, weekdays_.text),
                          dialect_};
  }

  std::optional<absl::CivilSecond> scan(absl::CivilSecond after, absl::CivilDay last_day) const {
    for (absl::CivilDay day{after}; day <= last_day; ++day) {
      if (!matches(day)) continue;
      if (const auto time = scan_day(day, after)) return time;
    }
    return std::nullopt;
  }

 private:
  int pick(int low, int high) { return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1)); }

  void add_item(RandomField& made, int low, int high) {
    const int form = pick(0, 5);
    const int first = form < 2 ? low : pick(low, high);
    const int last = form < 3 ? high : form == 3 ? first : pick(dialect_ == CronDialect::quartz ? low : first, high);
    const int step = form == 1 || form == 2 || form == 5 ? pick(1, (high - low) / 2) : 1;
    const std::array forms{
        std::string{"*"},      fmt::format("*/{}", step),         fmt::format("{}/{}", first, step),
        std::to_string(first), fmt::format("{}-{}", first, last), fmt::format("{}-{}/{}", first, last, step)};
    made.text += (made.text.empty() ? "" : ",") + forms[static_cast<std::size_t>(form)];
    for (int value = first, count = 0;; value = value == high ? low : value + 1, ++count) {
      if (count % step == 0) made.values.insert(value);
      if (value == last) break;
    }
  }

  RandomField field(int low, int high) {
    RandomField made;
    for (int items = pick(1, 2); items > 0; --items) add_item(made, low, high);
    return made;
  }

  RandomDayField day_field() {
    const int n = pick(1, 30);
    switch (pick(0, 6)) {
      case 0:
        return {fmt::format("L-{}", n), [=](absl::CivilDay day) { return day.day() == days_in_month_of(day) - n; }};
      case 1:
        return {fmt::format("{}W", n), [=](absl::CivilDay day) { return is_weekday_nearest(day, n); }};
      case 2:
        return {fmt::format("L-{}W", n - 1),
                [=](absl::CivilDay day) { return is_weekday_nearest(day, days_in_month_of(day) - n + 1); }};
      default:
        const RandomField days = field(1, 31);
        return {days.text, [=](absl::CivilDay day) { return days.values.contains(day.day()); }};
    }
  }

  RandomDayField weekday_field() {
    const int sunday = dialect_ == CronDialect::quartz ? 1 : 0;
    const auto is = [=](absl::CivilDay day, int number) { return weekday_from_sunday(day) == (number - sunday) % 7; };
    const int number = pick(sunday, 7);
    const int nth = pick(1, 5);
    switch (pick(0, 4)) {
      case 0:
        return {fmt::format("{}L", number),
                [=](absl::CivilDay day) { return is(day, number) && (day + 7).month() != day.month(); }};
      case 1:
        return {fmt::format("{}#{}", number, nth),
                [=](absl::CivilDay day) { return is(day, number) && (day.day() + 6) / 7 == nth; }};
      default:
        const RandomField days = field(dialect_ == CronDialect::unix_cron ? 0 : 1, 7);
        return {days.text, [=](absl::CivilDay day) {
                  return std::any_of(days.values.begin(), days.values.end(), [&](int value) { return is(day, value); });
                }};
    }
  }

  bool matches(absl::CivilDay day) const {
    if (!months_.values.contains(day.month())) return false;
    const bool either = dialect_ == CronDialect::unix_cron && days_.text[0] != '*' && weekdays_.text[0] != '*';
    return either ? days_.matches(day) || weekdays_.matches(day) : days_.matches(day) && weekdays_.matches(day);
  }

  std::optional<absl::CivilSecond> scan_day(absl::CivilDay day, absl::CivilSecond after) const {
    for (const int hour : hours_.values) {
      if (absl::CivilHour{day} + hour < absl::CivilHour{after}) continue;
      for (const int minute : minutes_.values) {
        for (const int second : seconds_.values) {
          const absl::CivilSecond time{day.year(), day.month(), day.day(), hour, minute, second};
          if (time > after) return time;
        }
      }
    }
    return std::nullopt;
  }

  std::mt19937 random_;
  CronDialect dialect_;
  RandomField seconds_, minutes_, hours_, months_;
  RandomDayField days_, weekdays_;
};

TimePoint as_utc(absl::CivilSecond time) { return TimePoint{std::chrono::seconds{time - absl::CivilSecond{1970}}}; }

TEST(CronProperty, RandomExpressionsAgreeWithAScanOfTheCalendar) {
  std::mt19937_64 random{1};
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const RandomCron cron{seed};
    const CronExpression expression = cron.parsed();
    SCOPED_TRACE(fmt::format("{} \"{}\"", to_string(expression.dialect()), expression.text()));
    const absl::CivilSecond start = absl::CivilSecond{1} + static_cast<std::int64_t>(random() % 315'000'000'000);
    const absl::CivilDay last_day = absl::CivilDay{start} + 1500;
    absl::CivilSecond after = start;
    for (std::uint64_t count = 1; count <= 4; ++count) {
      const std::optional<TimePoint> found = expression.next_after(as_utc(after), TimeZone::utc());
      const std::optional<absl::CivilSecond> expected = cron.scan(after, last_day);
      if (!expected) {
        ASSERT_GE(found.value_or(latest_time), as_utc(last_day + 1)) << after;
        break;
      }
      ASSERT_EQ(found, as_utc(*expected)) << after;
      ASSERT_EQ(expression.count_between(as_utc(start), *found, TimeZone::utc()), count) << after;
      after = *expected;
    }
  }
}

TEST(CronProperty, RandomTextIsReadOrRefused) {
  static constexpr std::array pieces{"*", "*", "*", "1", "2", "5", "7", "0",   "31",  "2030", "99999999999", "?",  "/",
                                     "-", ",", "L", "W", "#", "~", "@", "MON", "JAN", "\xff", "5-1",         "*/9"};
  std::mt19937 random{2};
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text;
    for (auto words = 5 + random() % 3; words > 0; --words) {
      for (auto count = random() % 4 == 0 ? 1 + random() % 4 : 0; count > 0; --count)
        text += pieces[random() % pieces.size()];
      text += pieces[random() % 7] + std::string{" "};
    }
    try {
      const CronExpression expression =
          i % 2 == 0 ? CronExpression{text} : CronExpression::from_crontab(text).expression;
      ASSERT_FALSE(expression.describe().empty()) << text;
      ASSERT_EQ(expression.next_after(earliest_time, TimeZone::utc()).has_value(), expression.can_fire()) << text;
      ++accepted;
    } catch (const InvalidArgument& error) {
      ASSERT_TRUE(is_utf8(error.what())) << text;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace tickwork
