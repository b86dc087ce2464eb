#include "postgres/pool.hpp"

#include <fmt/core.h>

namespace tickwork::postgres {

Pool::Loan::Loan(Pool& pool, Access access) : pool_{pool}, access_{access} {
  const Settings& settings = pool.settings_;
  const std::size_t most_readers = std::max<std::size_t>(settings.pool_size - 1, 1);
  const auto has_room = [&] {
    return pool.loans_ < settings.pool_size && (access == Access::write || pool.loans_to_readers_ < most_readers);
  };
  std::unique_lock lock{pool.mutex_};
  if (!pool.returned_.wait_for(lock, settings.timeout, has_room)) {
    throw StoreUnavailable{fmt::format("{}: no connection came free within {} (pool_size is {})", settings.name,
                                       format_duration(settings.timeout), settings.pool_size)};
  }
  ++pool.loans_;
  if (access == Access::read) ++pool.loans_to_readers_;
  if (!pool.idle_.empty()) {
    session_ = std::move(pool.idle_.back());
    pool.idle_.pop_back();
  }
}

Pool::Loan::~Loan() {
  if (session_) {
    if (connection().is_sound() && connection().is_in_transaction()) {
      connection().try_run({Statement{"ROLLBACK"}}, pool_.settings_.stall_limit());
    }
    // A pooler may pass on notifications that were meant for another client.
    connection().take_notifications();
    if (!connection().is_sound()) session_.reset();
  }
  const std::lock_guard lock{pool_.mutex_};
  if (session_) pool_.idle_.push_back(std::move(session_));
  --pool_.loans_;
  if (access_ == Access::read) --pool_.loans_to_readers_;
  pool_.returned_.notify_all();
}

std::vector<Rows> Pool::Loan::open(const Statements& statements) {
  const Settings& settings = pool_.settings_;
  if (session_) {
    Reply reply = connection().try_run(statements, settings.stall_limit());
    if (!reply.failure) return std::move(reply.results);
    session_.reset();
    pool_.close_idle();
  }
  session_ = std::make_unique<Session>(settings);
  Reply reply = connection().try_run(statements, settings.timeout);
  if (reply.failure) reply.failure->raise(settings.name);
  return std::move(reply.results);
}

void Pool::close_idle() {
  std::vector<std::unique_ptr<Session>> closing;
  const std::lock_guard lock{mutex_};
  closing.swap(idle_);
}

}  // namespace tickwork::postgres
