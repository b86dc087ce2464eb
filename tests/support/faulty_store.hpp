#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <tickwork/job_store.hpp>

namespace tickwork {

/// One scheduler's way to a real store, which a test can break.
class FaultyStore final : public JobStore {
 public:
  enum class Fault : std::uint8_t {
    none,
    refuse,      ///< The commit changes nothing, and says so.
    lose_call,   ///< It changes nothing, and its outcome is unknown.
    lose_reply,  ///< It lands, and its outcome is unknown.
  };
  enum class Liveness : std::uint8_t { as_the_store, by_lease };

  explicit FaultyStore(std::shared_ptr<JobStore> real, Liveness liveness = Liveness::as_the_store)
      : real_{std::move(real)}, liveness_{liveness} {}

  /// `choose` sees each commit before it is made.
  void on_commit(std::function<Fault(const Batch&)> choose) {
    const std::lock_guard lock{mutex_};
    choose_ = std::move(choose);
  }
  void set_reachable(bool reachable) { reachable_ = reachable; }
  /// To the store, this is the death of the process.
  void die() {
    reachable_ = false;
    const std::lock_guard lock{mutex_};
    presence_.reset();
  }
  std::size_t transactions() const { return transactions_; }
  std::size_t commits() const { return commits_; }

  std::string name() const override { return real_->name(); }
  std::unique_ptr<Transaction> begin(Access access) override {
    return std::make_unique<Forwarder>(*this, reach().begin(access));
  }
  std::unique_ptr<Transaction> begin_guessing(Guess most) override {
    return std::make_unique<Forwarder>(*this, reach().begin_guessing(most));
  }
  std::unique_ptr<Registration> announce(const RecordKey& node) override {
    if (liveness_ == Liveness::by_lease) return nullptr;
    const std::lock_guard lock{mutex_};
    presence_ = real_->announce(node);
    return presence_ ? std::make_unique<Presence>(*this) : nullptr;
  }
  std::optional<bool> is_present(const RecordKey& node) override {
    return liveness_ == Liveness::by_lease ? std::nullopt : real_->is_present(node);
  }
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override {
    return real_->watch(on_hint);
  }

 private:
  JobStore& reach() {
    ++transactions_;
    if (!reachable_) throw StoreUnavailable{"the store is out of reach"};
    return *real_;
  }

  class Presence final : public Registration {
   public:
    explicit Presence(FaultyStore& store) : store_{store} {}
    ~Presence() override {
      const std::lock_guard lock{store_.mutex_};
      store_.presence_.reset();
    }

   private:
    FaultyStore& store_;
  };

  class Forwarder final : public Transaction {
   public:
    Forwarder(FaultyStore& store, std::unique_ptr<Transaction> real) : store_{store}, real_{std::move(real)} {}

    std::optional<TimePoint> store_time() override { return real_->store_time(); }
    void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override { real_->get(ids, found); }
    std::vector<StoredRecord> scan(const Scan& scan) override { return real_->scan(scan); }
    std::uint64_t count(RecordKind kind) override { return real_->count(kind); }
    DueWork due(const DueQuery& query) override { return real_->due(query); }
    std::vector<Backlog> backlog(TimePoint now, std::uint64_t limit) override { return real_->backlog(now, limit); }
    std::vector<RunRecord> history(const HistoryQuery& query) override { return real_->history(query); }
    std::uint64_t take_ids(std::size_t count) override { return real_->take_ids(count); }
    void confirm() override { real_->confirm(); }

    void commit(Batch& batch) override {
      ++store_.commits_;
      std::unique_lock lock{store_.mutex_};
      const Fault fault = store_.choose_ ? store_.choose_(batch) : Fault::none;
      lock.unlock();
      if (fault == Fault::refuse || !store_.reachable_) throw StoreUnavailable{"the store refused the commit"};
      if (fault != Fault::lose_call) real_->commit(batch);
      if (fault != Fault::none) throw OutcomeUnknown{"the store did not answer"};
    }

   private:
    FaultyStore& store_;
    std::unique_ptr<Transaction> real_;
  };

  std::shared_ptr<JobStore> real_;
  Liveness liveness_;
  std::atomic<bool> reachable_ = true;
  std::atomic<std::size_t> transactions_ = 0;
  std::atomic<std::size_t> commits_ = 0;
  std::mutex mutex_;
  std::function<Fault(const Batch&)> choose_;
  std::unique_ptr<Registration> presence_;
};

}  // namespace tickwork
