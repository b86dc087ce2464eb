#include "rules/retention.hpp"

#include <algorithm>

namespace tickwork::detail {
namespace {

/// One limit. While it is above the default, it is stored as the capacity of a gate that nothing passes through.
struct Bound {
  const char* name;
  std::size_t SchedulerOptions::*option;
  std::size_t Retention::*result;

  RecordKey key() const { return RecordKey{name, retention_group}; }
  std::size_t by_default() const { return SchedulerOptions{}.*option; }
};

constexpr std::array bounds{Bound{"history", &SchedulerOptions::history_limit, &Retention::runs},
                            Bound{"failures", &SchedulerOptions::failure_limit, &Retention::failures}};

}  // namespace

void publish_retention(Workspace& workspace) {
  for (const Bound& bound : bounds) {
    const std::size_t own = workspace.options().*bound.option;
    if (own > bound.by_default()) {
      workspace.create<GateRecord>(bound.key()).capacity =
          static_cast<std::uint32_t>(std::min<std::size_t>(own, UINT32_MAX));
    } else if (own < bound.by_default() && workspace.find(RecordKind::gate, bound.key())) {
      workspace.erase(RecordKind::gate, bound.key());
    }
  }
}

void expect_retention(Workspace& workspace) {
  for (const Bound& bound : bounds) workspace.expect(RecordKind::gate, bound.key());
}

Retention read_retention(Workspace& workspace) {
  Retention retention;
  for (const Bound& bound : bounds) {
    const std::size_t own = workspace.options().*bound.option;
    const auto* stored = own == bound.by_default() ? workspace.find_readable<GateRecord>(bound.key()) : nullptr;
    retention.*bound.result = stored ? stored->capacity : own;
  }
  return retention;
}

void keep_within_limit(Workspace& workspace, RecordKind kind, std::size_t added) {
  if (added == 0 || !workspace.clock_is_trusted()) return;
  const std::uint64_t count = workspace.transaction().count(kind) + added;
  const std::size_t limit = workspace.retention.failures;
  if (count <= limit) return;
  constexpr std::uint64_t most_at_once = 10'000;
  const std::size_t excess = std::min(count - limit, most_at_once);
  const Found<Record> oldest = workspace.scan_any({.kind = kind, .limit = excess});
  for (const Record* record : std::span{oldest.records}.first(std::min(excess, oldest.records.size()))) {
    workspace.erase(kind, record->key());
  }
}

}  // namespace tickwork::detail
