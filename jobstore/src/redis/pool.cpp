#include "pool.hpp"

#include "layout.hpp"
#include "scripts.hpp"

namespace tickwork::redis {

std::uint64_t Session::take_ids(std::size_t count) {
  const Reply last = run(take_ids_script(), Words{}.add(count));
  return parse_number<std::uint64_t>(last.text()).value() - count + 1;
}

Version Session::take_version() {
  constexpr std::size_t taken_together = 1024;
  if (versions_left_ == 0) {
    next_version_ = take_ids(taken_together);
    versions_left_ = taken_together;
  }
  --versions_left_;
  return next_version_++;
}

Pool::Loan::Loan(Pool& pool) : pool_{pool} {
  std::unique_lock lock{pool_.mutex_};
  pool_.idle_.reserve(most_sessions);
  if (!pool_.returned_.wait_for(lock, pool_.address_.timeout, [&] { return pool_.lent_ < most_sessions; })) {
    throw StoreUnavailable{pool_.address_.name + ": every connection is waiting for the server"};
  }
  ++pool_.lent_;
  if (pool_.idle_.empty()) return;
  session_ = std::move(pool_.idle_.back());
  pool_.idle_.pop_back();
  session_->is_watching = false;
}

Pool::Loan::~Loan() {
  const std::lock_guard lock{pool_.mutex_};
  if (session_) pool_.idle_.push_back(std::move(session_));
  --pool_.lent_;
  pool_.returned_.notify_one();
}

Session& Pool::Loan::session() {
  was_idle_ = session_ && session_->is_usable();
  if (!was_idle_) {
    session_.reset();
    session_ = std::make_unique<Session>(pool_.address_);
  }
  return *session_;
}

bool Pool::Loan::drop_if_stale() {
  if (!was_idle_ || session_->is_usable()) return false;
  session_.reset();
  // Whatever cut this one off has most likely done the same to the rest.
  const std::lock_guard lock{pool_.mutex_};
  pool_.idle_.clear();
  return true;
}

}  // namespace tickwork::redis
