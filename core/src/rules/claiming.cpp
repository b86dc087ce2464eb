#include "rules/claiming.hpp"

#include <algorithm>

#include "rules/catalog.hpp"
#include "rules/gates.hpp"

namespace tickwork::detail {
namespace {

struct Candidate {
  const Record* record;
  int priority;
  TimePoint due;

  bool goes_before(const Candidate& other) const {
    return priority != other.priority ? priority > other.priority : due < other.due;
  }
  const TriggerRecord* trigger() const {
    return record->kind() == RecordKind::trigger ? static_cast<const TriggerRecord*>(record) : nullptr;
  }
  const FiringRecord* firing() const {
    return record->kind() == RecordKind::firing ? static_cast<const FiringRecord*>(record) : nullptr;
  }
  const RecordKey& job() const { return trigger() ? trigger()->job : firing()->job; }
};

/// One pass over the head of the queue.
class Claimer {
 public:
  Claimer(Workspace& workspace, const ClaimRequest& request) : workspace_{workspace}, request_{request} {}

  ClaimResult run() && {
    const std::size_t limit = request_.room + request_.look_ahead + request_.set_aside.size();
    DueWork due = workspace_.transaction().due({request_.types, {}, workspace_.now(), limit});
    const bool saw_everything = due.records.size() < limit;
    const std::vector<Candidate> candidates = gather(std::move(due.records), saw_everything);
    read_ahead(candidates);
    result_.claims.reserve(std::min(candidates.size(), request_.room));

    for (const Candidate& candidate : candidates) {
      const auto failure = workspace_.failure_of([&] { consider(candidate); });
      if (failure)
        set_aside(*candidate.record, label(candidate.record->kind(), candidate.record->key()) + ": " + *failure);
      if (result_.out_of_room && request_.look_ahead == 0) break;
    }
    if (saw_everything) {
      result_.next = due.next;
    } else if (result_.passed_over > 0 || !result_.unusable.empty() || result_.claims.size() < request_.room) {
      if (!result_.out_of_room || result_.passed_over > 0) result_.next = workspace_.now();
    }
    return std::move(result_);
  }

 private:
  void set_aside(const Record& record, std::string why) {
    result_.unusable.emplace_back(RecordId{record.kind(), record.key()}, std::move(why));
  }

  bool is_set_aside(const Record& record) const {
    return !request_.set_aside.empty() && request_.set_aside.contains({record.kind(), record.key()});
  }

  /// What the store found, and what this commit itself has made due, in the order in which they should run.
  std::vector<Candidate> gather(std::vector<StoredRecord> stored, bool saw_everything) {
    std::vector<Candidate> candidates;
    candidates.reserve(stored.size());
    const std::vector<const Record*> newly_due = workspace_.newly_due();
    for (StoredRecord& entry : stored) {
      const Record* record = workspace_.adopt(std::move(entry));
      if (!record || is_set_aside(*record)) continue;
      if (record->is_damaged()) {
        set_aside(*record, describe_damage(*record));
      } else if (!workspace_.has_changed(*record)) {
        add_if_due(candidates, *record);
      }
    }
    const std::size_t from_store = candidates.size();
    for (const Record* record : newly_due) {
      if (std::ranges::binary_search(request_.types, record->place()->type) && !is_set_aside(*record)) {
        add_if_due(candidates, *record);
        // What lies beyond the store's page may come before this.
        if (!saw_everything && from_store > 0 && candidates[from_store - 1].goes_before(candidates.back())) {
          candidates.pop_back();
        }
      }
    }
    if (candidates.size() > from_store) std::ranges::stable_sort(candidates, &Candidate::goes_before);
    return candidates;
  }

  void add_if_due(std::vector<Candidate>& candidates, const Record& record) const {
    const auto place = record.place();
    if (place && !place->gate && place->due <= workspace_.now()) {
      candidates.push_back({&record, place->priority, place->due});
    }
  }

  /// Reads the jobs together, then their gates; and only then takes ids, so that fencing numbers rise.
  void read_ahead(const std::vector<Candidate>& candidates) {
    for (const Candidate& candidate : candidates) workspace_.expect_fresh(RecordKind::job, candidate.job());
    const JobRecord* last = nullptr;
    for (const Candidate& candidate : candidates) {
      const auto* job = workspace_.find_readable<JobRecord>(candidate.job());
      if (!job || !has_gates(*job) || job == std::exchange(last, job)) continue;
      for (const RecordKey& gate : gates_of(*job)) workspace_.expect(RecordKind::gate, gate);
    }
    workspace_.expect_ids(candidates.size());
  }

  void consider(const Candidate& candidate) {
    const TriggerRecord* trigger = candidate.trigger();
    if (trigger && trigger->unplanned) return plan_late(*trigger);
    const JobRecord& job = workspace_.get<JobRecord>(candidate.job());
    const JobDetail& detail = job.definition->detail;
    const bool suspect = !trigger && candidate.firing()->interruptions >= 2;
    std::vector<RecordKey> gates = gates_of(job);
    if (suspect) gates.push_back(suspects_gate());

    if (const GateRecord* gate = first_full(workspace_, gates)) {
      const bool is_running = trigger && detail.runs_alone() && gate->key() == gates.front();
      hold_back(candidate, job, *gate, is_running ? detail.if_running : IfRunning::wait);
      ++result_.passed_over;
      return;
    }
    // A crash charges whatever is claimed, so work that cannot afford that is claimed only to start at once.
    const std::size_t room = detail.at_most_once || suspect ? request_.free_threads : request_.room;
    // Once one has had to wait for a thread, none that comes after it may start.
    result_.out_of_room = result_.out_of_room || result_.claims.size() >= room;
    if (result_.out_of_room) return;
    if (trigger) return fire(*trigger, job, gates);
    claim(workspace_.edit(*candidate.firing()), job, gates, workspace_.next_id(), true);
  }

  void plan_late(const TriggerRecord& trigger) {
    TriggerRecord& edited = workspace_.edit(trigger);
    plan_first_slot(workspace_, edited, Past::none);
    finalize_if_finished(workspace_, edited);
    ++result_.passed_over;
  }

  void hold_back(const Candidate& candidate, const JobRecord& job, const GateRecord& gate, IfRunning choice) {
    if (choice == IfRunning::skip) {
      TriggerRecord& trigger = workspace_.edit(*candidate.trigger());
      if (const auto taken = take_slots(trigger, job)) {
        drop_run(workspace_, trigger);
        record_skip(trigger, job, taken->slots.last, "the job was still running");
      }
      return finalize_if_finished(workspace_, trigger);
    }
    if (choice == IfRunning::stop_previous) {
      for (const RecordKey& id : gate.holders) {
        if (const auto* run = workspace_.find_readable<FiringRecord>(id)) request_stop(workspace_, *run);
      }
    }
    park(workspace_, *candidate.record, gate);
  }

  void record_skip(const TriggerRecord& trigger, const JobRecord& job, TimePoint slot, const char* why) {
    const std::uint64_t id = workspace_.next_id();
    workspace_.add_run({.fire_id = Workspace::key_for(id),
                        .job = job.key(),
                        .trigger = trigger.key(),
                        .type = job.definition->type,
                        .node = request_.node,
                        .fencing_number = id,
                        .outcome = Outcome::skipped,
                        .scheduled_time = slot,
                        .start_time = workspace_.now(),
                        .end_time = workspace_.now(),
                        .details = {{"error", why}}});
  }

  /// A one-shot that is dropped leaves a trace in the history.
  std::optional<TakenSlots> take_slots(TriggerRecord& trigger, const JobRecord& job) {
    const TimePoint slot = *trigger.next;
    const auto taken = take_due_slots(workspace_, trigger);
    if (!taken && is_one_shot(trigger)) record_skip(trigger, job, slot, "it was too late");
    return taken;
  }

  void fire(const TriggerRecord& due, const JobRecord& job, const std::vector<RecordKey>& gates) {
    TriggerRecord& trigger = workspace_.edit(due);
    const auto taken = take_slots(trigger, job);
    if (!taken) {
      ++result_.passed_over;
      return finalize_if_finished(workspace_, trigger);
    }
    const auto previous = trigger.previous;
    count_run(trigger, *taken);
    FiringRecord& firing = add_firing(workspace_, job, trigger, *taken, previous);
    claim(firing, job, gates, firing.fencing_number, trigger.waits_for_run);
  }

  void claim(FiringRecord& firing, const JobRecord& job, const std::vector<RecordKey>& gates,
             std::uint64_t fencing_number, bool trigger_may_wait) {
    const JobDetail& detail = job.definition->detail;
    ++firing.attempt;
    firing.node = request_.node;
    firing.fencing_number = fencing_number;
    firing.due = workspace_.now();
    firing.gate = {};
    firing.at_most_once = detail.at_most_once;
    enter_gates(workspace_, firing, gates);
    // An idle gate has no record to conflict on. Without this, a whole run could slip in between reading the job's
    // saved data and this commit.
    if (detail.runs_alone()) workspace_.edit(job);
    result_.claims.push_back({.firing = Ref<const FiringRecord>{&firing},
                              .data = firing.data.merged_with(job.saved),
                              .timeout = detail.timeout,
                              .if_running = detail.if_running,
                              .saves_data = detail.saves_data,
                              .is_awaited = trigger_may_wait || !gates.empty() || !detail.follow_ups.empty()});
  }

  Workspace& workspace_;
  const ClaimRequest& request_;
  ClaimResult result_;
};

}  // namespace

ClaimResult claim_due_work(Workspace& workspace, const ClaimRequest& request) {
  return Claimer{workspace, request}.run();
}

FiringRecord& add_firing(Workspace& workspace, const JobRecord& job, TriggerRecord& trigger, const TakenSlots& taken,
                         std::optional<TimePoint> previous) {
  const std::uint64_t id = workspace.next_id();
  auto& firing = workspace.create_unique<FiringRecord>(Workspace::key_for(id));
  firing.fencing_number = id;
  firing.job = job.key();
  firing.trigger = trigger.key();
  firing.type = trigger.definition->type;
  firing.data = job.data.merged_with(trigger.data);
  firing.priority = trigger.definition->handling.priority;
  firing.scheduled_time = taken.slots.last;
  firing.first_scheduled_time = taken.first;
  firing.slot_count = taken.slots.count;
  firing.previous_fire_time = previous;
  firing.next_fire_time = trigger.next;
  firing.one_shot = is_one_shot(trigger);
  firing.due = taken.slots.last;
  trigger.firings.push_back(firing.key());
  return firing;
}

std::vector<const FiringRecord*> claimed_firings(Workspace& workspace) {
  std::vector<const FiringRecord*> firings;
  for (const NodeRecord* node : workspace.scan_all<NodeRecord>({}).records) {
    const auto claimed = workspace.scan_all<FiringRecord>({.by = Scan::By::owner, .value = node->key()});
    firings.insert(firings.end(), claimed.records.begin(), claimed.records.end());
  }
  std::ranges::sort(firings, {}, &Record::key);
  return firings;
}

void request_stop(Workspace& workspace, const FiringRecord& firing) {
  if (firing.cancelled || !firing.node) return;
  workspace.edit(firing).cancelled = true;
  if (const auto* node = workspace.find_readable<NodeRecord>(firing.node)) {
    workspace.edit(*node).stop_requests.push_back(firing.key());
  }
  workspace.announce_news();
  workspace.changed(ScheduleChange::Kind::job_interrupted, &firing);
}

}  // namespace tickwork::detail
