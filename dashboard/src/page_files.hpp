#pragma once

#include <optional>
#include <string_view>

namespace tickwork::web {

/// A file of dashboard/page, such as "index.html". The build writes this function: see embed.cmake.
std::optional<std::string_view> page_file(std::string_view name);

}  // namespace tickwork::web
