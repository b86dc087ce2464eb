#include <array>
#include <charconv>
#include <tickwork/parse_time.hpp>

#include "text_scanner.hpp"

namespace tickwork {
namespace {

using detail::TextScanner;

constexpr std::string_view no_fixed_length =
    "months and years have no fixed length; write days, or use a calendar interval";

struct DurationUnit {
  Duration length;
  /// Each between spaces.
  std::string_view names;
};

constexpr std::array<DurationUnit, 7> duration_units{{
    {std::chrono::seconds{1}, " s sec secs second seconds "},
    {std::chrono::minutes{1}, " m min mins minute minutes "},
    {std::chrono::hours{1}, " h hr hrs hour hours "},
    {std::chrono::days{1}, " d day days "},
    {std::chrono::weeks{1}, " w week weeks "},
    {std::chrono::milliseconds{1}, " ms millisecond milliseconds "},
    {std::chrono::microseconds{1}, " us \u00b5s microsecond microseconds "},
}};

Duration scan_plain_unit(TextScanner& text) {
  text.take_all(TextScanner::blanks);
  const std::string_view name = text.take_until("0123456789 \t\r\n");
  text.take_all(TextScanner::blanks);
  if (name.empty()) text.fail("a number has no unit; add one, as in 90s, 15m or 2h");
  if (name == "M") text.fail("M could mean minutes or months; write m for minutes, or days as in 30d");
  const std::string word = " " + detail::ascii_lower(name) + " ";
  for (const DurationUnit& unit : duration_units) {
    if (unit.names.find(word) != std::string_view::npos) return unit.length;
  }
  if (std::string_view{" mo month months y yr year years "}.find(word) != std::string_view::npos) {
    text.fail(no_fixed_length);
  }
  text.fail();
}

Duration scan_iso_unit(TextScanner& text, bool after_t) {
  if (after_t) {
    if (text.take("Hh")) return std::chrono::hours{1};
    if (text.take("Mm")) return std::chrono::minutes{1};
    if (text.take("Ss")) return std::chrono::seconds{1};
  } else {
    if (text.take("Ww")) return std::chrono::weeks{1};
    if (text.take("Dd")) return std::chrono::days{1};
    if (text.take("YyMm")) text.fail(no_fixed_length);
  }
  text.fail();
}

}  // namespace

Duration parse_duration(std::string_view text) {
  TextScanner scanner{text, "duration", "write it as 90s, 1h30m, 2d or PT1H30M"};
  if (scanner.rest() == "0") return Duration::zero();
  const bool negative = scanner.rest().starts_with('-');
  scanner.take("+-");
  const bool iso = scanner.take("Pp");
  bool after_t = false;
  Duration total{};
  Duration last_unit = Duration::max();
  do {
    after_t = after_t || (iso && scanner.take("Tt"));
    const std::string_view whole = scanner.take_all(TextScanner::digits);
    if (whole.empty()) scanner.fail();
    const std::string_view decimals = scanner.decimals();
    const Duration unit = iso ? scan_iso_unit(scanner, after_t) : scan_plain_unit(scanner);
    if (unit >= last_unit) scanner.fail("the units must go from the largest to the smallest, each once");
    last_unit = unit;

    Duration::rep count = 0;
    total += detail::fraction_of(unit, decimals);
    if (std::from_chars(whole.begin(), whole.end(), count).ec != std::errc{} || total > longest_duration ||
        count > (longest_duration - total) / unit) {
      scanner.fail("it must be under 9,999 years");
    }
    total += count * unit;
  } while (!scanner.rest().empty());
  return negative ? -total : total;
}

}  // namespace tickwork
