#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <string>

namespace tickwork::conformance {

/// A SQLite VFS over the default one, which knows what of each file has been synced, and so what a power cut would
/// leave. Only one exists at a time, and it must outlive its connections.
class VolatileDisk {
 public:
  static constexpr const char* name = "volatile";

  VolatileDisk() : real_{sqlite3_vfs_find(nullptr)}, vfs_{*real_} {
    self = this;
    vfs_.zName = name;
    vfs_.xOpen = open;
    vfs_.xDelete = remove;
    sqlite3_vfs_register(&vfs_, 0);
  }
  ~VolatileDisk() { sqlite3_vfs_unregister(&vfs_); }
  VolatileDisk(const VolatileDisk&) = delete;
  VolatileDisk& operator=(const VolatileDisk&) = delete;

  /// Writes into `folder` what a power cut now would leave. Of the sectors that were not synced it drops all, or with
  /// `luck` a random half.
  void cut_power(const std::filesystem::path& folder, std::mt19937* luck = nullptr) {
    constexpr std::size_t sector = 4096;
    const std::lock_guard lock{mutex_};
    for (const auto& [path, image] : images_) {
      std::string left = image.synced;
      for (std::size_t at = 0; luck && at < image.written.size(); at += sector) {
        if ((*luck)() % 2 == 0) put(left, at, std::string_view{image.written}.substr(at, sector));
      }
      std::ofstream{folder / path.filename(), std::ios::binary} << left;
    }
  }

  /// Called as each sync begins. It returns SQLITE_OK, or the error to fail with.
  std::function<int()> on_sync = [] { return SQLITE_OK; };

 private:
  struct Image {
    std::string written;
    std::string synced;
  };
  struct OpenFile {
    std::filesystem::path path;
    const sqlite3_io_methods* real;
    sqlite3_io_methods methods;
  };

  static void put(std::string& file, std::size_t at, std::string_view bytes) {
    file.resize(std::max(file.size(), at + bytes.size()));
    file.replace(at, bytes.size(), bytes);
  }

  static int open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) {
    const int result = self->real_->xOpen(self->real_, path, file, flags, granted);
    if (result != SQLITE_OK || !path) return result;
    const std::lock_guard lock{self->mutex_};
    OpenFile& opened = self->files_[file] = {path, file->pMethods, *file->pMethods};
    opened.methods.xWrite = write;
    opened.methods.xTruncate = truncate;
    opened.methods.xSync = sync;
    file->pMethods = &opened.methods;
    self->images_.try_emplace(path);
    return result;
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* path, int sync_folder) {
    const std::lock_guard lock{self->mutex_};
    self->images_.erase(path);
    return self->real_->xDelete(self->real_, path, sync_folder);
  }

  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
    const std::lock_guard lock{self->mutex_};
    const OpenFile& opened = self->files_.at(file);
    put(self->images_[opened.path].written, static_cast<std::size_t>(offset),
        {static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    return opened.real->xWrite(file, bytes, size, offset);
  }

  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    const std::lock_guard lock{self->mutex_};
    const OpenFile& opened = self->files_.at(file);
    self->images_[opened.path].written.resize(static_cast<std::size_t>(size));
    return opened.real->xTruncate(file, size);
  }

  static int sync(sqlite3_file* file, int /*flags*/) {
    if (const int result = self->on_sync(); result != SQLITE_OK) return result;
    const std::lock_guard lock{self->mutex_};
    Image& image = self->images_[self->files_.at(file).path];
    image.synced = image.written;
    return SQLITE_OK;
  }

  static inline VolatileDisk* self = nullptr;
  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
  std::mutex mutex_;
  std::map<sqlite3_file*, OpenFile> files_;
  std::map<std::filesystem::path, Image> images_;
};

}  // namespace tickwork::conformance
