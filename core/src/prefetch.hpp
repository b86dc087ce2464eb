#pragma once

#include <cstddef>

namespace tickwork::detail {

inline constexpr std::size_t cache_line = 64;

/// Starts to fetch memory that is about to be written, even from another core's cache. Any address is safe.
[[gnu::always_inline]] inline void prefetch_to_write(const void* start, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
#ifdef __x86_64__
    // The built-in fetches only for reading, unless the whole build is told which processor it is for.
    asm volatile("prefetchw (%0,%1)" : : "r"(start), "r"(offset));
#else
    __builtin_prefetch(static_cast<const char*>(start) + offset, 1);
#endif
  }
}

}  // namespace tickwork::detail
