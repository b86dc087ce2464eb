#include "engine/committer.hpp"

#include <algorithm>
#include <random>
#include <thread>
#include <typeinfo>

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

/// Threads that catch one object race on it, as the thread sanitizer sees it. A store's own class is not sliced.
template <class Kind, class... Others>
std::exception_ptr copy_as(const StoreError& error) {
  if (typeid(error) == typeid(Kind)) return std::make_exception_ptr(Kind{error.what()});
  if constexpr (sizeof...(Others) > 0) return copy_as<Others...>(error);
  return std::current_exception();
}

std::exception_ptr own_copy(const std::exception_ptr& failure) {
  if (!failure) return nullptr;
  try {
    std::rethrow_exception(failure);
  } catch (const StoreError& error) {
    return copy_as<StoreError, StoreUnavailable, OutcomeUnknown, Conflict>(error);
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void Committer::write(Write& write) {
  line_.pass(write, [this](Group& group) { commit_group(group); });
  if (write.error) std::rethrow_exception(write.error);
}

void Committer::commit_group(Group& group) noexcept {
  if (group.size() > 1) std::ranges::stable_partition(group, [](const Write* write) { return !write->goes_last; });
  for (int conflicts = 1;; ++conflicts) {
    std::exception_ptr failure;
    bool may_have_landed = false;
    bool is_refused = false;
    try {
      try_to_commit_group(group, conflicts == 1);
      return workspace_.close();
    } catch (const Conflict&) {
      if (conflicts == most_conflicts) failure = std::current_exception();
    } catch (const OutcomeUnknown&) {
      failure = std::current_exception();
      may_have_landed = true;
    } catch (const InvalidArgument&) {
      failure = std::current_exception();
      is_refused = true;
    } catch (...) {
      failure = std::current_exception();
    }
    workspace_.close();
    if (is_refused && group.size() > 1) return commit_each(group);
    if (may_have_landed) waker_.hint(earliest_time);
    for (Write* write : group) {
      write->error = own_copy(failure);
      if (!may_have_landed) write->events.clear();
    }
    if (failure) return;
    back_off(conflicts);
  }
}

/// For a group that the store will not take, as when it is too large: that must fail only the write at fault.
void Committer::commit_each(const Group& group) noexcept {
  for (Write* write : group) {
    write->error = nullptr;
    Group alone{write};
    commit_group(alone);
  }
}

void Committer::try_to_commit_group(const Group& group, bool may_guess) {
  Guess guess = Guess::absence;
  for (const Write* write : group) guess = std::min(guess, write->guess);
  const auto transaction = may_guess ? store_.begin_guessing(guess) : store_.begin(Access::write);
  const bool has_listeners = std::ranges::any_of(group, [](Write* write) { return write->has_listeners; });
  workspace_.open(*transaction, clock_.observe(transaction->store_time()), has_listeners);
  for (Write* write : group) {
    try {
      workspace_.attempt([&] {
        write->body(workspace_);
        wake_waiters(workspace_);
      });
    } catch (const StoreError&) {
      throw;
    } catch (...) {
      write->error = std::current_exception();
    }
    workspace_.take_events(write->events);
  }
  if (const auto due = workspace_.commit(origin_)) waker_.hint(*due);
}

}  // namespace tickwork::detail
