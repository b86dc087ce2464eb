#include "simulation/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rules/gates.hpp"
#include "simulation/world.hpp"

namespace tickwork::simulation {
namespace {

/// What is wrong with a record, or null.
using Flaw = const char*;

bool lists(std::span<const RecordKey> keys, const RecordKey& key) { return std::ranges::count(keys, key) == 1; }

template <class R>
std::size_t count_of(const Tables& tables, const auto& counts) {
  std::size_t count = 0;
  for (const R& record : tables.all<R>()) count += counts(record) ? 1 : 0;
  return count;
}

/// Whatever is parked must have a run ahead of it, or a waiter that was let through, whose end or change wakes it.
template <class Waiter>
Flaw flaw_in_line(const Tables& tables, const Waiter& waiter) {
  const auto place = waiter.place();
  if (!place || !place->gate) return nullptr;
  const auto* gate = tables.find<GateRecord>(place->gate);
  if (!gate || !lists(gate->waiting_types, place->type)) return "it waits at a gate that does not know of it";
  const auto was_let_through = [&](const auto& other) {
    return other.gate == gate->key() && !other.parked && other.place() && other.place()->type == place->type;
  };
  const std::size_t ahead = gate->holders.size() + count_of<TriggerRecord>(tables, was_let_through) +
                            count_of<FiringRecord>(tables, was_let_through);
  return ahead == 0 ? "it waits at a gate where nothing will wake it" : nullptr;
}

Flaw flaw_of(const Tables& tables, const JobRecord& job) {
  const auto is_its_own = [&](const TriggerRecord& trigger) { return trigger.job == job.key(); };
  if (job.triggers != count_of<TriggerRecord>(tables, is_its_own)) return "it miscounts its triggers";
  return job.triggers == 0 && !job.definition->detail.durable ? "it has outlived its last trigger" : nullptr;
}

Flaw flaw_of(const Tables& tables, const TriggerRecord& trigger) {
  const auto* job = tables.find<JobRecord>(trigger.job);
  if (!job) return "its job has gone";
  if (job->definition->type != trigger.definition->type) return "its type is not its job's";
  for (const RecordKey& id : trigger.firings) {
    const auto* firing = tables.find<FiringRecord>(id);
    if (!firing || firing->trigger != trigger.key() || firing->job != trigger.job) return "it lists a firing in vain";
  }
  if (trigger.firings.empty() && trigger.waits_for_run) return "it waits for a run that will never end";
  if (trigger.firings.empty() && !trigger.next && !trigger.definition->declared) return "it has finished, and stays";
  const Timing& timing = trigger.definition->timing;
  if (timing.schedule->recurrence() != Recurrence::once) {
    const bool has_runs_left = !timing.times || trigger.runs < *timing.times;
    if (has_runs_left && !trigger.next && !trigger.waits_for_run) return "it has runs left, and no next time";
    if (!has_runs_left && trigger.next) return "it has a next time, and no runs left";
  }
  if (!timing.calendar.empty() && !tables.find<CalendarRecord>(trigger.calendar())) return "its calendar has gone";
  return flaw_in_line(tables, trigger);
}

Flaw flaw_of_claim(const Tables& tables, const FiringRecord& firing) {
  if (!tables.find<NodeRecord>(firing.node)) return "its node has gone";
  for (const RecordKey& key : firing.held_gates) {
    const auto* gate = tables.find<GateRecord>(key);
    if (!gate || !lists(gate->holders, firing.key())) return "it holds a gate that does not know of it";
  }
  if (firing.orphaned) return nullptr;
  const auto* job = tables.find<JobRecord>(firing.job);
  if (!job) return "its job has gone, and it is no orphan";
  const bool is_outside =
      job->definition->detail.runs_alone() && !lists(firing.held_gates, detail::job_gate(firing.job));
  return is_outside ? "it runs outside the gate of its non-concurrent job" : nullptr;
}

Flaw flaw_of(const Tables& tables, const FiringRecord& firing) {
  if (tables.find<FailureRecord>(firing.key())) return "it is kept as failed too";
  if (firing.node) return flaw_of_claim(tables, firing);
  const auto* trigger = tables.find<TriggerRecord>(firing.trigger);
  if (!trigger || !lists(trigger->firings, firing.key())) return "it is owed, and no trigger lists it";
  if (firing.paused != trigger->paused) return "its pause is not its trigger's";
  if (firing.type != trigger->definition->type) return "its type is not its trigger's";
  return flaw_in_line(tables, firing);
}

Flaw flaw_of(const Tables& tables, const GateRecord& gate) {
  for (const RecordKey& id : gate.holders) {
    const auto* firing = tables.find<FiringRecord>(id);
    if (!firing || !firing->node || !lists(firing->held_gates, gate.key())) return "it is held by no run";
  }
  return nullptr;
}

Flaw flaw_of(const Tables& tables, const CalendarRecord& calendar) {
  const auto uses_it = [&](const TriggerRecord& trigger) {
    return trigger.definition->timing.calendar == calendar.key().name();
  };
  return calendar.triggers != count_of<TriggerRecord>(tables, uses_it) ? "it miscounts its triggers" : nullptr;
}

Flaw flaw_of(const Tables& tables, const PauseRecord& pause) {
  const auto* summary = tables.find<PauseRecord>(RecordKey{"all", "summary"});
  if (!summary) return "there is no summary of pauses";
  return &pause == summary && pause.groups + 1 != tables.of(RecordKind::pause).size() ? "it miscounts groups" : nullptr;
}

template <class R>
bool has_flaw(const Tables& tables, std::string& text) {
  for (const R& record : tables.all<R>()) {
    if (const Flaw flaw = flaw_of(tables, record)) text = fmt::format("{}: {}", flaw, describe(record));
  }
  return !text.empty();
}

std::string words(const RecordKey& key) {
  // The host and the process id are the same for all nodes.
  const std::string_view name = key.name().substr(key.name().rfind(':') + 1);
  const std::string_view bare = name.substr(std::min(name.find_first_not_of('0'), name.size()));
  return key.group().empty() ? std::string{bare} : fmt::format("{}.{}", key.group(), bare);
}

std::string words(std::span<const RecordKey> keys) {
  std::string text;
  for (const RecordKey& key : keys) text += (text.empty() ? "" : " ") + words(key);
  return "[" + text + "]";
}

std::string words(std::optional<TimePoint> time) {
  return time ? fmt::format("{:.6f}", std::chrono::duration<double>{*time - World::origin}.count()) : "none";
}

std::string flag(bool is_set, const char* name) { return is_set ? std::string{" "} + name : ""; }

std::string place_in_line(const auto& waiter) {
  return flag(waiter.paused, "paused") +
         (waiter.gate ? (waiter.parked ? " parked at " : " let through ") + words(waiter.gate) : "");
}

std::string contents(const Record& record) {
  if (const auto* job = dynamic_cast<const JobRecord*>(&record)) {
    const JobDetail& detail = job->definition->detail;
    return fmt::format("type={} triggers={} limit={} saved={}", detail.type, job->triggers, detail.limit,
                       job->saved.get_or<std::uint64_t>("saved", 0)) +
           flag(detail.runs_alone(), "alone") + flag(detail.at_most_once, "at_most_once") +
           flag(detail.saves_data, "saves") + flag(detail.durable, "durable") + flag(job->paused, "paused") +
           flag(job->has_stray_runs, "strays");
  }
  if (const auto* trigger = dynamic_cast<const TriggerRecord*>(&record)) {
    return fmt::format("job={} type={} ({}) policy={} next={} runs={} firings={}", words(trigger->job),
                       words(trigger->definition->type), trigger->to_trigger().describe(),
                       static_cast<int>(trigger->definition->handling.misfire_policy), words(trigger->next),
                       trigger->runs, words(trigger->firings)) +
           flag(trigger->waits_for_run, "waits_for_run") + flag(trigger->unplanned, "unplanned") +
           flag(trigger->definition->declared, "declared") + place_in_line(*trigger);
  }
  if (const auto* firing = dynamic_cast<const FiringRecord*>(&record)) {
    return fmt::format("job={} trigger={} scheduled={} due={} attempt={} node={} fencing={:x} gates={}",
                       words(firing->job), words(firing->trigger), words(firing->scheduled_time), words(firing->due),
                       firing->attempt, words(firing->node), firing->fencing_number, words(firing->held_gates)) +
           flag(firing->orphaned, "orphaned") + flag(firing->cancelled, "cancelled") + place_in_line(*firing);
  }
  if (const auto* gate = dynamic_cast<const GateRecord*>(&record)) {
    return fmt::format("capacity={} holders={} waiting={}", gate->capacity, words(gate->holders),
                       words(gate->waiting_types));
  }
  if (const auto* node = dynamic_cast<const NodeRecord*>(&record)) {
    return fmt::format("sequence={} stop={}", node->sequence, words(node->stop_requests));
  }
  return {};
}

}  // namespace

std::string find_inconsistency(const Tables& tables) {
  std::string text;
  const bool found = has_flaw<JobRecord>(tables, text) || has_flaw<TriggerRecord>(tables, text) ||
                     has_flaw<FiringRecord>(tables, text) || has_flaw<GateRecord>(tables, text) ||
                     has_flaw<CalendarRecord>(tables, text) || has_flaw<PauseRecord>(tables, text);
  return found ? text : "";
}

std::string describe(const Record& record) {
  return fmt::format("{} {} {}", to_string(record.kind()), words(record.key()), contents(record));
}

std::string describe(const RunRecord& run) {
  return fmt::format("run {} fencing={:x} {}{}", words(run.fire_id), run.fencing_number, to_string(run.outcome),
                     flag(run.details.contains("retry_time"), "and owed again"));
}

}  // namespace tickwork::simulation
