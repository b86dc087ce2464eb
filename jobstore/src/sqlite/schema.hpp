#pragma once

#include "sqlite/connection.hpp"

namespace tickwork::sqlite {

/// Opens the first connection to a store, and makes the store if the options allow. Nothing is written to a file until
/// it is known to be a store of this format, or to be empty.
std::unique_ptr<Connection> open_checked(const std::filesystem::path& path, const SQLiteOptions& options);
/// Opens one more, for reading.
std::unique_ptr<Connection> open_reader(const std::filesystem::path& path, const SQLiteOptions& options);

}  // namespace tickwork::sqlite
