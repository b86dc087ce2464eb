#pragma once

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Schedules the oldest requests in the store's inbox, and sets aside those that cannot be. Returns whether more wait.
bool take_requests(Workspace& workspace);

}  // namespace tickwork::detail
