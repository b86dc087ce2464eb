#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <tickwork/job_store.hpp>
#include <tickwork/record_codec.hpp>
#include <vector>

#include "claimed_records.hpp"
#include "connection.hpp"
#include "server_clock.hpp"

namespace tickwork::redis {

/// A connection, and what is worth keeping with it.
struct Session : Connection {
  using Connection::Connection;

  /// The first of `count` new ids.
  std::uint64_t take_ids(std::size_t count);
  /// One that no commit has had. Versions are ids, so they do not repeat even on a server that has lost its data.
  Version take_version();

  RecordCodec codec;
  ServerClock clock;
  /// Whether it has watched every table since before the first read of the transaction that holds it.
  bool is_watching = false;
  /// Empty, unless it has watched every table since these were read or written.
  ClaimedRecords claimed;
  /// The one record that every new trigger depends on, as it was last read.
  std::optional<std::pair<RecordId, StoredRecord>> last_pause;

 private:
  Version next_version_ = 0;
  std::size_t versions_left_ = 0;
};

/// A few sessions, each lent to one user at a time. Thread-safe.
class Pool {
 public:
  class Loan {
   public:
    explicit Loan(Pool& pool);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    /// A new one, if the last is no longer usable.
    Session& session();

    /// For what is harmless to do twice. An idle connection can die unnoticed, so a failure on one is not believed.
    auto repeatable(const auto& use) {
      const Deadline deadline = std::chrono::steady_clock::now() + pool_.address_.timeout;
      try {
        return use(session());
      } catch (const StoreUnavailable&) {
        if (!drop_if_stale() || std::chrono::steady_clock::now() >= deadline) throw;
      }
      return use(session());
    }

   private:
    bool drop_if_stale();

    Pool& pool_;
    std::unique_ptr<Session> session_;
    bool was_idle_ = false;
  };

  explicit Pool(Address address) : address_{std::move(address)} {}

  const Address& address() const { return address_; }

  /// Calls `use` with a session, once.
  auto once(const auto& use) {
    Loan loan{*this};
    return use(loan.session());
  }

 private:
  static constexpr std::size_t most_sessions = 8;

  const Address address_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Session>> idle_;
  std::size_t lent_ = 0;
};

}  // namespace tickwork::redis
