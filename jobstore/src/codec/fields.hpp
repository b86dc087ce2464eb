#pragma once

/// The stored fields of each record, named once for both directions. `io(name, member, fallback)` writes a member
/// unless it equals its fallback, or reads it; with no fallback the field is required. A fallback may refer to members
/// that come before it.

#include <tickwork/records.hpp>
#include <type_traits>

namespace tickwork::codec {

template <class Given, class R>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, R>;

inline const RecordKey no_key;
inline const std::vector<RecordKey> no_keys;
inline constexpr std::optional<TimePoint> no_time;

void fields(auto& io, MaybeConst<JobRecord> auto& job) {
  io("data", job.data, JobData{});
  io("saved", job.saved, JobData{});
  io("triggers", job.triggers, 1U);
  io("paused", job.paused, false);
  io("stray_runs", job.has_stray_runs, false);
}

void fields(auto& io, MaybeConst<TriggerRecord> auto& trigger) {
  io("job", trigger.job, trigger.key());
  io("data", trigger.data, JobData{});
  io("start", trigger.start);
  io("start_given", trigger.start_given, true);
  io("start_shift", trigger.start_shift, Duration{});
  io("next", trigger.next, std::optional{trigger.start});
  io("previous", trigger.previous, no_time);
  io("runs", trigger.runs, std::uint64_t{0});
  io("firings", trigger.firings, KeyList{});
  io("gate", trigger.gate, no_key);
  io("parked", trigger.parked, false);
  io("paused", trigger.paused, false);
  io("unplanned", trigger.unplanned, false);
  io("waits_for_run", trigger.waits_for_run, false);
}

void fields(auto& io, MaybeConst<FiringRecord> auto& firing) {
  io("job", firing.job);
  io("trigger", firing.trigger, firing.job);
  io("type", firing.type);
  io("data", firing.data, JobData{});
  io("priority", firing.priority, default_priority);
  io("scheduled", firing.scheduled_time);
  io("first", firing.first_scheduled_time, firing.scheduled_time);
  io("slots", firing.slot_count, std::uint64_t{1});
  io("previous", firing.previous_fire_time, no_time);
  io("next", firing.next_fire_time, no_time);
  io("one_shot", firing.one_shot, true);
  io("due", firing.due);
  io("attempt", firing.attempt, 1);
  io("failures", firing.failures, 0);
  io("interruptions", firing.interruptions, 0);
  io("gate", firing.gate, no_key);
  io("parked", firing.parked, false);
  io("paused", firing.paused, false);
  io("node", firing.node, no_key);
  io("fence", firing.fencing_number, std::uint64_t{0});
  io("held_gates", firing.held_gates, no_keys);
  io("at_most_once", firing.at_most_once, false);
  io("cancelled", firing.cancelled, false);
  io("orphaned", firing.orphaned, false);
}

void fields(auto& io, MaybeConst<RunRecord> auto& run) {
  io("fire_id", run.fire_id);
  io("job", run.job);
  io("trigger", run.trigger, run.job);
  io("type", run.type);
  io("node", run.node, no_key);
  io("fence", run.fencing_number, std::uint64_t{0});
  io("attempt", run.attempt, 1);
  io("outcome", run.outcome, Outcome::succeeded);
  io("scheduled", run.scheduled_time);
  io("start", run.start_time);
  io("end", run.end_time);
  io("details", run.details, JobData{});
}

void fields(auto& io, MaybeConst<FailureRecord> auto& failure) {
  fields(io, failure.last_run);
  io("job_data", failure.job_data, JobData{});
  io("data", failure.data, failure.job_data);
  io("priority", failure.priority, default_priority);
}

void fields(auto& io, MaybeConst<GateRecord> auto& gate) {
  io("capacity", gate.capacity, 1U);
  io("holders", gate.holders, no_keys);
  io("waiting_types", gate.waiting_types, no_keys);
}

void fields(auto& io, MaybeConst<CalendarRecord> auto& calendar) {
  io("rules", calendar.rules);
  io("triggers", calendar.triggers, std::uint64_t{0});
}

void fields(auto& io, MaybeConst<PauseRecord> auto& pause) {
  io("all", pause.all, false);
  io("groups", pause.groups, std::uint64_t{0});
}

void fields(auto& io, MaybeConst<NodeRecord> auto& node) {
  io("scheduler", node.scheduler_name);
  io("types", node.types);
  io("threads", node.threads);
  io("standby", node.standby, false);
  io("start", node.start_time);
  io("last_seen", node.last_seen);
  io("lease", node.lease);
  io("sequence", node.sequence);
  io("stop_requests", node.stop_requests, no_keys);
}

void fields(auto& io, MaybeConst<RejectionRecord> auto& rejection) {
  io("text", rejection.text);
  io("error", rejection.error);
  io("time", rejection.time);
}

}  // namespace tickwork::codec
