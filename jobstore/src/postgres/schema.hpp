#pragma once

/// Statements on the hot path are functions because the server keeps their plans, even where a pooler rules out
/// prepared statements. All of this is for a search path that starts with the store's schema.

#include <cstdint>
#include <string>

namespace tickwork::postgres {

/// The number in tickwork_format. Format 2 holds the rows of format 1, with other indexes and functions.
inline constexpr std::int64_t schema_format = 2;

/// Makes an empty store.
std::string schema_sql();
/// Brings a store of format 1 up to date.
std::string migration_sql();

/// Parts of both. A read transaction calls only what format 1 had too, so that reading needs no migration.
extern const char* const reading_sql;
extern const char* const writing_sql;

}  // namespace tickwork::postgres
