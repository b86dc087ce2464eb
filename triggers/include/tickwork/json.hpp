#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>

namespace tickwork {

/// Reads one JSON value. A number with a fraction or an exponent is a double, and any other that fits 64 bits an
/// integer. A leading byte order mark is ignored. Throws InvalidArgument, with the offset, for anything else, and for
/// nesting much deeper than limits::data_depth.
Value parse_json(std::string_view text);
/// The same, for no more than `most_values` values: each can take 50 times the memory of its text.
Value parse_bounded_json(std::string_view text, std::size_t most_values);

/// Compact JSON on one line, which parse_json reads back exactly.
std::string to_json(const Value& value);
void append_json(std::string& out, const Value& value);

/// Appends `text`, which must be UTF-8 (see to_utf8), as a JSON string with its quotes.
void append_json_string(std::string& out, std::string_view text);

}  // namespace tickwork
