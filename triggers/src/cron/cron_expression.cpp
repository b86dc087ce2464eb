#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <tickwork/cron_expression.hpp>
#include <tickwork/error.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

#include "cron_description.hpp"
#include "cron_field_parser.hpp"

namespace tickwork {
namespace detail::cron {
namespace {

constexpr std::array<std::string_view, 3> dialect_names{"quartz", "spring", "unix"};

/// An expression cut at its blanks.
class Words {
 public:
  explicit Words(std::string_view text) {
    const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (is_blank(text[at])) continue;
      const std::size_t start = at;
      while (at < text.size() && !is_blank(text[at])) ++at;
      if (count_ < words_.size()) words_[count_] = {text.data() + start, at - start};
      ++count_;
    }
  }

  std::size_t count() const { return count_; }
  std::string_view operator[](std::size_t index) const { return words_[index]; }
  bool is_macro() const { return count_ == 1 && words_[0].starts_with('@'); }

  // For five to seven words.
  std::string_view minute() const { return from_minute(0); }
  std::string_view hour() const { return from_minute(1); }
  std::string_view day() const { return from_minute(2); }
  std::string_view month() const { return from_minute(3); }
  std::string_view weekday() const { return from_minute(4); }

 private:
  std::string_view from_minute(std::size_t index) const { return words_[count_ == 5 ? index : index + 1]; }

  std::array<std::string_view, 7> words_;
  std::size_t count_ = 0;
};

std::string_view within_limit(std::string_view text) {
  if (text.size() <= limits::expression_bytes) return text;
  refuse(to_utf8(text, 40) + "...",
         fmt::format("it has {} bytes; the limit is {}", text.size(), limits::expression_bytes));
}

/// The five unix fields that a macro stands for.
std::string_view expand_macro(std::string_view macro) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> macros{{
      {"@hourly", "0 * * * *"},
      {"@daily", "0 0 * * *"},
      {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * SUN"},
      {"@monthly", "0 0 1 * *"},
      {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"},
  }};
  for (const auto& [name, fields] : macros) {
    if (equals_ignoring_case(macro, name)) return fields;
  }
  refuse(macro, "the macros are @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually");
}

void check_field_count(std::string_view text, std::size_t count, std::optional<CronDialect> dialect) {
  const std::size_t fewest = dialect.value_or(CronDialect::unix_cron) == CronDialect::unix_cron ? 5 : 6;
  const std::size_t most = dialect.value_or(CronDialect::quartz) == CronDialect::quartz ? 7 : fewest;
  if (count >= fewest && count <= most) return;
  static constexpr std::array<std::string_view, 3> needs{
      "the quartz dialect needs 6 or 7 (second minute hour day-of-month month day-of-week, and perhaps year)",
      "the spring dialect needs 6 (second minute hour day-of-month month day-of-week)",
      "the unix dialect needs 5 (minute hour day-of-month month day-of-week)"};
  refuse(text, fmt::format("it has {} field{}, but {}", count, count == 1 ? "" : "s",
                           dialect ? needs[static_cast<std::size_t>(*dialect)]
                                   : "needs 5 (minute hour day-of-month month day-of-week), 6 (with the second first) "
                                     "or 7 (with the year last)"));
}

/// Whether a weekday has a step, or a digit other than one after `#`.
bool has_numbered_weekday(std::string_view field) {
  char previous = ',';
  for (const char c : field) {
    if (c >= '0' && c <= '9' && previous != '#') return true;
    previous = c;
  }
  return false;
}

[[noreturn]] void refuse_ambiguous_weekday(std::string_view text, const Words& words) {
  const CronDialect other = words.count() == 5 ? CronDialect::unix_cron : CronDialect::spring;
  bool one_reading_failed = false;
  const auto reading = [&](CronDialect dialect) -> std::string {
    try {
      CronFields fields;
      FieldParser{text, dialect, nullptr}.weekdays(words.weekday(), fields);
      return describe_weekdays(fields);
    } catch (const InvalidArgument&) {
      if (one_reading_failed) throw;
      one_reading_failed = true;
      return "an error";
    }
  };
  const std::string in_quartz = reading(CronDialect::quartz);
  const std::string in_other = reading(other);
  refuse(text,
         fmt::format("the day-of-week field \"{}\" is ambiguous: it is {} in quartz, where Sunday is 1, and {} in "
                     "{}, where Sunday is 0; write day names, such as MON,THU, or name the dialect",
                     printable(words.weekday()), in_quartz, in_other, to_string(other)));
}

CronDialect detect_dialect(std::string_view text, const Words& words) {
  if (words.count() == 7) return CronDialect::quartz;
  if (words.day() == "?" && has_numbered_weekday(words.weekday())) refuse_ambiguous_weekday(text, words);
  if (words.count() == 5) return CronDialect::unix_cron;
  return (words.day() == "?") != (words.weekday() == "?") ? CronDialect::quartz : CronDialect::spring;
}

void check_quartz_day_fields(std::string_view text, const Words& words) {
  const auto is_open = [](std::string_view field) { return field == "?" || field == "*"; };
  if (is_open(words.day()) || is_open(words.weekday())) return;
  refuse(text,
         fmt::format("in the quartz dialect, the day-of-month field \"{}\" or the day-of-week field \"{}\" must be ?",
                     printable(words.day()), printable(words.weekday())));
}

void read_fields(FieldParser parser, const Words& words, CronFields& fields) {
  if (words.count() > 5) fields.seconds = parser.values(second_field, words[0]);
  fields.minutes = parser.values(minute_field, words.minute());
  fields.hours = parser.values(hour_field, words.hour());
  parser.days(words.day(), fields);
  fields.months = parser.values(month_field, words.month());
  parser.weekdays(words.weekday(), fields);
  if (words.count() == 7) parser.years(words[6], fields);

  const auto has_star_or_step = [](std::string_view field) {
    return std::any_of(field.begin(), field.end(), [](char c) { return c == '*' || c == '/'; });
  };
  const bool round_the_clock = fields.hours == all_hours;
  const bool once_a_day = std::has_single_bit(fields.minutes) && std::has_single_bit(fields.hours);
  fields.makes_up_skipped_times = !round_the_clock;
  fields.fires_in_second_pass =
      round_the_clock || (!once_a_day && (has_star_or_step(words.minute()) || has_star_or_step(words.hour())));
}

std::string without_random_ranges(std::string_view text, std::uint64_t seed) {
  const Words words{text};
  if (words.count() != 5 || text.find('~') == std::string_view::npos) return std::string{text};
  FieldParser parser{text, CronDialect::unix_cron, nullptr};
  std::mt19937_64 random{seed};
  std::string fixed;
  std::size_t index = 0;
  for (const FieldKind* kind : {&minute_field, &hour_field, &day_field, &month_field, &weekday_field}) {
    if (index > 0) fixed += ' ';
    fixed += parser.without_random_ranges(*kind, words[index++], random());
  }
  return fixed;
}

}  // namespace
}  // namespace detail::cron

std::string_view to_string(CronDialect dialect) {
  return detail::cron::dialect_names.at(static_cast<std::size_t>(dialect));
}

CronDialect cron_dialect_named(std::string_view name) {
  for (const CronDialect dialect : {CronDialect::quartz, CronDialect::spring, CronDialect::unix_cron}) {
    if (name == to_string(dialect)) return dialect;
  }
  throw InvalidArgument{fmt::format("unknown cron dialect \"{}\": use quartz, spring or unix", excerpt(name))};
}

CronExpression::CronExpression(std::string_view text, std::optional<CronDialect> dialect)
    : CronExpression{text, dialect, nullptr} {}

CronExpression::CronExpression(std::string_view text, std::optional<CronDialect> dialect,
                               std::vector<std::string>* warnings)
    : text_{detail::cron::within_limit(text)}, dialect_given_{dialect.has_value()}, lenient_{warnings != nullptr} {
  using namespace detail::cron;
  Words words{text};
  if (words.is_macro()) {
    words = Words{expand_macro(words[0])};
  } else {
    check_field_count(text, words.count(), dialect);
  }
  dialect_ = dialect ? *dialect : detect_dialect(text, words);
  read_fields(FieldParser{text, dialect_, warnings}, words, fields_);
  if (dialect_ == CronDialect::quartz) check_quartz_day_fields(text, words);
  const auto starts_open = [](std::string_view field) { return field.starts_with('*') || field == "?"; };
  fields_.either_day_field =
      dialect_ == CronDialect::unix_cron && !starts_open(words.day()) && !starts_open(words.weekday());
}

CrontabExpression CronExpression::from_crontab(std::string_view text, std::uint64_t seed) {
  std::vector<std::string> warnings;
  CronExpression expression{detail::cron::without_random_ranges(detail::cron::within_limit(text), seed),
                            CronDialect::unix_cron, &warnings};
  return {std::move(expression), std::move(warnings)};
}

}  // namespace tickwork
