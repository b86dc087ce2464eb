#pragma once

#include <tickwork/queries.hpp>

namespace tickwork {

/// For output, with times in ISO 8601: what `tickwork status --json` and the dashboard's API give.
JobData to_data(const Status& status);

}  // namespace tickwork
