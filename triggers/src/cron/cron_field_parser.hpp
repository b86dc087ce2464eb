#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tickwork/cron_expression.hpp>
#include <vector>

#include "cron_bits.hpp"

namespace tickwork::detail::cron {

/// What one field may hold.
struct FieldKind {
  std::string_view name;
  unsigned low;
  unsigned high;
  /// How many different values it has. One fewer than the numbers where Sunday has two.
  unsigned width;
  /// From `low` on.
  std::span<const std::string_view> value_names = {};
};

inline constexpr FieldKind second_field{"second", 0, 59, 60};
inline constexpr FieldKind minute_field{"minute", 0, 59, 60};
inline constexpr FieldKind hour_field{"hour", 0, 23, 24};
inline constexpr FieldKind day_field{"day-of-month", 1, 31, 31};
inline constexpr FieldKind month_field{"month", 1, 12, 12, month_names};
inline constexpr FieldKind weekday_field{"day-of-week", 0, 7, 7, weekday_names};
inline constexpr FieldKind quartz_weekday_field{"day-of-week", 1, 7, 7, weekday_names};
inline constexpr FieldKind year_field{"year", CronFields::first_year, CronFields::last_year,
                                      CronFields::last_year - CronFields::first_year + 1};

bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Throws the InvalidArgument that says what is wrong with an expression.
[[noreturn]] void refuse(std::string_view expression, std::string_view problem);

/// Reads the fields of one expression, one call each. Throws InvalidArgument.
class FieldParser {
 public:
  /// With somewhere to put `warnings`, it reads as leniently as cron does.
  FieldParser(std::string_view expression, CronDialect dialect, std::vector<std::string>* warnings)
      : expression_{expression}, dialect_{dialect}, warnings_{warnings} {}

  /// Seconds, minutes, hours or months.
  Bits values(const FieldKind& kind, std::string_view text);
  void days(std::string_view text, CronFields& fields);
  void weekdays(std::string_view text, CronFields& fields);
  void years(std::string_view text, CronFields& fields);
  /// The text with one number, chosen by `random`, for each `a~b`.
  std::string without_random_ranges(const FieldKind& kind, std::string_view text, std::uint64_t random);

 private:
  /// It wraps around where `last` is past the field's highest value, and is empty where it is below `first`.
  struct Range {
    unsigned first;
    unsigned last;
    unsigned step = 1;
  };

  template <class ReadItem>
  void read_list(const FieldKind& kind, std::string_view text, const ReadItem& read_item);
  void read_day_item(CronFields& fields);
  void read_weekday_item(CronFields& fields);
  Range read_range();
  Range read_range_from(unsigned first);
  Range with_step(Range range);
  Range backward_range(unsigned first, unsigned last);
  unsigned read_value();
  unsigned read_name();
  unsigned read_number(std::string_view what, unsigned low, unsigned high);
  Bits bits_of(Range range) const;

  bool at_item_end() const { return rest_.empty() || rest_.front() == ','; }
  /// Takes `wanted`, in either case, if it comes next.
  bool take(char wanted);
  std::string about_field(std::string_view problem) const;
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

  std::string_view expression_;
  CronDialect dialect_;
  std::vector<std::string>* warnings_;
  const FieldKind* kind_ = nullptr;
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace tickwork::detail::cron
