#include <optional>
#include <tickwork/parse_time.hpp>

#include "text_scanner.hpp"

namespace tickwork {
namespace {

using detail::TextScanner;

std::chrono::year_month_day scan_date(TextScanner& text) {
  const std::string_view all = text.rest();
  const std::size_t digits = all.find_first_not_of(TextScanner::digits);
  if (!all.empty() && digits == std::string_view::npos) {
    text.fail("a bare number could be a year, a date or a count of seconds; write a date, as in 2027-03-01");
  }
  if ((digits == 1 || digits == 2) && all.find_first_of("/.-") == digits) {
    text.fail("the order of day and month is ambiguous; write year-month-day, as in 2027-03-01");
  }
  const int year = text.number(4);
  text.expect("-");
  const int month = text.number(2);
  text.expect("-");
  const auto date = std::chrono::year{year} / month / text.number(2);
  if (!date.ok() || year == 0) text.fail("there is no such date");
  return date;
}

Duration scan_time_of_day(TextScanner& text) {
  using namespace std::chrono_literals;
  const std::chrono::hours hours{text.number(text.rest().find(':') == 1 ? 1 : 2)};
  text.expect(":");
  const std::chrono::minutes minutes{text.number(2)};
  std::chrono::seconds seconds{};
  Duration fraction{};
  if (text.take(":")) {
    seconds = std::chrono::seconds{text.number(2)};
    fraction = detail::fraction_of(1s, text.decimals());
  }
  const Duration time = hours + minutes + seconds + fraction;
  if (minutes >= 1h || seconds >= 1min || time > 24h) text.fail("there is no such time of day");
  return time;
}

std::optional<Duration> scan_offset(TextScanner& text) {
  using namespace std::chrono_literals;
  text.take_all(TextScanner::blanks);
  if (text.rest().empty()) return std::nullopt;
  if (text.rest() == "Z" || text.rest() == "z" || text.rest() == "UTC") return 0s;
  const bool behind = text.rest().starts_with('-');
  text.expect("+-");
  const std::chrono::hours hours{text.number(2)};
  const std::chrono::minutes minutes{text.take(":") || !text.rest().empty() ? text.number(2) : 0};
  text.expect_end();
  if (hours >= 24h || minutes >= 1h) text.fail("there is no such offset");
  return behind ? -(hours + minutes) : hours + minutes;
}

TimePoint only_instant(const TextScanner& text, LocalTime local, const TimeZone& zone) {
  const LocalLookup found = zone.lookup(local);
  if (found.kind == LocalLookup::Kind::skipped) {
    text.fail(fmt::format("the clocks of {} skip that time; the next is {}", zone.name(), format_time(found.first)));
  }
  if (found.kind == LocalLookup::Kind::repeated) {
    text.fail(fmt::format("the clocks of {} repeat that time; write {} or {}", zone.name(), format_time(found.first),
                          format_time(found.second)));
  }
  return found.first;
}

TimePoint parse_time_in(std::string_view source, const TimeZone* zone) {
  TextScanner text{source, "time",
                   zone ? "write it as 2027-03-01 09:00 or 2027-03-01T09:00:00Z" : "write it as 2027-03-01T09:00:00Z"};
  LocalTime local = std::chrono::local_days{scan_date(text)};
  const bool has_time = !text.rest().empty();
  if (has_time) {
    if (text.take_all(TextScanner::blanks).empty()) text.expect("Tt");
    local += scan_time_of_day(text);
  }
  TimePoint time;
  if (const auto offset = scan_offset(text)) {
    time = TimePoint{local.time_since_epoch() - *offset};
  } else if (zone) {
    time = has_time ? only_instant(text, local, *zone) : zone->from_local(local);
  } else {
    text.fail("it has no offset, so it could be in any zone; write it as 2027-03-01T09:00:00Z or with +01:00");
  }
  if (time < earliest_time || time > latest_time) text.fail("it is outside the years 1 to 9999");
  return time;
}

}  // namespace

TimePoint parse_time(std::string_view text) { return parse_time_in(text, nullptr); }

TimePoint parse_time(std::string_view text, const TimeZone& zone) { return parse_time_in(text, &zone); }

std::chrono::year_month_day parse_date(std::string_view text) {
  TextScanner scanner{text, "date", "write it as 2027-03-01"};
  const auto date = scan_date(scanner);
  scanner.expect_end();
  return date;
}

Duration parse_time_of_day(std::string_view text) {
  TextScanner scanner{text, "time of day", "write it as 09:00 or 17:30:15"};
  const Duration time = scan_time_of_day(scanner);
  scanner.expect_end();
  return time;
}

}  // namespace tickwork
