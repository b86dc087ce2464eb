#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

#include "time_zone_rules.hpp"

namespace tickwork::detail {
namespace {

/// "Europe/Berlin" for "/usr/share/zoneinfo/Europe/Berlin". Empty for a path outside a zone database.
std::string zone_name_in(const std::filesystem::path& path) {
  for (const std::string_view folder : {"zoneinfo/posix/", "zoneinfo/"}) {
    const std::size_t at = path.native().rfind(folder);
    if (at != std::string::npos) return path.native().substr(at + folder.size());
  }
  return {};
}

std::string zone_file_bytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

/// Container images often copy a zone's file instead of linking to it.
std::string zone_name_of_copy(const std::filesystem::path& copy) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(copy, error);
  if (error) return {};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{"/usr/share/zoneinfo", error}) {
    if (entry.is_symlink(error) || entry.file_size(error) != size || std::filesystem::equivalent(entry, copy, error))
      continue;
    if (zone_file_bytes(entry) == zone_file_bytes(copy)) return zone_name_in(entry);
  }
  return {};
}

std::string zone_name_of_file(const std::filesystem::path& file) {
  std::error_code error;
  // The C library, and so every other program on the machine, takes a missing file for UTC.
  if (file == "/etc/localtime" && !std::filesystem::exists(file, error)) return "UTC";
  std::string name = zone_name_in(std::filesystem::canonical(file, error));
  // Mounting a host's /etc/localtime in a container puts it in the place of the link's target, which is UTC's file.
  const bool mounted_over = name.ends_with("UTC") && !zone_file_bytes(file).ends_with("\nUTC0\n");
  if (name.empty() || mounted_over) name = zone_name_of_copy(file);
  if (!name.empty()) return name;
  throw InvalidArgument{fmt::format(
      "the machine's time zone, {}, has no IANA name: name a zone, or set TZ to one such as Europe/Berlin or UTC",
      printable(file.native()))};
}

}  // namespace

std::string machine_zone_name() {
  const char* variable = std::getenv("TZ");
  if (!variable) {
    static const std::string& system_wide = *new std::string{zone_name_of_file("/etc/localtime")};
    return system_wide;
  }
  std::string_view value = variable;
  if (value.starts_with(':')) value.remove_prefix(1);
  if (value.empty() || value == "UTC0") return "UTC";
  if (value.starts_with('/')) return zone_name_of_file(value);
  try {
    return ZoneRules::named(value).name();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("the variable TZ holds an {}", error.what())};
  }
}

}  // namespace tickwork::detail
