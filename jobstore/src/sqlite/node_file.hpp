#pragma once

#include <filesystem>
#include <tickwork/job_store.hpp>

namespace tickwork::sqlite {

/// The empty file beside a store through which processes see each other. A node lives while it holds a lock on one
/// byte of it, which the kernel drops when the process dies and keeps while it is frozen.
class NodeFile {
 public:
  explicit NodeFile(const std::filesystem::path& store) : store_{store}, path_{store.string() + "-nodes"} {}

  std::unique_ptr<Registration> announce(const RecordKey& node) const;
  bool is_present(const RecordKey& node) const;

  /// Wakes the watchers in all processes.
  void touch() const;
  /// Calls `on_touch` on a thread of its own. Null where the system has no watch to spare.
  std::unique_ptr<Registration> watch(std::function<void()> on_touch) const;

 private:
  std::filesystem::path store_;
  std::filesystem::path path_;
};

}  // namespace tickwork::sqlite
