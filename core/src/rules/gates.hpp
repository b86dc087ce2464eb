#pragma once

/// Gates keep runs from overlapping. Work that is due behind a full gate is parked there, out of the open queue, so
/// that no later claim pays for it. The commit that frees a place lets the first in line through; if that one then
/// goes unused, the commit that changes it lets the next one through.

#include "rules/workspace.hpp"

namespace tickwork::detail {

RecordKey job_gate(const RecordKey& job);
RecordKey limit_gate(std::string_view name);
/// Firings that were cut short twice run one at a time, so that one that crashes cannot take the others with it.
const RecordKey& suspects_gate();

/// The gates that every run of this job must pass.
std::vector<RecordKey> gates_of(const JobRecord& job);
bool has_gates(const JobRecord& job);
/// The first of them that has no place, or null.
const GateRecord* first_full(Workspace& workspace, std::span<const RecordKey> gates);

void enter_gates(Workspace& workspace, FiringRecord& firing, const std::vector<RecordKey>& gates);
void leave_gates(Workspace& workspace, const FiringRecord& firing);
/// `waiter` is a trigger or firing.
void park(Workspace& workspace, const Record& waiter, const GateRecord& gate);
/// Lets waiters through wherever a place came free. Every change to the workspace must be followed by this.
void wake_waiters(Workspace& workspace);

void set_limit(Workspace& workspace, const std::string& name, std::uint32_t runs);

}  // namespace tickwork::detail
