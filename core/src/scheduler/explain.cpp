// Scheduler::explain.

#include <fmt/format.h>

#include <algorithm>
#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "rules/gates.hpp"
#include "rules/slots.hpp"
#include "scheduler/keys.hpp"
#include "scheduler/nodes.hpp"

namespace tickwork {
namespace {

/// Asks one question after another about a trigger; the first that has an answer explains it.
class Explainer {
 public:
  Explainer(detail::Engine& engine, detail::Workspace& workspace, const TriggerRecord& trigger)
      : engine_{engine}, workspace_{workspace}, trigger_{trigger} {}

  Explanation explain() {
    if (!trigger_.next && trigger_.firings.empty())
      return {Reason::finished, "It has finished, and will not fire again."};
    if (trigger_.paused) return {Reason::paused, "It is paused."};
    if (trigger_.place() && !trigger_.unplanned && *trigger_.next > workspace_.now()) return explain_wait();
    // This reads every claimed firing, which the answers above have no need of.
    nodes_ = describe_nodes(workspace_, *engine_.store);
    if (!trigger_.place()) {
      if (auto answer = explain_firings()) return *answer;
    }
    if (auto why = engine_.clock_guard.distrust()) return {Reason::clock, "It waits because " + *why + '.'};
    if (auto answer = explain_gates()) return *answer;
    return explain_nodes();
  }

 private:
  using Reason = Explanation::Reason;

  bool is_alive(std::string_view node) const {
    return std::ranges::any_of(nodes_, [&](const NodeInfo& info) { return info.id == node && info.alive; });
  }

  /// For a trigger that waits for its own firings. Gives nothing if one of them is due.
  std::optional<Explanation> explain_firings() {
    std::optional<Explanation> answer;
    for (const RecordKey& id : trigger_.firings) {
      const auto* firing = workspace_.find<FiringRecord>(id);
      if (!firing) continue;
      const std::vector<std::string> ids{std::string{id.name()}};
      if (firing->node && is_alive(firing->node.name())) {
        return Explanation{Reason::running,
                           fmt::format("Its firing {} is running on {}, since {}.", id.name(), firing->node.name(),
                                       format_time(firing->due)),
                           {},
                           ids};
      }
      if (!firing->node && firing->due > workspace_.now()) {
        answer = {Reason::retrying,
                  fmt::format("Attempt {} of its firing {} failed; the next is due at {}.", firing->attempt, id.name(),
                              format_time(firing->due)),
                  firing->due, ids};
      }
    }
    return answer;
  }

  Explanation explain_wait() const {
    const TimePoint next = *trigger_.next;
    const Timing& timing = trigger_.definition->timing;
    if (!timing.calendar.empty() && timing.schedule->recurrence() != Recurrence::after_run) {
      const auto slot = detail::plan_without_calendar(trigger_).next_after(
          detail::is_one_shot(trigger_) ? earliest_time : workspace_.now());
      if (slot && *slot < next) {
        return {Reason::excluded,
                fmt::format("The calendar \"{}\" excludes its time {}; it is next due at {}.", timing.calendar,
                            format_time(*slot), format_time(next)),
                next,
                {},
                timing.calendar};
      }
    }
    const auto wait = std::chrono::ceil<std::chrono::seconds>(next - workspace_.now());
    return {Reason::not_due, fmt::format("It is not due until {}, in {}.", format_time(next), format_duration(wait)),
            next};
  }

  std::optional<Explanation> explain_gates() {
    const auto& job = workspace_.get<JobRecord>(trigger_.job);
    std::vector<RecordKey> gates = detail::gates_of(job);
    for (const RecordKey& id : trigger_.firings) {
      const auto* firing = workspace_.find<FiringRecord>(id);
      if (firing && firing->parked) gates.push_back(firing->gate);
    }
    const GateRecord* gate = first_full(workspace_, gates);
    if (!gate) return std::nullopt;
    Explanation answer{Reason::blocked, {}};
    bool any_alive = false;
    for (const RecordKey& id : gate->holders) {
      answer.fire_ids.emplace_back(id.name());
      const auto* run = workspace_.find<FiringRecord>(id);
      any_alive = any_alive || (run && is_alive(run->node.name()));
    }
    if (!any_alive) return std::nullopt;
    std::string cause = fmt::format("the limit \"{}\" of {} is reached", gate->key().name(), gate->capacity);
    if (gate->key() == detail::job_gate(job.key())) cause = "its job is non-concurrent";
    if (gate->key() == detail::suspects_gate()) cause = "firings that were interrupted twice run one at a time";
    answer.text = fmt::format("It is due, but {}: it waits for firing {}.", cause, fmt::join(answer.fire_ids, ", "));
    return answer;
  }

  Explanation explain_nodes() {
    const std::string_view type = trigger_.definition->type.name();
    std::erase_if(nodes_, [](const NodeInfo& node) { return !node.alive || node.standby; });
    if (nodes_.empty()) return {Reason::no_live_node, "It is due, but no scheduler is started on this store."};
    std::erase_if(nodes_, [&](const NodeInfo& node) { return std::ranges::count(node.types, type) == 0; });
    if (nodes_.empty()) {
      return {Reason::unknown_type,
              fmt::format("It is due, but no started scheduler has registered the type \"{}\".", type)};
    }
    if (std::ranges::all_of(nodes_, [](const NodeInfo& node) { return node.claimed >= node.threads; })) {
      return {Reason::pool_full, "It is due, but every thread that could run it is busy."};
    }
    return {Reason::due, "It is due, and about to run."};
  }

  detail::Engine& engine_;
  detail::Workspace& workspace_;
  const TriggerRecord& trigger_;
  std::vector<NodeInfo> nodes_;
};

}  // namespace

Explanation Scheduler::explain(const Key& trigger) const {
  const RecordKey key = detail::checked_key(trigger);
  return engine_->committer.read([&](detail::Workspace& workspace) -> Explanation {
    const auto* record = workspace.find<TriggerRecord>(key);
    if (!record) {
      const auto first = workspace.scan<TriggerRecord>({.by = Scan::By::owner, .value = key, .limit = 1});
      if (!first.records.empty()) record = first.records.front();
    }
    if (record) return Explainer{*engine_, workspace, *record}.explain();
    if (workspace.find<JobRecord>(key)) return {Explanation::Reason::finished, "The job has no trigger."};
    return {Explanation::Reason::not_found, "There is no " + detail::label(RecordKind::trigger, key) + '.'};
  });
}

}  // namespace tickwork
