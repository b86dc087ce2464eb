#pragma once

#include <memory>
#include <tickwork/job_store.hpp>

namespace tickwork {

/// Keeps schedules in memory, so they end with the process. Its URL is "ram:". Several schedulers may share one
/// object; its transactions take turns, and so never conflict.
class RAMJobStore final : public JobStore {
 public:
  RAMJobStore();
  ~RAMJobStore() override;

  std::string name() const override;
  void prefetch(const RecordKey& key) const noexcept override;
  std::size_t batch_size() const override;
  std::unique_ptr<Transaction> begin(Access access) override;
  std::unique_ptr<Registration> announce(const RecordKey& node) override;
  std::optional<bool> is_present(const RecordKey& node) override;
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickwork
