// The format of java.util.Properties, as a Boost.Spirit grammar. Boost's INI readers take neither its ":", "!",
// escapes nor continued lines.

#include "properties.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <boost/spirit/home/x3.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::config {
namespace {

namespace x3 = boost::spirit::x3;
using Position = std::string::const_iterator;

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  std::string text;
  for (char byte = 0; text.size() <= most_bytes && file.get(byte);) text += byte;
  if (text.size() > most_bytes) {
    throw InvalidArgument{fmt::format("{} is larger than the limit of {} bytes", printable(path.native()), most_bytes)};
  }
  if (!file.eof()) {
    throw Error{
        fmt::format("cannot read \"{}\": {}", printable(path.native()), std::generic_category().message(errno))};
  }
  return text;
}

const auto blank = x3::lit(' ') | '\t' | '\f';
const auto line_end = x3::eol | x3::eoi;
const auto continuation = '\\' >> line_end >> *blank;
const auto gap = *(blank | continuation);
const auto byte_order_mark = x3::lit("\xEF\xBB\xBF");
const auto comment = (x3::lit('#') | '!') >> *(x3::char_ - x3::eol);
const auto empty_line = -byte_order_mark >> gap >> -comment >> line_end;
const auto separator = x3::lit('=') | ':';

/// Text up to `stop`, which goes to `out`.
template <class Stop>
auto text_until(Stop stop, std::string& out) {
  const auto add_byte = [&out](auto& context) { out += x3::_attr(context); };
  const auto add_escaped = [&out](auto& context) {
    const char letter = x3::_attr(context);
    const std::size_t control = std::string_view{"tnrf"}.find(letter);
    out += control == std::string_view::npos ? letter : "\t\n\r\f"[control];
  };
  const auto add_utf16 = [&out](auto& context) {
    const std::u16string units{x3::_attr(context).begin(), x3::_attr(context).end()};
    out += boost::locale::conv::utf_to_utf<char>(units);
  };
  const auto utf16_unit = "\\u" >> x3::uint_parser<std::uint16_t, 16, 4, 4>{};
  return *(continuation | (+utf16_unit)[add_utf16] | ('\\' >> !x3::lit('u') >> x3::char_[add_escaped]) |
           (!(stop | '\\') >> x3::char_[add_byte]));
}

std::size_t line_breaks(Position first, Position last) {
  std::size_t count = 0;
  x3::parse(first, last, *(x3::eol[([&count](auto& /*context*/) { ++count; })] | x3::char_));
  return count;
}

}  // namespace

std::vector<Property> read_properties(const std::filesystem::path& path) {
  // Text that was pasted from a web page has no-break spaces for blanks.
  const std::string text = boost::algorithm::replace_all_copy(contents_of(path), "\u00A0", " ");
  const std::string name = printable(path.native());
  if (text.find('\0') != std::string::npos) {
    throw InvalidArgument{name + " holds NUL bytes, as UTF-16 does: save it as UTF-8"};
  }

  std::vector<Property> properties;
  std::size_t line = 1;
  for (Position next = text.begin(), start = next; next != text.end(); line += line_breaks(start, next), start = next) {
    if (x3::parse(next, text.end(), empty_line)) continue;
    Property property{.key = {}, .value = {}, .place = fmt::format("{}, line {}", name, line)};
    const auto entry = -byte_order_mark >> gap >> text_until(separator | blank | x3::eol, property.key) >> gap >>
                       -separator >> gap >> text_until(x3::eol, property.value) >> line_end;
    if (!x3::parse(next, text.end(), entry)) {
      throw InvalidArgument{property.place + R"(: \u needs four hexadecimal digits; write \\ for a backslash)"};
    }
    properties.push_back(std::move(property));
  }
  if (properties.empty()) throw InvalidArgument{name + " sets nothing; for the defaults, write tickwork.store = ram:"};
  return properties;
}

}  // namespace tickwork::config
