#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <tickwork/json.hpp>

namespace tickwork {
namespace {

void append_escape(std::string& out, char byte) {
  constexpr std::string_view named = "\"\\\n\r\t";
  constexpr std::string_view names = "\"\\nrt";
  constexpr std::string_view hex_digits = "0123456789abcdef";
  out += '\\';
  if (const std::size_t found = named.find(byte); found != std::string_view::npos) {
    out += names[found];
  } else {
    const auto code = static_cast<unsigned char>(byte);
    out += "u00";
    out += hex_digits[code / 16U];
    out += hex_digits[code % 16U];
  }
}

/// How many bytes at the start need no escape. It looks at eight at a time.
std::size_t count_plain_bytes(std::string_view text) {
  constexpr std::uint64_t each_byte = UINT64_MAX / 0xFF;
  const auto has_byte_below = [](std::uint64_t word, std::uint64_t bound) {
    return ((word - bound * each_byte) & ~word & 0x80 * each_byte) != 0;
  };
  std::size_t plain = 0;
  for (std::uint64_t word = 0; plain + sizeof word <= text.size(); plain += sizeof word) {
    std::memcpy(&word, &text[plain], sizeof word);
    if (has_byte_below(word, ' ') || has_byte_below(word ^ '"' * each_byte, 1) ||
        has_byte_below(word ^ '\\' * each_byte, 1))
      break;
  }
  while (plain < text.size() && static_cast<unsigned char>(text[plain]) >= ' ' && text[plain] != '"' &&
         text[plain] != '\\')
    ++plain;
  return plain;
}

struct JsonWriter {
  std::string& out;

  void operator()(std::nullptr_t) const { out += "null"; }
  void operator()(bool truth) const { out += truth ? "true" : "false"; }
  void operator()(const std::string& text) const { append_json_string(out, text); }

  template <class Number>
  void operator()(Number number) const {
    std::array<char, 32> buffer;
    const std::string_view digits{buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr};
    out += digits;
    if (std::floating_point<Number> && digits.find_first_of(".e") == std::string_view::npos) out += ".0";
  }

  void operator()(const Value::Array& items) const {
    out += '[';
    for (const Value& item : items) {
      if (&item != items.data()) out += ',';
      append_json(out, item);
    }
    out += ']';
  }

  void operator()(const JobData& object) const {
    out += '{';
    const JobData::Entry* first = object.begin();
    for (const JobData::Entry& entry : object) {
      if (&entry != first) out += ',';
      append_json_string(out, entry.first);
      out += ':';
      append_json(out, entry.second);
    }
    out += '}';
  }
};

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    const auto plain = count_plain_bytes(text);
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    append_escape(out, text[plain]);
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

void append_json(std::string& out, const Value& value) { std::visit(JsonWriter{out}, value.variant()); }

std::string to_json(const Value& value) {
  std::string text;
  append_json(text, value);
  return text;
}

}  // namespace tickwork
