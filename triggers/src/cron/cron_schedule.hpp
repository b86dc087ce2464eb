#pragma once

#include <memory>
#include <tickwork/schedule.hpp>

namespace tickwork::detail {

/// Rebuilds a schedule of the kind "cron" from its parameters() merged with its resolved().
std::shared_ptr<const Schedule> cron_schedule_from(const JobData& stored);

}  // namespace tickwork::detail
