#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tickwork {

bool is_utf8(std::string_view text);

/// Any bytes as text that can be stored: U+FFFD for what is not UTF-8, cut between characters to `max_bytes`.
std::string to_utf8(std::string_view bytes, std::size_t max_bytes = std::string::npos);

/// Text that is safe on one line of a terminal or log: control characters and bad bytes become \n, \x1b and so on.
std::string printable(std::string_view bytes);

/// The start of text of any length, printable, for a message to quote.
std::string excerpt(std::string_view bytes);

/// Throws InvalidArgument, naming `what`, unless `name` is UTF-8 without NUL, of 1 to limits::name_bytes bytes.
void check_name(std::string_view what, std::string_view name);

}  // namespace tickwork
