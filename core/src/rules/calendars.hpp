#pragma once

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Stores a calendar. Where it replaces another, the triggers that use it are planned again.
void put_calendar(Workspace& workspace, const RecordKey& name, const std::shared_ptr<const Calendar>& rules,
                  IfExists if_exists);
bool delete_calendar(Workspace& workspace, const RecordKey& name);

}  // namespace tickwork::detail
