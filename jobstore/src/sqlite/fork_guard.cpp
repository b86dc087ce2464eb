#include "sqlite/fork_guard.hpp"

#include <unistd.h>

#include <mutex>
#include <set>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

namespace tickwork::sqlite {
namespace {

struct ForkGuards {
  std::mutex mutex;
  std::set<const ForkGuard*> all;
};

/// Never destroyed, since a store may be static too.
ForkGuards& fork_guards() {
  static auto* const guards = new ForkGuards;
  return *guards;
}

}  // namespace

const std::filesystem::path& ForkGuard::checked(const std::filesystem::path& path) {
  const std::lock_guard lock{fork_guards().mutex};
  for (const ForkGuard* guard : fork_guards().all) {
    std::error_code absent;
    if (guard->is_inherited() && std::filesystem::equivalent(path, guard->path_, absent)) guard->check();
  }
  return path;
}

ForkGuard::ForkGuard(const std::filesystem::path& path) : path_{path}, opener_{::getpid()} {
  const std::lock_guard lock{fork_guards().mutex};
  fork_guards().all.insert(this);
}

ForkGuard::~ForkGuard() {
  const std::lock_guard lock{fork_guards().mutex};
  fork_guards().all.erase(this);
}

bool ForkGuard::is_inherited() const { return ::getpid() != opener_; }

void ForkGuard::check() const {
  if (!is_inherited()) return;
  throw StoreError{"sqlite:" + printable(path_.string()) +
                   " was open when this process was forked, so SQLite cannot lock it here: open it after the fork"};
}

}  // namespace tickwork::sqlite
