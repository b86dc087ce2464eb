#include "cron_field_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::detail::cron {
namespace {

constexpr unsigned largest_number = 1'000'000;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

template <class Set>
void add(Set& set, Bits values) {
  set = static_cast<Set>(set | values);
}

}  // namespace

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return to_upper(x) == to_upper(y); });
}

void refuse(std::string_view expression, std::string_view problem) {
  throw InvalidArgument{fmt::format("cron expression \"{}\": {}", printable(expression), problem)};
}

template <class ReadItem>
void FieldParser::read_list(const FieldKind& kind, std::string_view text, const ReadItem& read_item) {
  kind_ = &kind;
  text_ = rest_ = text;
  do {
    read_item();
  } while (take(','));
  if (!rest_.empty()) fail(fmt::format("\"{}\" makes no sense here", printable(rest_)));
}

Bits FieldParser::values(const FieldKind& kind, std::string_view text) {
  Bits set = 0;
  read_list(kind, text, [&] { set |= bits_of(read_range()); });
  return set;
}

void FieldParser::days(std::string_view text, CronFields& fields) {
  read_list(day_field, text == "?" ? "*" : text, [&] { read_day_item(fields); });
}

void FieldParser::weekdays(std::string_view text, CronFields& fields) {
  read_list(dialect_ == CronDialect::quartz ? quartz_weekday_field : weekday_field, text == "?" ? "*" : text,
            [&] { read_weekday_item(fields); });
}

void FieldParser::years(std::string_view text, CronFields& fields) {
  fields.any_year = text == "*";
  if (fields.any_year) return;
  read_list(year_field, text, [&] {
    const Range range = read_range();
    for (unsigned year = range.first; year <= range.last; year += range.step) {
      const unsigned index = year - year_field.low;
      fields.years[index / 64] |= bit(index % 64);
    }
  });
}

std::string FieldParser::without_random_ranges(const FieldKind& kind, std::string_view text, std::uint64_t random) {
  std::string fixed;
  read_list(kind, text, [&] {
    const std::string_view item = rest_.substr(0, rest_.find(','));
    if (item.data() != text.data()) fixed += ',';
    if (item.find('~') == std::string_view::npos) {
      fixed += item;
      rest_.remove_prefix(item.size());
      return;
    }
    const unsigned first = item.starts_with('~') ? kind.low : read_value();
    if (!take('~')) fail_expecting("~");
    const unsigned last = at_item_end() ? std::max(first, kind.low + kind.width - 1) : read_value();
    if (last < first) fail(fmt::format("the range {}~{} runs backward", first, last));
    fixed += std::to_string(first + random % (last - first + 1));
  });
  return fixed;
}

void FieldParser::read_day_item(CronFields& fields) {
  if (take('L')) {
    const unsigned distance = take('-') ? read_number("the number after L-", 0, 30) : 0;
    add(take('W') ? fields.near_before_last : fields.days_before_last, bit(distance));
  } else if (rest_.starts_with('*')) {
    fields.days |= bits_of(read_range());
  } else if (const unsigned day = read_value(); take('W')) {
    add(fields.near_days, bit(day));
  } else {
    fields.days |= bits_of(read_range_from(day));
  }
}

void FieldParser::read_weekday_item(CronFields& fields) {
  const auto from_sunday = [&](Bits numbers) {
    return (numbers >> kind_->low | numbers >> (kind_->low + 7)) & all_weekdays;
  };
  if (dialect_ == CronDialect::quartz && take('L')) {
    add(fields.weekdays, bit(6));
  } else if (take('*')) {
    // Spring's week starts on Monday, which shows in where a step lands.
    const unsigned first = dialect_ == CronDialect::unix_cron ? 0 : 1;
    add(fields.weekdays, from_sunday(bits_of(with_step({first, kind_->high}))));
  } else if (const unsigned day = read_value(); take('L')) {
    add(fields.last_weekdays, from_sunday(bit(day)));
  } else if (take('#')) {
    add(fields.nth_weekdays[read_number("the number after #", 1, 5) - 1], from_sunday(bit(day)));
  } else {
    add(fields.weekdays, from_sunday(bits_of(read_range_from(day))));
  }
}

FieldParser::Range FieldParser::read_range() {
  return take('*') ? with_step({kind_->low, kind_->high}) : read_range_from(read_value());
}

FieldParser::Range FieldParser::read_range_from(unsigned first) {
  if (!take('-')) return rest_.starts_with('/') ? with_step({first, kind_->high}) : Range{first, first};
  const unsigned last = read_value();
  return with_step(first <= last ? Range{first, last} : backward_range(first, last));
}

FieldParser::Range FieldParser::with_step(Range range) {
  if (!take('/')) return range;
  range.step = read_number("the step", 1, warnings_ ? largest_number : kind_->width);
  if (range.step > kind_->width) {
    warnings_->push_back(about_field(
        fmt::format("the step {} is wider than the field, so it selects only {}", range.step, range.first)));
  }
  return range;
}

FieldParser::Range FieldParser::backward_range(unsigned first, unsigned last) {
  if (kind_ == &year_field) fail(fmt::format("the range {}-{} runs backward", first, last));
  if (dialect_ == CronDialect::quartz) return {first, last + kind_->width};
  if (kind_ == &weekday_field && !warnings_) {
    if (last == 0) return {first, 7};
    if (first == 7) return {0, last};
  }
  const std::string fix = fmt::format("write {}-{},{}-{}", first, kind_->high, kind_->low, last);
  if (!warnings_) fail(fmt::format("the range {}-{} runs backward; {}", first, last, fix));
  warnings_->push_back(
      about_field(fmt::format("the range {}-{} runs backward, so it selects nothing; {}", first, last, fix)));
  return {first, last};
}

unsigned FieldParser::read_value() {
  if (kind_->value_names.empty() || (!rest_.empty() && is_digit(rest_.front()))) {
    return read_number("a value", kind_->low, kind_->high);
  }
  return read_name();
}

unsigned FieldParser::read_name() {
  unsigned value = kind_->low;
  for (const std::string_view name : kind_->value_names) {
    if (equals_ignoring_case(rest_.substr(0, 3), name.substr(0, 3))) {
      rest_.remove_prefix(equals_ignoring_case(rest_.substr(0, name.size()), name) ? name.size() : 3);
      return value;
    }
    ++value;
  }
  fail_expecting(fmt::format("a number from {} to {} or a name such as {}", kind_->low, kind_->high,
                             kind_ == &month_field ? "JAN" : "MON"));
}

unsigned FieldParser::read_number(std::string_view what, unsigned low, unsigned high) {
  unsigned number = 0;
  std::size_t digits = 0;
  for (; digits < rest_.size() && is_digit(rest_[digits]); ++digits) {
    number = std::min(number * 10 + static_cast<unsigned>(rest_[digits] - '0'), largest_number);
  }
  if (digits == 0) fail_expecting(fmt::format("a number from {} to {}", low, high));
  if (number < low || number > high) {
    fail(fmt::format("{} must be from {} to {}, and not {}", what, low, high, rest_.substr(0, digits)));
  }
  rest_.remove_prefix(digits);
  return number;
}

Bits FieldParser::bits_of(Range range) const {
  if (range.step == 1 && range.last <= kind_->high) return bit_range(range.first, range.last);
  Bits set = 0;
  for (unsigned value = range.first; value <= range.last; value += range.step) {
    set |= bit(value > kind_->high ? value - kind_->width : value);
  }
  return set;
}

bool FieldParser::take(char wanted) {
  if (rest_.empty() || to_upper(rest_.front()) != wanted) return false;
  rest_.remove_prefix(1);
  return true;
}

std::string FieldParser::about_field(std::string_view problem) const {
  return fmt::format("in the {} field \"{}\", {}", kind_->name, printable(text_), problem);
}

void FieldParser::fail(std::string_view problem) const { refuse(expression_, about_field(problem)); }

void FieldParser::fail_expecting(std::string_view what) const {
  fail(rest_.empty() ? fmt::format("{} is missing at the end", what)
                     : fmt::format("expected {} at \"{}\"", what, printable(rest_)));
}

}  // namespace tickwork::detail::cron
