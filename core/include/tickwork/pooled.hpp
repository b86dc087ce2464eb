#pragma once

#include <cstddef>

namespace tickwork {
namespace detail {

/// Memory for the small objects that are made and dropped with every firing, aligned to 8 bytes. It has no header, and
/// the block freed last, which is still in the cache, is used first. Freed blocks are kept for reuse by any thread.
void* allocate_small(std::size_t size);
void free_small(void* block, std::size_t size) noexcept;

}  // namespace detail

/// A base that makes `new` use that memory.
struct Pooled {
  static void* operator new(std::size_t size) { return detail::allocate_small(size); }
  static void operator delete(void* block, std::size_t size) noexcept { detail::free_small(block, size); }
};

}  // namespace tickwork
