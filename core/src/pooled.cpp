#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <new>
#include <tickwork/pooled.hpp>
#include <utility>

#include "prefetch.hpp"

namespace tickwork::detail {
namespace {

// The sanitizers must see each object come and go. g++ announces them by macros, and clang as features.
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || __has_feature(address_sanitizer) || \
    __has_feature(thread_sanitizer)
constexpr std::size_t largest_pooled = 0;
#else
constexpr std::size_t largest_pooled = 256;
#endif
constexpr std::size_t granule = 8;
constexpr std::size_t size_classes = largest_pooled / granule + 1;
constexpr std::size_t blocks_per_chain = 64;

/// Blocks move between threads in chains, so that the lock is taken once for many.
struct FreeBlock {
  FreeBlock* next;
  FreeBlock* next_chain;
};

std::size_t class_of(std::size_t size) { return (std::max(size, sizeof(FreeBlock)) + granule - 1) / granule; }

/// The free blocks that no thread holds, and the memory that has never been used.
class Depot {
 public:
  /// Never destroyed, since objects in static storage may be freed after it would have been.
  static Depot& instance() {
    static Depot* const depot = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      ::pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new Depot;
    }();
    return *depot;
  }

  FreeBlock* take(std::size_t size_class) {
    const std::lock_guard lock{mutex_};
    FreeBlock*& first = chains_[size_class];
    return first ? std::exchange(first, first->next_chain) : carve(size_class * granule);
  }

  void put(std::size_t size_class, FreeBlock* chain) {
    if (!chain) return;
    const std::lock_guard lock{mutex_};
    chain->next_chain = std::exchange(chains_[size_class], chain);
  }

 private:
  FreeBlock* carve(std::size_t size) {
    if (unused_size_ < size * blocks_per_chain) add_slab();
    FreeBlock* chain = nullptr;
    for (std::size_t i = blocks_per_chain; i-- > 0;) chain = new (unused_ + i * size) FreeBlock{chain, nullptr};
    unused_ += size * blocks_per_chain;
    unused_size_ -= size * blocks_per_chain;
    return chain;
  }

  void add_slab() {
    constexpr std::size_t slab_size = std::size_t{2} << 20U;
    void* slab = std::aligned_alloc(slab_size, slab_size);
    if (!slab) throw std::bad_alloc{};
    // A small program touches only a few pages of its one slab. A large one reads records at random.
    if (unused_) ::madvise(slab, slab_size, MADV_HUGEPAGE);
    unused_ = static_cast<char*>(slab);
    unused_size_ = slab_size;
  }

  std::mutex mutex_;
  std::array<FreeBlock*, size_classes> chains_{};
  char* unused_ = nullptr;
  std::size_t unused_size_ = 0;
};

/// One thread's free blocks of one size: those from the depot, and those that it has freed since.
struct Shelf {
  FreeBlock* taken;
  FreeBlock* freed;
  /// How many more `freed` takes. Zero at first, so that a thread's first call is accounted for.
  std::size_t room;
};

thread_local std::array<Shelf, size_classes> shelves{};
thread_local bool thread_has_ended = false;

void empty_shelves() {
  for (std::size_t size_class = 0; size_class < size_classes; ++size_class) {
    const Shelf shelf = std::exchange(shelves[size_class], {});
    Depot::instance().put(size_class, shelf.taken);
    Depot::instance().put(size_class, shelf.freed);
  }
}

/// Sees to it that the thread's blocks go back when it ends, including those that its last destructors touch.
void account_for_thread() {
  struct AtExit {
    ~AtExit() {
      thread_has_ended = true;
      empty_shelves();
    }
  };
  if (thread_has_ended) return empty_shelves();
  thread_local const AtExit at_exit;
}

[[gnu::noinline]] void* refill_and_allocate(std::size_t size_class) {
  FreeBlock* block = Depot::instance().take(size_class);
  shelves[size_class].taken = block->next;
  account_for_thread();
  return block;
}

[[gnu::noinline]] void begin_chain(std::size_t size_class, void* block) noexcept {
  Shelf& shelf = shelves[size_class];
  Depot::instance().put(size_class, std::exchange(shelf.freed, new (block) FreeBlock{nullptr, nullptr}));
  shelf.room = blocks_per_chain - 1;
  account_for_thread();
}

}  // namespace

void* allocate_small(std::size_t size) {
  if (size > largest_pooled) return ::operator new(size);
  Shelf& shelf = shelves[class_of(size)];
  if (shelf.freed) {
    ++shelf.room;
    return std::exchange(shelf.freed, shelf.freed->next);
  }
  if (!shelf.taken) return refill_and_allocate(class_of(size));
  prefetch_to_write(shelf.taken->next);
  return std::exchange(shelf.taken, shelf.taken->next);
}

void free_small(void* block, std::size_t size) noexcept {
  if (size > largest_pooled) return ::operator delete(block);
  Shelf& shelf = shelves[class_of(size)];
  if (shelf.room == 0) return begin_chain(class_of(size), block);
  --shelf.room;
  shelf.freed = new (block) FreeBlock{shelf.freed, nullptr};
}

}  // namespace tickwork::detail
