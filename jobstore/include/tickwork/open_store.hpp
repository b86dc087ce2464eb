#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <tickwork/job_store.hpp>

namespace tickwork {

enum class OpenMode : std::uint8_t {
  create,     ///< A store that does not exist yet is made.
  existing,   ///< A store that does not exist is a StoreError, and opening changes nothing.
  read_only,  ///< Likewise, and every write transaction is a StoreError.
};

/// Opens `ram:`, `sqlite:PATH`, `postgresql://...` or `redis://...`. Throws InvalidArgument for a URL that is not
/// understood or a store that was not built in, and StoreError for one that cannot be opened. No message holds a
/// password.
std::shared_ptr<JobStore> open_store(std::string_view url, OpenMode mode = OpenMode::create);

}  // namespace tickwork
