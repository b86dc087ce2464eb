#include "claimed_records.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <tickwork/records.hpp>

namespace tickwork::redis {
namespace {

bool is_under_way(const Record& record) {
  if (record.is_damaged()) return false;
  if (record.kind() == RecordKind::firing) return static_cast<bool>(static_cast<const FiringRecord&>(record).node);
  return record.kind() == RecordKind::trigger && !static_cast<const TriggerRecord&>(record).firings.empty();
}

}  // namespace

void ClaimedRecords::note(const Batch& batch, Version version, std::span<const StoredRecord> jobs) {
  // Some are never asked for, such as those of a claim that was taken over.
  constexpr std::size_t most_kept = 40'000;
  if (records_.size() > most_kept) records_.clear();
  // The jobs of work that was only parked are left out. So it holds no data that the runs do not hold anyway.
  boost::unordered_flat_set<RecordKey, RecordKey::Hash> running{jobs.size()};
  for (const Change& change : batch.changes) {
    if (change.id.kind == RecordKind::firing && change.after && is_under_way(*change.after)) {
      running.insert(static_cast<const FiringRecord&>(*change.after).job);
    }
  }
  for (const StoredRecord& job : jobs) {
    // Only the transaction that read a damaged record knows where that is listed.
    if (job.record->is_damaged() || !running.contains(job.record->key())) continue;
    records_.insert_or_assign({RecordKind::job, job.record->key()}, job);
  }
  for (const Change& change : batch.changes) {
    if (change.after == change.before.record) continue;
    if (!jobs.empty() && change.after && is_under_way(*change.after)) {
      records_.insert_or_assign(change.id, StoredRecord{change.after, version});
    } else {
      records_.erase(change.id);
    }
  }
}

void ClaimedRecords::take(std::span<const RecordId> ids, std::span<StoredRecord> found) {
  for (std::size_t i = 0; i < ids.size() && !records_.empty(); ++i) {
    const auto known = records_.find(ids[i]);
    if (known == records_.end()) continue;
    found[i] = std::move(known->second);
    records_.erase(known);
  }
}

}  // namespace tickwork::redis
