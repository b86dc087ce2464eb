#include <algorithm>
#include <mutex>
#include <tickwork/ram_job_store.hpp>

#include "roster.hpp"
#include "run_ring.hpp"
#include "tables.hpp"

namespace tickwork {
namespace ram {

using detail::Roster;
using detail::Watchers;

struct Contents {
  std::mutex mutex;
  Tables tables;
  RunRing history;
  std::uint64_t next_id = first_id();
};

/// Holds the store's one lock until it commits or is destroyed.
class LockedTransaction final : public Transaction, public Pooled {
 public:
  LockedTransaction(Contents& contents, Watchers& watchers, Access access)
      : contents_{contents}, watchers_{watchers}, access_{access}, lock_{contents.mutex} {}

  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override { held().tables.get(ids, found); }
  std::vector<StoredRecord> scan(const Scan& scan) override { return held().tables.scan(scan); }
  std::uint64_t count(RecordKind kind) override { return held().tables.count(kind); }
  DueWork due(const DueQuery& query) override { return held().tables.due_index().due(query); }
  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override {
    return held().tables.due_index().backlog(now, count_limit);
  }
  std::vector<RunRecord> history(const HistoryQuery& query) override { return held().history.select(query); }
  std::uint64_t take_ids(std::size_t count) override { return (held().next_id += count) - count; }

  void commit(Batch& batch) override {
    if (access_ != Access::write) throw StoreError{"ram: a read transaction cannot commit"};
    Contents& contents = held();
    contents.tables.prepare(batch.changes);
    if (!batch.runs.empty()) {
      contents.history.prepare(batch.runs.size(), batch.history_limit);
      contents.history.append(batch.runs, batch.history_limit);
    }
    contents.tables.apply(batch.changes);
    contents.next_id = std::max(contents.next_id, batch.id_floor + 1);
    lock_.unlock();
    if (batch.hint) watchers_.for_each([&](const auto& on_hint) { on_hint(*batch.hint); });
  }

 private:
  Contents& held() {
    if (!lock_.owns_lock()) throw StoreError{"ram: the transaction has committed already"};
    return contents_;
  }

  Contents& contents_;
  Watchers& watchers_;
  Access access_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace ram

struct RAMJobStore::State {
  ram::Contents contents;
  std::shared_ptr<ram::Watchers> watchers = std::make_shared<ram::Watchers>();
  std::shared_ptr<ram::Roster<RecordKey>> nodes = std::make_shared<ram::Roster<RecordKey>>();
};

RAMJobStore::RAMJobStore() : state_{std::make_unique<State>()} {}

RAMJobStore::~RAMJobStore() = default;

std::string RAMJobStore::name() const { return "ram:"; }

std::unique_ptr<Transaction> RAMJobStore::begin(Access access) {
  return std::make_unique<ram::LockedTransaction>(state_->contents, *state_->watchers, access);
}

std::unique_ptr<Registration> RAMJobStore::announce(const RecordKey& node) { return state_->nodes->add(node); }

void RAMJobStore::prefetch(const RecordKey& key) const noexcept {
  state_->contents.tables.prefetch(RecordKind::trigger, key);
}

std::size_t RAMJobStore::batch_size() const { return 512; }

std::optional<bool> RAMJobStore::is_present(const RecordKey& node) {
  bool present = false;
  state_->nodes->for_each([&](const RecordKey& other) { present = present || other == node; });
  return present;
}

std::unique_ptr<Registration> RAMJobStore::watch(const std::function<void(const Hint&)>& on_hint) {
  return state_->watchers->add(on_hint);
}

}  // namespace tickwork
