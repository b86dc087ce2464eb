#include <algorithm>
#include <array>
#include <charconv>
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
  const auto needs_escape = [](char byte) {
    return static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\';
  };
  out += '"';
  while (true) {
    const auto plain = static_cast<std::size_t>(std::find_if(text.begin(), text.end(), needs_escape) - text.begin());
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
