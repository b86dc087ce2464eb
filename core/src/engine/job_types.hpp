#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <tickwork/job.hpp>
#include <tickwork/record_key.hpp>
#include <vector>

namespace tickwork::detail {

using JobBody = std::function<void(JobExecutionContext&)>;

/// The job types that a scheduler can run. None is ever removed, so a body lives as long as this does. Thread-safe.
class JobTypes {
 public:
  struct Snapshot {
    /// Sorted.
    std::vector<RecordKey> names;
    std::vector<std::shared_ptr<const JobBody>> bodies;

    const JobBody* find(const RecordKey& name) const {
      const auto found = std::ranges::lower_bound(names, name);
      return found != names.end() && *found == name ? bodies[static_cast<std::size_t>(found - names.begin())].get()
                                                    : nullptr;
    }
  };

  /// Returns false if the name is taken.
  bool add(const RecordKey& name, const std::shared_ptr<const JobBody>& body) {
    const std::lock_guard lock{mutex_};
    if (snapshot_->find(name)) return false;
    auto grown = std::make_shared<Snapshot>(*snapshot_);
    const auto position = std::ranges::lower_bound(grown->names, name) - grown->names.begin();
    grown->names.insert(grown->names.begin() + position, name);
    grown->bodies.insert(grown->bodies.begin() + position, body);
    snapshot_ = std::move(grown);
    return true;
  }

  std::shared_ptr<const Snapshot> snapshot() const {
    const std::lock_guard lock{mutex_};
    return snapshot_;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace tickwork::detail
