#include "file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::audit {
namespace {

struct flock lock_on(std::int64_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
}

}  // namespace

void fail(std::string_view action, const std::filesystem::path& path, std::string_view reason) {
  throw Error{fmt::format("cannot {} the audit file \"{}\": {}", action, printable(path.native()), reason)};
}

void fail(std::string_view action, const std::filesystem::path& path) {
  fail(action, path, std::generic_category().message(errno));
}

File::File(std::filesystem::path path, int flags)
    : path_{std::move(path)}, descriptor_{::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600)} {
  if (descriptor_ < 0) fail("open", path_);
  struct stat found {};
  if (::fstat(descriptor_, &found) != 0 || !S_ISREG(found.st_mode)) {
    ::close(descriptor_);
    fail("open", path_, "it is not a regular file");
  }
  inode_ = found.st_ino;
}

File::~File() { ::close(descriptor_); }

std::uint64_t File::size() const {
  struct stat found {};
  if (::fstat(descriptor_, &found) != 0) fail("read", path_);
  return static_cast<std::uint64_t>(found.st_size);
}

std::string File::read(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(count, '\0');
  const ssize_t got = ::pread(descriptor_, bytes.data(), count, static_cast<off_t>(offset));
  if (got < 0) fail("read", path_);
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

void File::append(std::string_view bytes, std::uint64_t size) const {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0) {
      const std::string reason = std::generic_category().message(errno);
      // Where this fails too, the part stays as a torn line.
      if (rest.size() < bytes.size()) std::ignore = ::ftruncate(descriptor_, static_cast<off_t>(size));
      fail("write", path_, reason);
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
}

bool File::try_lock(std::int64_t byte, Lock kind) const {
  auto lock = lock_on(byte, kind == Lock::shared ? F_RDLCK : F_WRLCK);
  if (::fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) fail("lock", path_);
  return false;
}

void File::unlock(std::int64_t byte) const noexcept {
  auto lock = lock_on(byte, F_UNLCK);
  ::fcntl(descriptor_, F_OFD_SETLK, &lock);
}

bool File::is_locked_by_another(std::int64_t byte) const {
  auto lock = lock_on(byte, F_WRLCK);
  if (::fcntl(descriptor_, F_OFD_GETLK, &lock) != 0) fail("lock", path_);
  return lock.l_type != F_UNLCK;
}

}  // namespace tickwork::audit
