#include "rules/gates.hpp"

#include <algorithm>

namespace tickwork::detail {
namespace {

constexpr std::string_view limit_group = "limit";

void put_behind(Workspace& workspace, const Record& waiter, const RecordKey& gate, bool parked) {
  const auto apply = [&](auto& edited) {
    edited.gate = gate;
    edited.parked = parked;
  };
  if (waiter.kind() == RecordKind::trigger) {
    apply(workspace.edit(static_cast<const TriggerRecord&>(waiter)));
  } else {
    apply(workspace.edit(static_cast<const FiringRecord&>(waiter)));
  }
}

/// Lets up to `places` waiters of one type through. Returns whether more may wait.
bool let_through(Workspace& workspace, const RecordKey& gate, const RecordKey& type, std::size_t places) {
  // The store still lists waiters that this workspace has moved, so the first page may not be enough.
  for (std::size_t limit = places + 1;; limit *= 4) {
    DueWork waiting = workspace.transaction().due({{&type, 1}, gate, latest_time, limit});
    for (StoredRecord& stored : waiting.records) {
      const Record* waiter = workspace.adopt(std::move(stored));
      const auto place = waiter ? waiter->place() : std::nullopt;
      if (!place || place->gate != gate) continue;
      if (places == 0) return true;
      // One that is no longer due, because the clock was set back, would keep its place from those that are.
      const bool is_due = place->due <= workspace.now();
      put_behind(workspace, *waiter, is_due ? gate : RecordKey{}, false);
      places -= is_due ? 1 : 0;
    }
    if (waiting.records.size() < limit) return false;
  }
}

void wake_waiters_of(Workspace& workspace, const GateRecord& gate) {
  if (gate.holders.size() >= gate.capacity) return;
  // Each type has its own line, because the first of all may be of a type that no node runs.
  std::vector<RecordKey> still_waiting;
  for (const RecordKey& type : gate.waiting_types) {
    if (let_through(workspace, gate.key(), type, gate.capacity - gate.holders.size())) still_waiting.push_back(type);
  }
  if (gate.holders.empty() && still_waiting.empty() && gate.key().group() != limit_group) {
    workspace.erase(RecordKind::gate, gate.key());
  } else if (!gate.waiting_types.empty()) {
    workspace.edit(gate).waiting_types = std::move(still_waiting);
  }
}

}  // namespace

RecordKey job_gate(const RecordKey& job) { return RecordKey{job.name(), "job:" + std::string{job.group()}}; }

RecordKey limit_gate(std::string_view name) { return RecordKey{name, limit_group}; }

const RecordKey& suspects_gate() {
  static const RecordKey key{"suspects", "recovery"};
  return key;
}

bool has_gates(const JobRecord& job) {
  return job.definition->detail.runs_alone() || !job.definition->detail.limit.empty();
}

std::vector<RecordKey> gates_of(const JobRecord& job) {
  std::vector<RecordKey> gates;
  const JobDetail& detail = job.definition->detail;
  if (detail.runs_alone()) gates.push_back(job_gate(job.key()));
  if (!detail.limit.empty()) gates.push_back(limit_gate(detail.limit));
  return gates;
}

const GateRecord* first_full(Workspace& workspace, std::span<const RecordKey> gates) {
  for (const RecordKey& key : gates) {
    const auto* gate = workspace.find<GateRecord>(key);
    if (gate && gate->holders.size() >= gate->capacity) return gate;
  }
  return nullptr;
}

void enter_gates(Workspace& workspace, FiringRecord& firing, const std::vector<RecordKey>& gates) {
  for (const RecordKey& key : gates) {
    const auto* gate = workspace.find<GateRecord>(key);
    (gate ? workspace.edit(*gate) : workspace.create<GateRecord>(key)).holders.push_back(firing.key());
    firing.held_gates.push_back(key);
  }
}

void leave_gates(Workspace& workspace, const FiringRecord& firing) {
  for (const RecordKey& key : firing.held_gates) {
    if (const auto* gate = workspace.find_readable<GateRecord>(key)) {
      std::erase(workspace.edit(*gate).holders, firing.key());
      workspace.gates_to_check.push_back(key);
    }
  }
}

void park(Workspace& workspace, const Record& waiter, const GateRecord& gate) {
  const RecordKey type = waiter.place()->type;
  // The gate is written even if it lists the type, so that a commit that frees it at the same moment conflicts.
  auto& types = workspace.edit(gate).waiting_types;
  if (std::ranges::find(types, type) == types.end()) types.push_back(type);
  put_behind(workspace, waiter, gate.key(), true);
}

void wake_waiters(Workspace& workspace) {
  if (workspace.gates_to_check.empty()) return;
  std::vector<RecordKey> keys = std::exchange(workspace.gates_to_check, {});
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  for (const RecordKey& key : keys) workspace.expect(RecordKind::gate, key);
  for (const RecordKey& key : keys) {
    if (const auto* gate = workspace.find_readable<GateRecord>(key)) wake_waiters_of(workspace, *gate);
  }
}

void set_limit(Workspace& workspace, const std::string& name, std::uint32_t runs) {
  const RecordKey key = limit_gate(name);
  const auto* gate = workspace.find_readable<GateRecord>(key);
  if (gate && gate->capacity == runs) return;
  (gate ? workspace.edit(*gate) : workspace.create<GateRecord>(key)).capacity = runs;
  workspace.gates_to_check.push_back(key);
  workspace.changed(ScheduleChange::Kind::limit_set, nullptr, name);
}

}  // namespace tickwork::detail
