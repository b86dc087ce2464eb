#include "layout.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tickwork::redis {
namespace {

constexpr char escape = '\x1f';
constexpr char escape_shift = '@';
constexpr std::size_t version_digits = 16;
constexpr std::size_t entry_digits = 20;

void append_escaped(std::string& out, std::string_view text) {
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) <= escape; };
  if (std::ranges::none_of(text, is_control)) {
    out += text;
    return;
  }
  for (const char c : text) {
    if (is_control(c)) out += escape;
    out += is_control(c) ? static_cast<char>(c + escape_shift) : c;
  }
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    plain += text[i] == escape && i + 1 < text.size() ? static_cast<char>(text[++i] - escape_shift) : text[i];
  }
  return plain;
}

/// Removes from `text` all up to and with the first `end`, and returns what came before it.
std::optional<std::string_view> take_until(std::string_view& text, char end) {
  const std::size_t at = text.find(end);
  if (at == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(at + 1)).substr(0, at);
}

}  // namespace

std::string table_of(std::string_view table, RecordKind kind) { return fmt::format("{}:{}", table, to_string(kind)); }

void append_key(std::string& out, const RecordKey& key) {
  append_escaped(out, key.group());
  out += '\t';
  append_escaped(out, key.name());
}

std::string key_text(const RecordKey& key) {
  std::string text;
  append_key(text, key);
  return text;
}

RecordKey parse_key(std::string_view text) {
  const bool has_escapes = text.find(escape) != std::string_view::npos;
  const std::string_view group = take_until(text, '\t').value_or("");
  return has_escapes ? RecordKey{unescaped(text), unescaped(group)} : RecordKey{text, group};
}

void append_lane(std::string& out, const RecordKey& gate, const RecordKey& type) {
  append_key(out, gate);
  out += '\t';
  append_key(out, type);
}

void append_time(std::string& out, TimePoint time) {
  const fmt::format_int digits{(std::clamp(time, earliest_time, latest_time) - earliest_time).count()};
  out.append(time_digits - digits.size(), '0').append(digits.data(), digits.size());
}

std::string time_text(TimePoint time) {
  std::string text;
  append_time(text, time);
  return text;
}

std::optional<TimePoint> parse_time_text(std::string_view member) {
  const auto micros = parse_number<Duration::rep>(member.substr(0, time_digits));
  return micros ? std::optional{earliest_time + Duration{*micros}} : std::nullopt;
}

std::int64_t score_of(TimePoint time) {
  constexpr std::int64_t exact_up_to = std::int64_t{1} << 53;
  constexpr std::int64_t widest_step = 32;
  const std::int64_t micros = std::clamp(time, earliest_time, latest_time).time_since_epoch().count();
  return std::abs(micros) <= exact_up_to ? micros : micros & -widest_step;
}

std::string version_text(Version version) { return fmt::format("{:0{}x}", version, version_digits); }

void Listing::assign(const Record* record) {
  for (std::string* part : {&queue, &time, &owner, &calendar}) part->clear();
  if (!record) return;
  if (const auto place = record->place()) {
    append_lane(queue, place->gate, place->type);
    queue += '\t';
    queue += fmt::format_int{place->priority}.c_str();
    append_time(time, place->due);
    score = score_of(place->due);
  }
  if (const RecordKey key = record->owner()) append_key(owner, key);
  if (const RecordKey key = record->calendar()) append_key(calendar, key);
}

StoredValue::StoredValue(std::string_view value) {
  const std::string_view digits = take_until(value, '\n').value_or("");
  const auto is_digit = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  if (digits.size() != version_digits || !std::ranges::all_of(digits, is_digit)) return;
  version = parse_number<Version>(digits, 16).value();
  const std::string_view lines = value;
  for (int line = 0; line < 4; ++line) {
    if (!take_until(value, '\n')) return;
  }
  listing_lines = lines.substr(0, lines.size() - value.size());
  if (const auto definition = take_until(value, '\n')) text = EncodedRecord{*definition, value};
}

Listing StoredValue::listing() const {
  Listing listing;
  std::string_view lines = listing_lines;
  for (std::string* part : {&listing.queue, &listing.time, &listing.owner, &listing.calendar}) {
    *part = take_until(lines, '\n').value_or("");
  }
  return listing;
}

void append_value(std::string& out, std::string_view version, const Listing& listing, EncodedRecord text) {
  for (const std::string_view line : std::initializer_list<std::string_view>{
           version, listing.queue, listing.time, listing.owner, listing.calendar, text.definition}) {
    out.append(line).push_back('\n');
  }
  out += text.state;
}

RecordKey key_of_entry(std::string_view entry_id) {
  const std::string_view millis = take_until(entry_id, '-').value_or("");
  return RecordKey{fmt::format("{0:0>{2}}-{1:0>{2}}", millis, entry_id, entry_digits)};
}

std::optional<std::string> entry_of_key(const RecordKey& key) {
  std::string_view name = key.name();
  if (!key.group().empty() || name.size() != 2 * entry_digits + 1 || name[entry_digits] != '-') return std::nullopt;
  const auto millis = parse_number<std::uint64_t>(name.substr(0, entry_digits));
  const auto sequence = parse_number<std::uint64_t>(name.substr(entry_digits + 1));
  return millis && sequence ? std::optional{fmt::format("{}-{}", *millis, *sequence)} : std::nullopt;
}

}  // namespace tickwork::redis
