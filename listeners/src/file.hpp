#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tickwork::audit {

/// An open regular file, made with mode 0600 if need be, and closed on exec. Failures are Errors that name it.
class File {
 public:
  /// `flags` are added to O_RDWR | O_CREAT.
  File(std::filesystem::path path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::uint64_t inode() const { return inode_; }
  std::uint64_t size() const;
  /// Up to `count` bytes; fewer only at the end of the file.
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Writes all of `bytes` to a file of `size` bytes, or takes back what it wrote.
  void append(std::string_view bytes, std::uint64_t size) const;

  /// Locks belong to this object, and end with it or with the process. Shared ones never exclude each other.
  enum class Lock : std::uint8_t { shared, exclusive };
  bool try_lock(std::int64_t byte, Lock kind) const;
  void unlock(std::int64_t byte) const noexcept;
  bool is_locked_by_another(std::int64_t byte) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t inode_ = 0;
};

/// Throws Error: "cannot <action> the audit file <path>: <reason>".
[[noreturn]] void fail(std::string_view action, const std::filesystem::path& path, std::string_view reason);
/// The same, with errno as the reason.
[[noreturn]] void fail(std::string_view action, const std::filesystem::path& path);

}  // namespace tickwork::audit
