#include "sqlite/node_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <tickwork/text.hpp>

namespace tickwork::sqlite {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_{number} {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

[[noreturn]] void throw_errno(const std::filesystem::path& path) {
  throw StoreError{fmt::format("{}: {}", printable(path.string()), std::generic_category().message(errno))};
}

/// Makes the file if need be, with the store's mode and owner, so that whoever can use the one can use the other.
int open_beside(const std::filesystem::path& path, const std::filesystem::path& store) {
  struct stat model {};
  if (::stat(store.c_str(), &model) != 0) return -1;
  const int made = ::open(path.c_str(), O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (made < 0) return errno == EEXIST ? ::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
  ::fchmod(made, model.st_mode & DEFFILEMODE);
  // Only root can give a file away, and only root needs to.
  [[maybe_unused]] const int given = ::fchown(made, model.st_uid, model.st_gid);
  return made;
}

/// The node's byte, by 62 bits of the FNV-1a hash of its name. This is part of the format.
struct flock lock_of(const RecordKey& node) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : node.name()) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(hash >> 2U);
  lock.l_len = 1;
  return lock;
}

/// Holds an open file description, and so its lock, through a mapping that no child inherits. A descriptor would pass
/// to a child of fork(), which would then keep its dead parent alive.
class HeldLock final : public Registration {
 public:
  explicit HeldLock(void* mapping) : mapping_{mapping} { ::madvise(mapping_, 1, MADV_DONTFORK); }
  ~HeldLock() override { ::munmap(mapping_, 1); }
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;

 private:
  void* mapping_;
};

class TouchWatch final : public Registration {
 public:
  ~TouchWatch() override {
    if (!thread_.joinable()) return;
    ::eventfd_write(stop_.get(), 1);
    thread_.join();
  }

  bool start(const std::filesystem::path& path, std::function<void()> on_touch) {
    if (!events_ || !stop_ || ::inotify_add_watch(events_.get(), path.c_str(), IN_ATTRIB) < 0) return false;
    thread_ = std::thread{[this, notify = std::move(on_touch)] {
      std::array<pollfd, 2> sources{{{events_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
      std::array<char, 4096> ignored{};
      while (sources[1].revents == 0) {
        ::poll(sources.data(), sources.size(), -1);
        if (::read(events_.get(), ignored.data(), ignored.size()) > 0) notify();
      }
    }};
    return true;
  }

 private:
  Descriptor events_{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  Descriptor stop_{::eventfd(0, EFD_CLOEXEC)};
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Registration> NodeFile::announce(const RecordKey& node) const {
  const Descriptor file{open_beside(path_, store_)};
  struct flock lock = lock_of(node);
  lock.l_type = F_RDLCK;
  if (!file || ::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) throw_errno(path_);
  void* mapping = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) throw_errno(path_);
  return std::make_unique<HeldLock>(mapping);
}

bool NodeFile::is_present(const RecordKey& node) const {
  const Descriptor file{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && errno == ENOENT) return false;
  struct flock lock = lock_of(node);
  if (!file || ::fcntl(file.get(), F_OFD_GETLK, &lock) != 0) throw_errno(path_);
  return lock.l_type != F_UNLCK;
}

void NodeFile::touch() const { ::utimensat(AT_FDCWD, path_.c_str(), nullptr, AT_SYMLINK_NOFOLLOW); }

std::unique_ptr<Registration> NodeFile::watch(std::function<void()> on_touch) const {
  const Descriptor made{open_beside(path_, store_)};
  auto watch = std::make_unique<TouchWatch>();
  return watch->start(path_, std::move(on_touch)) ? std::move(watch) : nullptr;
}

}  // namespace tickwork::sqlite
