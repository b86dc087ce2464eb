#pragma once

#include <functional>
#include <vector>

#include "engine/clock_guard.hpp"
#include "engine/waker.hpp"
#include "engine/write_line.hpp"
#include "prefetch.hpp"
#include "rules/definitions.hpp"
#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Applies the rules in transactions. Writes that arrive while a commit is under way share the next one, which
/// one of their callers makes on behalf of all; a write that finds the store idle waits for nothing. Thread-safe.
/// Its memory is written all the time, and so shares no cache line with what the workers read.
class alignas(cache_line) Committer {
 public:
  struct Write {
    /// Runs on any thread, and again after each conflict, so it must have no effects that a later run cannot undo.
    std::function<void(Workspace&)> body;
    bool has_listeners = false;
    /// For the node's own turn, which parks work and so must see all that the commit's other writes did.
    bool goes_last = false;
    /// What the store may guess on the first try.
    Guess guess = Guess::time;
    /// What to tell listeners. It is filled in when the outcome is unknown, too.
    Events events{};
    /// The committer's own.
    std::exception_ptr error{};
  };

  Committer(JobStore& store, const SchedulerOptions& options, ClockGuard& clock, Waker& waker, std::uint64_t origin)
      : store_{store}, options_{options}, clock_{clock}, waker_{waker}, origin_{origin} {}

  /// Returns when the write is stored. Throws what its body threw, or a StoreError.
  void write(Write& write);

  template <class Body>
  auto read(Body&& body) {
    const auto transaction = store_.begin(Access::read);
    Workspace workspace{options_};
    workspace.open(*transaction, clock_.observe(transaction->store_time()));
    return body(workspace);
  }

 private:
  using Group = std::vector<Write*>;

  void commit_group(Group& group) noexcept;
  void commit_each(const Group& group) noexcept;
  void try_to_commit_group(const Group& group, bool may_guess);

  JobStore& store_;
  const SchedulerOptions& options_;
  ClockGuard& clock_;
  Waker& waker_;
  std::uint64_t origin_;

  WriteLine<Write> line_;

  // The leader's.
  DefinitionCache definitions_;
  Workspace workspace_{options_, &definitions_};
};

}  // namespace tickwork::detail
