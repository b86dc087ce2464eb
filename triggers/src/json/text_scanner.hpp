#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>
#include <tickwork/time.hpp>

namespace tickwork::detail {

inline std::string ascii_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Takes a short text apart from the left, and words the error.
class TextScanner {
 public:
  static constexpr std::string_view blanks = " \t\r\n";
  static constexpr std::string_view digits = "0123456789";

  /// `what` is "time" or the like, and `advice` says how to write one.
  TextScanner(std::string_view text, std::string_view what, std::string_view advice)
      : whole_{text}, rest_{text.substr(0, text.find_last_not_of(blanks) + 1)}, what_{what}, advice_{advice} {
    take_all(blanks);
  }

  std::string_view rest() const { return rest_; }

  /// Takes the next character if it is one of `choices`.
  bool take(std::string_view choices) {
    if (rest_.empty() || choices.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  std::string_view take_all(std::string_view choices) { return take_first(rest_.find_first_not_of(choices)); }
  std::string_view take_until(std::string_view stops) { return take_first(rest_.find_first_of(stops)); }

  void expect(std::string_view choices) {
    if (!take(choices)) fail();
  }
  void expect_end() const {
    if (!rest_.empty()) fail();
  }

  /// A number of exactly `width` digits.
  int number(std::size_t width) {
    const std::string_view text = take_first(width);
    if (text.size() < width || text.find_first_not_of(digits) != std::string_view::npos) fail();
    int value = 0;
    for (const char digit : text) value = value * 10 + (digit - '0');
    return value;
  }

  /// The digits after a decimal point, if one is next.
  std::string_view decimals() {
    if (!take(".")) return {};
    const std::string_view text = take_all(digits);
    if (text.empty()) fail();
    return text;
  }

  [[noreturn]] void fail() const { fail(advice_); }
  [[noreturn]] void fail(std::string_view cause) const {
    throw InvalidArgument{fmt::format("bad {} \"{}\": {}", what_, excerpt(whole_), cause)};
  }

 private:
  std::string_view take_first(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view whole_;
  std::string_view rest_;
  std::string_view what_;
  std::string_view advice_;
};

/// The share of `unit` that the digits after a decimal point stand for, rounded up.
inline Duration fraction_of(Duration unit, std::string_view decimals) {
  Duration share{};
  std::for_each(decimals.rbegin(), decimals.rend(),
                [&](char digit) { share = (unit * (digit - '0') + share + Duration{9}) / 10; });
  return share;
}

}  // namespace tickwork::detail
