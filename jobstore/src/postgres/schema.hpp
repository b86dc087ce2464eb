#pragma once

#include <string>

namespace tickwork::postgres {

/// The statements that make a store in the first schema of the search path.
std::string schema_sql();

}  // namespace tickwork::postgres
