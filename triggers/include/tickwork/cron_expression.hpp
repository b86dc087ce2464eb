#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/time.hpp>
#include <tickwork/time_zone.hpp>
#include <vector>

namespace tickwork {

enum class CronDialect : std::uint8_t {
  quartz,     ///< Seconds first, and a year if you like. Sunday is 1. Only one day field may be restricted.
  spring,     ///< Seconds first. Sunday is 0 or 7. Both day fields must match.
  unix_cron,  ///< Five fields. Sunday is 0 or 7. Either day field may match, unless one starts with `*`.
};

/// "quartz", "spring" or "unix".
std::string_view to_string(CronDialect dialect);
/// The reverse. Throws InvalidArgument.
CronDialect cron_dialect_named(std::string_view name);

namespace detail {

/// What an expression selects, whatever its dialect. Bit n stands for the value n, and Sunday is 0.
struct CronFields {
  static constexpr unsigned first_year = 1970;
  static constexpr unsigned last_year = 2199;

  std::uint64_t seconds = 1;
  std::uint64_t minutes = 0;
  std::uint64_t hours = 0;
  std::uint64_t months = 0;
  std::array<std::uint64_t, 4> years{};  ///< From first_year. Empty with any_year.

  std::uint64_t days = 0;
  std::uint32_t days_before_last = 0;  ///< L-n
  std::uint32_t near_days = 0;         ///< nW
  std::uint32_t near_before_last = 0;  ///< L-nW
  std::uint8_t weekdays = 0;
  std::uint8_t last_weekdays = 0;              ///< nL
  std::array<std::uint8_t, 5> nth_weekdays{};  ///< n#1 to n#5

  bool any_year = true;
  bool either_day_field = false;
  bool makes_up_skipped_times = false;
  bool fires_in_second_pass = false;
};

}  // namespace detail

struct CrontabExpression;

/// A parsed cron expression: an immutable value. docs/cron.md gives the syntax and the daylight-saving rule.
class CronExpression {
 public:
  /// With no dialect, five fields or a macro are unix, seven are quartz, and six are quartz if exactly one day field
  /// is `?`, or else spring. Throws InvalidArgument, naming the field and its text; also where the weekday depends on
  /// a dialect that was not named.
  explicit CronExpression(std::string_view text, std::optional<CronDialect> dialect = {});

  /// Reads the five fields or the macro of a crontab line as cron does, with a warning where the constructor would
  /// refuse: a step wider than its field selects the first value, and a backward range selects nothing. cronie's
  /// `a~b` becomes one number, in text() too, which depends on `seed` alone.
  static CrontabExpression from_crontab(std::string_view text, std::uint64_t seed = 0);

  const std::string& text() const { return text_; }
  CronDialect dialect() const { return dialect_; }
  /// Whether the dialect was named, and not detected.
  bool dialect_given() const { return dialect_given_; }
  /// Whether it was made by from_crontab.
  bool lenient() const { return lenient_; }

  /// False if it names no date that exists, such as 30 February.
  bool can_fire() const;
  /// The first fire time strictly after `after`, up to latest_time.
  std::optional<TimePoint> next_after(TimePoint after, const TimeZone& zone) const;
  /// How many fire times are strictly after `after` and not after `until`. It takes time by the day, not by the count.
  std::uint64_t count_between(TimePoint after, TimePoint until, const TimeZone& zone) const;

  /// In English, to follow the word "Runs": "every 15 minutes", "at 09:00 on Monday to Friday".
  std::string describe() const;

 private:
  CronExpression(std::string_view text, std::optional<CronDialect> dialect, std::vector<std::string>* warnings);

  std::string text_;
  detail::CronFields fields_;
  CronDialect dialect_ = CronDialect::unix_cron;
  bool dialect_given_;
  bool lenient_;
};

struct CrontabExpression {
  CronExpression expression;
  /// What cron accepts, but probably not as its author meant it. Each names the field and its text.
  std::vector<std::string> warnings;
};

}  // namespace tickwork
