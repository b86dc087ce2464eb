#pragma once

#include <sys/types.h>

#include <filesystem>

namespace tickwork::sqlite {

/// Keeps a child of fork() away from a file that its parent had open. The child inherits SQLite's note of the locks on
/// that file but not the locks, even for a new connection, so another process could delete the log that it writes to.
class ForkGuard {
 public:
  /// To be called before SQLite touches the file, which need not exist. Throws StoreError in such a child.
  static const std::filesystem::path& checked(const std::filesystem::path& path);

  /// For a file that has just been opened.
  explicit ForkGuard(const std::filesystem::path& path);
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

  bool is_inherited() const;
  /// Throws StoreError if it is.
  void check() const;

 private:
  std::filesystem::path path_;
  pid_t opener_;
};

}  // namespace tickwork::sqlite
