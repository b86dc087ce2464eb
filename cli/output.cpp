#include "output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <tickwork/json.hpp>
#include <tickwork/text.hpp>

#include "subcommand.hpp"

namespace tickwork::cli {
namespace {

void for_each_line(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    visit(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

/// A message may repeat a store's URL that was typed in the wrong place.
std::string without_passwords(std::string_view message) {
  std::string text{message};
  const auto hide = [&](std::size_t start, std::size_t end) {
    if (start < end) text.replace(start, std::min(end, text.size()) - start, "***");
  };
  if (const std::size_t scheme = text.find("://"), at = text.rfind('@'); scheme < at && at != std::string::npos) {
    if (const std::size_t colon = text.find(':', scheme + 1); colon < at) hide(colon + 1, at);
  }
  constexpr std::string_view parameter = "password=";
  for (std::size_t start = 0; (start = text.find(parameter, start)) != std::string::npos;) {
    start += parameter.size();
    hide(start, text.find_first_of("& ", start));
  }
  return text;
}

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }));
}

void check_output() {
  if (!std::cout) throw Error{"standard output cannot be written"};
}

}  // namespace

void write_raw(std::string_view bytes) {
  std::cout << bytes;
  check_output();
}

void flush_output() {
  std::cout.flush();
  check_output();
}

void print_line(std::string_view text) { write_raw(printable(text) + '\n'); }

void print_block(std::string_view text, std::string_view indent) {
  for_each_line(text, [&](std::string_view line) {
    write_raw(indent);
    for (std::size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos; line.remove_prefix(tab + 1)) {
      write_raw(printable(line.substr(0, tab)) + '\t');
    }
    print_line(line);
  });
}

std::string safe_json(std::string_view json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char character : json) {
    const auto byte = static_cast<unsigned char>(character);
    const bool ends_c1_control = byte < 0xA0 && safe.ends_with('\xC2');
    if (ends_c1_control) safe.pop_back();
    if (ends_c1_control || byte == 0x7F) {
      safe += fmt::format("\\u{:04x}", byte);
    } else {
      safe += character;
    }
  }
  return safe;
}

void print_json(const Value& value) { write_raw(safe_json(to_json(value)) + '\n'); }

void answer(const Call& call, std::string_view text, const JobData& data) {
  call.json() ? print_json(data) : print_line(text);
}

void note(std::string_view message) {
  for_each_line(message,
                [](std::string_view line) { std::cerr << "tickwork: " + printable(without_passwords(line)) + '\n'; });
}

Table::Table(std::vector<std::string> headings) {
  if (!headings.empty()) add(std::move(headings));
  heading_rows_ = rows_.size();
}

void Table::add(std::vector<std::string> cells) {
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    widths_[i] = std::max(widths_[i], characters_in(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

void Table::flush() {
  if (rows_.size() == heading_rows_) return;
  for (const std::vector<std::string>& cells : rows_) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      (line += cells[i]).append(widths_[i] + 2 - characters_in(cells[i]), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    write_raw(line + '\n');
  }
  rows_.clear();
  heading_rows_ = 0;
}

Listing::Listing(const Call& call, std::string_view name, std::vector<std::string> headings)
    : json_{call.json()}, name_{name}, table_{std::move(headings)} {}

void Listing::add(const JobData& data, std::vector<std::string> cells) {
  if (json_) {
    write_raw((count_ == 0 ? "{\"" + name_ + "\":[" : ",") + safe_json(to_json(data)));
  } else {
    table_.add(std::move(cells));
  }
  ++count_;
}

void Listing::finish(const std::optional<std::string>& next) {
  if (json_) {
    if (count_ == 0) write_raw("{\"" + name_ + "\":[");
    return write_raw("],\"next\":" + to_json(next ? Value{*next} : Value{}) + "}\n");
  }
  table_.flush();
  if (count_ == 0) print_line("No " + name_ + ".");
  if (next) note("there are more: use --all, or --after " + *next);
}

std::string quoted_key(const Key& key) { return '"' + printable(to_string(key)) + '"'; }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string local_time(std::optional<TimePoint> time) {
  static const TimeZone machine;
  return time ? local_time(*time, machine) : "-";
}

std::string local_time(TimePoint time, const TimeZone& zone) {
  using namespace std::chrono;
  const seconds offset = zone.offset(time);
  std::string text = format_time(floor<seconds>(time + offset));
  text.pop_back();
  std::ranges::replace(text, 'T', ' ');
  const hh_mm_ss distance{offset};
  return fmt::format("{}{}{:02}:{:02}", text, distance.is_negative() ? '-' : '+', distance.hours().count(),
                     distance.minutes().count());
}

std::string rounded(Duration duration) {
  using namespace std::chrono;
  return format_duration(duration < minutes{1} ? floor<milliseconds>(duration) : floor<seconds>(duration));
}

Value time_value(std::optional<TimePoint> time) { return time ? Value{format_time(*time)} : Value{}; }

}  // namespace tickwork::cli
