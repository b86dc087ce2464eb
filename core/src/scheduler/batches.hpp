#pragma once

/// The checks on calls that take many items. Each throws InvalidArgument.

#include <span>
#include <tickwork/job_detail.hpp>
#include <tickwork/record_key.hpp>
#include <tickwork/trigger.hpp>
#include <vector>

namespace tickwork::detail {

struct PairKeys {
  RecordKey job;
  RecordKey trigger;
  /// The first pair with this job.
  std::size_t first_use;
};

void check_batch_size(std::size_t size);
/// A job may come more than once, with the same details; a trigger may not.
std::vector<PairKeys> check_pairs(std::span<const std::pair<JobDetail, Trigger>> pairs);

}  // namespace tickwork::detail
