#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "file.hpp"

namespace tickwork::audit {

/// The runs that a trail shows as started and not as ended, as of some point in it. Saved now and then, so that
/// nobody reads more than the trail's last few megabytes. Reading a part of the trail again does no harm.
class Ledger {
 public:
  /// The "run_started" lines, by fencing number.
  const std::map<std::uint64_t, std::string>& open_runs() const { return open_runs_; }
  /// How far it has read.
  std::uint64_t offset() const { return offset_; }
  /// Whether its point is in `file`.
  bool follows(const File& file) const { return inode_ == file.inode() && offset_ <= file.size(); }

  /// Moves its point to the start of `file`.
  void begin(const File& file);
  /// Reads the whole lines of `file` after its point.
  void catch_up(const File& file);

  /// A file that is absent or empty holds no runs.
  static Ledger load(const std::filesystem::path& path);
  /// Replaces the file in one step.
  void save(const std::filesystem::path& path) const;

 private:
  /// Returns the length of the whole lines in `text`.
  std::size_t apply(std::string_view text);

  std::uint64_t inode_ = 0;
  std::uint64_t offset_ = 0;
  std::map<std::uint64_t, std::string> open_runs_;
};

}  // namespace tickwork::audit
