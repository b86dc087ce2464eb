#pragma once

/// The dashboard, as `tickwork dashboard` and `tickwork run --dashboard` serve it.

#include <functional>
#include <memory>
#include <tickwork/scheduler.hpp>

#include "subcommand.hpp"

namespace tickwork::cli {

/// `options`, and after them the dashboard's.
std::vector<Option> with_dashboard_options(std::vector<Option> options);

/// Starts to serve and prints the link. It serves until the result is destroyed.
using ServeDashboard = std::function<std::shared_ptr<const void>(Scheduler&)>;

/// Reads the options, which need `is_wanted`; without it, the result serves nothing. Call it before any thread starts.
ServeDashboard prepare_dashboard(const Call& call, bool is_wanted);

}  // namespace tickwork::cli
