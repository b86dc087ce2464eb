#pragma once

#include <spdlog/logger.h>

#include <atomic>
#include <tickwork/tickwork.hpp>

namespace tickwork::test {

/// A real store that can be put out of reach, and counts how it is used.
class WatchedStore final : public JobStore {
 public:
  explicit WatchedStore(std::shared_ptr<JobStore> store) : store_{std::move(store)} {}

  std::string name() const override { return store_->name(); }
  std::unique_ptr<Transaction> begin(Access access) override {
    if (is_down) throw StoreUnavailable{"the cable is out"};
    ++(access == Access::write ? writes : reads);
    return store_->begin(access);
  }
  std::unique_ptr<Registration> announce(const RecordKey& node) override { return store_->announce(node); }
  std::optional<bool> is_present(const RecordKey& node) override { return store_->is_present(node); }

  std::atomic<bool> is_down = false;
  std::atomic<int> reads = 0;
  std::atomic<int> writes = 0;

 private:
  std::shared_ptr<JobStore> store_;
};

/// A scheduler that does the work, and one that only looks on as a standalone dashboard's does. Time stands still.
/// The job types are "ok", "bad", which throws, and "slow", which takes its data's "minutes".
struct Rig {
  static constexpr TimePoint start = std::chrono::sys_days{std::chrono::year{2027} / 3 / 1};

  explicit Rig(SchedulerOptions options = {.threads = 4}, const std::string& url = "ram:")
      : store{open_store(url)}, worker{store, quiet(std::move(options))} {
    worker.register_job("ok", [](JobExecutionContext&) {});
    worker.register_job("bad", [](JobExecutionContext&) { throw DoNotRetry{"it broke"}; });
    worker.register_job("slow", [this](JobExecutionContext& context) {
      take(std::chrono::minutes{context.data().get<int>("minutes")}, context);
    });
  }
  ~Rig() { worker.shutdown(Duration{}); }

  void take(Duration time, const JobExecutionContext& context) const {
    if (!clock->sleep_for(time, context.stop_token())) throw Interrupted{};
  }

  SchedulerOptions quiet(SchedulerOptions options) const {
    options.clock = clock;
    options.logger = std::make_shared<spdlog::logger>("quiet");
    return options;
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(start);
  std::shared_ptr<JobStore> store;
  std::shared_ptr<WatchedStore> watched = std::make_shared<WatchedStore>(store);
  Scheduler worker;
  Scheduler onlooker{watched, quiet({})};
};

}  // namespace tickwork::test
