#pragma once

#include <tickwork/queries.hpp>

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Every node that the store knows, dead or alive.
std::vector<NodeInfo> describe_nodes(Workspace& workspace, JobStore& store);

}  // namespace tickwork::detail
