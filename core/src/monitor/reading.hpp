#pragma once

#include <fmt/core.h>

#include <tickwork/scheduler.hpp>

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// Shows `body` the scheduler's store, in one read transaction.
template <class Body>
auto read_store(const Scheduler& scheduler, Body&& body) {
  static const SchedulerOptions unused_by_reads;
  const TimePoint now = scheduler.now();
  const auto transaction = scheduler.store()->begin(Access::read);
  Workspace workspace{unused_by_reads};
  workspace.open(*transaction, {now});
  return body(workspace);
}

inline void check_count(std::string_view what, std::size_t count, std::size_t most) {
  if (count < 1 || count > most)
    throw InvalidArgument{fmt::format("{} must be from 1 to {}, and not {}", what, most, count)};
}

}  // namespace tickwork::detail
