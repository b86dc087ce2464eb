#pragma once

/// Records as the public queries give them.

#include <tickwork/records.hpp>

namespace tickwork::detail {

TriggerState state_of(const TriggerRecord& trigger);
JobInfo info_of(const JobRecord& job);
TriggerInfo info_of(const TriggerRecord& trigger);
FiringInfo info_of(const FiringRecord& firing);
FailedFiring info_of(const FailureRecord& failure);
RejectedRequest info_of(const RejectionRecord& rejection);

/// Checks `query`, and gives its paging and its filters.
Scan filtered_page_of(const ListQuery& query);

}  // namespace tickwork::detail
