#include "scheduler/batches.hpp"

#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <tickwork/limits.hpp>

#include "rules/catalog.hpp"

namespace tickwork::detail {

void check_batch_size(std::size_t size) {
  if (size <= limits::batch_size) return;
  throw InvalidArgument{fmt::format("there are more items than the limit of {} in one call", limits::batch_size)};
}

std::vector<PairKeys> check_pairs(std::span<const std::pair<JobDetail, Trigger>> pairs) {
  check_batch_size(pairs.size());
  std::vector<PairKeys> keys;
  keys.reserve(pairs.size());
  boost::unordered_flat_map<RecordKey, std::size_t, RecordKey::Hash> jobs{pairs.size()};
  boost::unordered_flat_set<RecordKey, RecordKey::Hash> triggers{pairs.size()};
  for (const auto& [job, trigger] : pairs) {
    check_job(job);
    const auto [known, is_new] = jobs.try_emplace(RecordKey::of(job.key), keys.size());
    if (!is_new && pairs[known->second].first != job) {
      throw InvalidArgument{label(RecordKind::job, known->first) + " comes twice, with different details"};
    }
    const RecordKey& trigger_key =
        keys.emplace_back(known->first, key_of(trigger, known->first), known->second).trigger;
    if (!triggers.insert(trigger_key).second) {
      throw InvalidArgument{label(RecordKind::trigger, trigger_key) + " comes twice"};
    }
  }
  return keys;
}

}  // namespace tickwork::detail
