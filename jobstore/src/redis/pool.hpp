#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <tickwork/job_store.hpp>
#include <tickwork/record_codec.hpp>
#include <vector>

#include "connection.hpp"

namespace tickwork::redis {

/// A connection, and what is worth keeping with it.
struct Session : Connection {
  using Connection::Connection;

  /// The first of `count` new ids.
  std::uint64_t take_ids(std::size_t count);
  /// One that no commit has had. Versions are ids, so they do not repeat even on a server that has lost its data.
  Version take_version();

  RecordCodec codec;

 private:
  Version next_version_ = 0;
  std::size_t versions_left_ = 0;
};

/// A few sessions, each lent for one call at a time. Thread-safe.
class Pool {
 public:
  explicit Pool(Address address) : address_{std::move(address)} {}

  const Address& address() const { return address_; }

  /// Calls `use` with a session, once.
  auto once(const auto& use) {
    Loan loan{*this};
    return use(loan.session());
  }

  /// For what is harmless to do twice. An idle connection can die unnoticed, so a failure on one is not believed.
  auto repeatable(const auto& use) {
    Loan loan{*this};
    try {
      return use(loan.session());
    } catch (const StoreUnavailable&) {
      if (!loan.replace_if_stale()) throw;
    }
    return use(loan.session());
  }

 private:
  class Loan {
   public:
    explicit Loan(Pool& pool);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    Session& session();
    bool replace_if_stale();

   private:
    Pool& pool_;
    std::unique_ptr<Session> session_;
    bool was_idle_ = false;
    Deadline deadline_;
  };

  static constexpr std::size_t most_sessions = 8;

  const Address address_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Session>> idle_;
  std::size_t lent_ = 0;
};

}  // namespace tickwork::redis
