#pragma once

/// Finding what is due. The queue indexes fall into lanes, one for each gate, type and priority, each in order of time.
/// These visit the head of each lane, and read on only in those that are due.

#include <tickwork/job_store.hpp>

#include "sqlite/connection.hpp"

namespace tickwork::sqlite {

DueWork find_due(Connection& connection, const DueQuery& query);
std::vector<Backlog> find_backlog(Connection& connection, TimePoint now, std::uint64_t count_limit);

}  // namespace tickwork::sqlite
