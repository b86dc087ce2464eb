#pragma once

#include <tickwork/command_job.hpp>

#include "process.hpp"

namespace tickwork::detail {

/// This process's variables, less those that lead to its store, its dashboard or its service manager.
Environment inherited_environment();

/// All that `command` sees.
Environment environment_of(const Command& command);

}  // namespace tickwork::detail
