#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tickwork/job_store.hpp>
#include <tickwork/key.hpp>
#include <tickwork/open_store.hpp>

namespace tickwork {

/// Which expiring Redis keys fire which job.
struct ExpiryBridge {
  /// Keys that start with these bytes, such as "session:". Not empty.
  std::string key_prefix{};
  /// A stored job. Each run finds the name of the expired key in its data, as "key".
  Key job{};
  /// Told, on the bridge's thread, when expiries may have been missed.
  std::function<void(const std::string& message)> on_error{};
};

/// Keeps schedules on a Redis server, which any number of nodes may share. See docs/redis.md.
class RedisJobStore final : public JobStore {
 public:
  /// The server serves nobody else while it applies a commit. One that would change more records than this is
  /// refused with an InvalidArgument. A job with its trigger is two records.
  static constexpr std::size_t max_changes = 500'000;

  /// Opens redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?prefix=NAME&timeout=10s]. Throws InvalidArgument for a
  /// URL that is not understood, and StoreError for a server that is out of reach or could evict the store's keys.
  explicit RedisJobStore(std::string_view url, OpenMode mode = OpenMode::create);
  ~RedisJobStore() override;

  std::string name() const override;
  std::unique_ptr<Transaction> begin(Access access) override;
  std::unique_ptr<Transaction> begin_guessing(Guess most) override;
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override;
  std::vector<std::string> warnings() override;

  /// Until the result is destroyed, fires a job whenever a key expires: once, however many nodes run the same bridge.
  /// Redis does not keep these events, so one that no bridge hears is lost. Throws StoreError, naming the setting,
  /// if the server does not send them.
  [[nodiscard]] std::unique_ptr<Registration> bridge(ExpiryBridge bridge);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickwork
