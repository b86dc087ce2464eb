#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tickwork::config {

struct Property {
  std::string key;
  std::string value;
  /// To begin a message: "quartz.properties, line 7".
  std::string place;
};

/// The entries of a Java properties file, in their order, with escapes resolved.
std::vector<Property> read_properties(const std::filesystem::path& path);

}  // namespace tickwork::config
