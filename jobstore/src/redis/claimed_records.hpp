#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <tickwork/job_store.hpp>

namespace tickwork::redis {

/// The firings that recent commits claimed, with their triggers and jobs, which are read again when the runs end.
/// They are as on the server for as long as nobody else has written, and whoever keeps them must know that.
class ClaimedRecords {
 public:
  bool empty() const { return records_.empty(); }

  /// After a commit that gave `version` to what it wrote. `jobs` were read for its claims.
  void note(const Batch& batch, Version version, std::span<const StoredRecord> jobs);
  /// Moves those that it has to `found`.
  void take(std::span<const RecordId> ids, std::span<StoredRecord> found);

 private:
  struct Hash {
    std::size_t operator()(const RecordId& id) const { return id.key.hash() + static_cast<std::size_t>(id.kind); }
  };

  boost::unordered_flat_map<RecordId, StoredRecord, Hash> records_;
};

}  // namespace tickwork::redis
