#include "engine/committer.hpp"

#include <algorithm>
#include <random>
#include <thread>

#include "rules/gates.hpp"

namespace tickwork::detail {
namespace {

constexpr int most_conflicts = 200;

/// Breaks the lockstep of nodes that keep meeting each other.
void back_off(int conflicts) {
  if (conflicts < 2) return;
  thread_local std::minstd_rand random{std::random_device{}()};
  constexpr int longest_micros = 50'000;
  const int bound = std::min(50 << std::min(conflicts, 10), longest_micros);
  std::this_thread::sleep_for(Duration{std::uniform_int_distribution{0, bound}(random)});
}

}  // namespace

void Committer::write(Write& write) {
  Waiter self{write};
  std::unique_lock lock{mutex_};
  waiting_.push_back(&self);
  if (has_leader_) self.woken.wait(lock, [&] { return self.done || self.leads; });
  if (!self.done) {
    has_leader_ = true;
    group_.swap(waiting_);
    lock.unlock();
    commit_group();
    lock.lock();
    for (Waiter* waiter : group_) {
      waiter->done = true;
      if (waiter != &self) waiter->woken.notify_one();
    }
    group_.clear();
    has_leader_ = !waiting_.empty();
    if (has_leader_) {
      waiting_.front()->leads = true;
      waiting_.front()->woken.notify_one();
    }
  }
  lock.unlock();
  if (self.error) std::rethrow_exception(self.error);
}

void Committer::commit_group() {
  if (group_.size() > 1) std::ranges::stable_partition(group_, [](Waiter* waiter) { return !waiter->write.goes_last; });
  for (int conflicts = 1;; ++conflicts) {
    std::exception_ptr failure;
    bool may_have_landed = false;
    try {
      try_to_commit_group(conflicts == 1);
      return workspace_.close();
    } catch (const Conflict&) {
      if (conflicts == most_conflicts) failure = std::current_exception();
    } catch (const OutcomeUnknown&) {
      failure = std::current_exception();
      may_have_landed = true;
    } catch (...) {
      failure = std::current_exception();
    }
    workspace_.close();
    if (may_have_landed) waker_.hint(earliest_time);
    for (Waiter* waiter : group_) {
      waiter->error = failure;
      if (!may_have_landed) waiter->write.events.clear();
    }
    if (failure) return;
    back_off(conflicts);
  }
}

void Committer::try_to_commit_group(bool may_guess) {
  Guess guess = Guess::absence;
  for (const Waiter* waiter : group_) guess = std::min(guess, waiter->write.guess);
  const auto transaction = may_guess ? store_.begin_guessing(guess) : store_.begin(Access::write);
  const bool has_listeners = std::ranges::any_of(group_, [](Waiter* waiter) { return waiter->write.has_listeners; });
  workspace_.open(*transaction, clock_.observe(transaction->store_time()), has_listeners);
  for (Waiter* waiter : group_) {
    try {
      workspace_.attempt([&] {
        waiter->write.body(workspace_);
        wake_waiters(workspace_);
      });
    } catch (const StoreError&) {
      throw;
    } catch (...) {
      waiter->error = std::current_exception();
    }
    waiter->write.events = workspace_.take_events();
  }
  if (const auto due = workspace_.commit(origin_)) waker_.hint(*due);
}

}  // namespace tickwork::detail
