#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstring>
#include <tickwork/error.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

namespace utf = boost::locale::utf;

/// Takes one character off `text`, or one byte where there is no valid character.
std::pair<utf::code_point, std::string_view> take_character(std::string_view& text) {
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  const bool valid = code != utf::illegal && code != utf::incomplete;
  const std::string_view bytes = text.substr(0, valid ? static_cast<std::size_t>(end - text.data()) : 1);
  text.remove_prefix(bytes.size());
  return {valid ? code : utf::illegal, bytes};
}

bool is_ascii_without_nul(std::string_view text) {
  constexpr std::uint64_t each_byte = UINT64_MAX / 0xFF;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if (((word | (word - each_byte)) & 0x80 * each_byte) != 0) return false;
  }
  return std::ranges::all_of(text, [](char byte) { return static_cast<signed char>(byte) > 0; });
}

}  // namespace

bool is_utf8(std::string_view text) {
  unsigned high_bits = 0;
  for (const char byte : text) high_bits |= static_cast<unsigned char>(byte);
  if (high_bits < 0x80) return true;
  while (!text.empty()) {
    if (take_character(text).first == utf::illegal) return false;
  }
  return true;
}

std::string to_utf8(std::string_view bytes, std::size_t max_bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto [code, taken] = take_character(bytes);
    const std::string_view character = code == utf::illegal ? "\uFFFD" : taken;
    if (text.size() + character.size() > max_bytes) break;
    text += character;
  }
  return text;
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto [code, taken] = take_character(bytes);
    const bool reorders_or_breaks = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (code == '\n' || code == '\r' || code == '\t') {
      text += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (code == utf::illegal || code < 0x20 || code == 0x7F) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(taken.front()));
    } else if ((code >= 0x80 && code < 0xA0) || reorders_or_breaks) {
      text += fmt::format("\\u{:04x}", code);
    } else {
      text += taken;
    }
  }
  return text;
}

std::string excerpt(std::string_view bytes) {
  constexpr std::size_t most_shown = 80;
  return printable(to_utf8(bytes, most_shown));
}

void check_name(std::string_view what, std::string_view name) {
  if (!name.empty() && name.size() <= limits::name_bytes && is_ascii_without_nul(name)) return;
  if (name.empty()) throw InvalidArgument{fmt::format("{} is empty", what)};
  if (name.size() > limits::name_bytes) {
    throw InvalidArgument{fmt::format("{} \"{}...\" has {} bytes; the limit is {}", what, printable(to_utf8(name, 40)),
                                      name.size(), limits::name_bytes)};
  }
  if (!is_utf8(name) || name.find('\0') != std::string_view::npos) {
    throw InvalidArgument{fmt::format("{} \"{}\" must be UTF-8 without NUL", what, printable(name))};
  }
}

}  // namespace tickwork
