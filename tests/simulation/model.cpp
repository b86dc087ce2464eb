#include "simulation/model.hpp"

#include <algorithm>

#include "rules/gates.hpp"

namespace tickwork::simulation {
namespace {

/// Calls `visit` with the old and new state of each R that the commit changes. Either may be null.
template <class R>
void for_each_change(const Commit& commit, const auto& visit) {
  for (const Change& change : commit.batch.changes) {
    if (change.id.kind != R::record_kind || change.after == change.before.record) continue;
    visit(static_cast<const R*>(change.before.record.get()), static_cast<const R*>(change.after.get()));
  }
}

bool is_same_claim(const FiringRecord* a, const FiringRecord* b) {
  return a && b && a->node == b->node && a->fencing_number == b->fencing_number;
}

bool is_failure(Outcome outcome) { return outcome == Outcome::failed || outcome == Outcome::timed_out; }

bool is_at_most_once(const FiringRecord& firing) {
  return firing.at_most_once || firing.job.name() == cast::always_at_most_once;
}

}  // namespace

bool Model::require(bool holds, const char* what, const Record& subject) {
  if (!holds) world_.fail(what + (": " + describe(subject)));
  return holds;
}

void Model::trace(const Commit& commit) {
  world_.note([&] {
    std::string text = commit.author->name + " commits";
    for (const Change& change : commit.batch.changes) {
      if (change.after == change.before.record) continue;
      text += change.after ? "\n    + " + describe(*change.after) : "\n    - " + describe(*change.before.record);
    }
    for (const RunRecord& run : commit.batch.runs) text += "\n    " + describe(run);
    return text;
  });
}

void Model::committed(const Commit& commit) {
  trace(commit);
  ++tally_.commits;
  for (const RunRecord& run : commit.batch.runs) ++tally_.outcomes.at(static_cast<std::size_t>(run.outcome));
  bool is_heartbeat = true;
  for (const Change& change : commit.batch.changes) {
    tally_.digest = tally_.digest * 31 + change.before.version + static_cast<std::uint64_t>(world_.elapsed().count());
    if (change.id.kind == RecordKind::node) check_node(commit, change);
    is_heartbeat = is_heartbeat && change.id.kind == RecordKind::node && change.after;
  }
  if (is_heartbeat) return;

  for_each_change<FiringRecord>(commit, [&](const FiringRecord* before, const FiringRecord* after) {
    if (!before && after) check_birth(commit, *after);
    if (before && before->node && !is_same_claim(before, after)) check_release(commit, *before, after);
    if (before && !before->node && !after) {
      require(commit.call_removes || unschedules(commit, before->job), "an owed firing was lost", *before);
    }
    if (after && after->node && !is_same_claim(before, after)) check_claim(commit, before, *after);
  });
  for_each_change<TriggerRecord>(commit, [&](const TriggerRecord* before, const TriggerRecord* after) {
    if (!before) return;
    if (commit.author->is_node) return check_progress(commit, *before, after);
    require(after || commit.call_removes, "a trigger was lost", *before);
  });
  if (const std::string flaw = find_inconsistency(tables_); !flaw.empty()) world_.fail(flaw);
}

void Model::check_node(const Commit& commit, const Change& change) {
  NodeState& node = nodes_.at(change.id.key);
  if (commit.author == node.process) {
    node.last_commit = world_.elapsed();
  } else if (change.before.record && !change.after) {
    const bool is_gone = store_.has_presence() ? node.process->dead : world_.elapsed() - node.last_commit >= lease_;
    require(is_gone, "a live node was taken over", *change.before.record);
  }
}

void Model::check_birth(const Commit& commit, const FiringRecord& firing) {
  const auto [known, is_new] = firings_.try_emplace(firing.key(), Firing{Ref{&firing}});
  bool is_retry = false;
  for_each_change<FailureRecord>(commit, [&](const FailureRecord* before, const FailureRecord* after) {
    is_retry = is_retry || (!after && before->key() == firing.key());
  });
  require(is_new || is_retry, "a fire id was used again", firing);
  if (is_retry) known->second.crashes = 0;
  if (is_new) require(firing.scheduled_time <= commit.decided_at, "a slot fired early", firing);
  // The run that declare() keeps from the old schedule has the new trigger's data.
  if (!commit.author->is_node) return;
  const TimePoint asked_for{Duration{firing.data.get_or<std::int64_t>("start", INT64_MIN)}};
  require(firing.first_scheduled_time >= asked_for || world_.was_corrected(), "a slot is before the start", firing);
}

void Model::check_claim(const Commit& commit, const FiringRecord* before, const FiringRecord& firing) {
  Firing& known = firings_.at(firing.key());
  require(nodes_.at(firing.node).process == commit.author, "a node claimed for another", firing);
  require(!known.succeeded, "a firing that succeeded was claimed again", firing);
  require(firing.scheduled_time == known.first->scheduled_time && firing.data == known.first->data,
          "a firing changed between attempts", firing);
  require(firing.attempt == known.next_attempt, "an attempt has the wrong number", firing);
  require(firing.fencing_number > known.fencing_number, "a firing's fencing numbers do not rise", firing);
  known.fencing_number = firing.fencing_number;
  if (before && !before->node) {
    require(!before->paused, "a paused firing was claimed", firing);
    require(before->due <= commit.decided_at, "a retry was claimed early", firing);
  }
  require(commit.decided_at > World::origin - std::chrono::years{10},
          "a firing was claimed by a clock that reads before 2020", firing);

  const auto [attempt, is_new] = attempts_.try_emplace(firing.fencing_number);
  require(is_new, "a fencing number was used again", firing);
  attempt->second.claim = Ref{&firing};
  attempt->second.process = commit.author;
  const auto* job = tables_.find<JobRecord>(firing.job);
  if (job && job->definition->detail.saves_data) attempt->second.saved = job->saved.get_or<std::uint64_t>("saved", 0);
  if (job && job->definition->detail.runs_alone()) {
    const std::uint64_t last = std::exchange(last_fencing_number_[firing.job], firing.fencing_number);
    require(firing.fencing_number > last, "a non-concurrent job's fencing numbers do not rise", firing);
  }
  check_overlap(firing);
}

void Model::check_overlap(const FiringRecord& firing) {
  const auto* job = tables_.find<JobRecord>(firing.job);
  const bool always_alone = firing.job.name() == cast::always_alone;
  const bool alone = always_alone || (job && job->definition->detail.runs_alone());
  const auto is_limited = [](const FiringRecord& run) {
    const auto is_limit = [](const RecordKey& gate) { return gate.name() == cast::limit; };
    return run.job.group() == cast::always_limited || std::ranges::any_of(run.held_gates, is_limit);
  };
  std::size_t limited = 0;
  for (const FiringRecord& other : tables_.all<FiringRecord>()) {
    if (!other.node) continue;
    limited += is_limited(other) ? 1 : 0;
    if (&other == &firing) continue;
    require(!alone || other.job != firing.job || (other.orphaned && !always_alone),
            "runs of a non-concurrent job overlap", firing);
    require(firing.interruptions < 2 || other.interruptions < 2, "two suspects run together", firing);
  }
  if (!is_limited(firing)) return;
  require(limited <= tables_.find<GateRecord>(detail::limit_gate(cast::limit))->capacity, "a limit is exceeded",
          firing);
}

void Model::check_release(const Commit& commit, const FiringRecord& before, const FiringRecord* after) {
  Attempt& attempt = attempts_.at(before.fencing_number);
  const auto found = std::ranges::find(commit.batch.runs, before.fencing_number, &RunRecord::fencing_number);
  const RunRecord* run = found == commit.batch.runs.end() ? nullptr : &*found;
  const bool is_own = attempt.process == commit.author;
  // A node that leaves, or finds a claim that it never knew of, clears that up as another node would.
  const bool is_takeover = !is_own || (run && run->details.get_or<std::string>("error", {}).ends_with("died"));
  (is_own ? attempt.given_up : attempt.taken) = true;
  if (!is_takeover) {
    check_own_release(before, after, run);
  } else if (require(run != nullptr, "a claim was taken with no report", before)) {
    require(is_own || !tables_.find<NodeRecord>(before.node), "a claim was taken from a node that stays", before);
    require(!is_own || !attempt.started, "a node wrote off its own run", before);
    check_takeover(before, after, *run);
  }
  if (after) return;

  // Nothing more is owed once its trigger was removed, or a run asked for that.
  const auto* trigger = tables_.find<TriggerRecord>(before.trigger);
  bool was_listed = false;
  for_each_change<TriggerRecord>(commit, [&](const TriggerRecord* old, const TriggerRecord* /*now*/) {
    was_listed = was_listed || (old && std::ranges::count(old->firings, before.key()) > 0);
  });
  const bool is_wanted = (was_listed || (trigger && std::ranges::count(trigger->firings, before.key()) > 0)) &&
                         !before.orphaned && !unschedules(commit, before.job);
  if (!run) {
    require(!is_wanted, "a firing that never started was lost", before);
    return;
  }
  require(!is_wanted || run->outcome != Outcome::interrupted || is_at_most_once(before),
          "an interrupted firing was lost", before);
  check_last_run(commit, before, *run, is_wanted);
}

void Model::check_own_release(const FiringRecord& before, const FiringRecord* after, const RunRecord* run) {
  const Attempt& attempt = attempts_.at(before.fencing_number);
  if (!attempt.started) {
    ++tally_.hand_backs;
    require(!run || (run->outcome == Outcome::cancelled && before.cancelled), "a run is stored that never was", before);
    if (run) ++firings_.at(before.key()).next_attempt;
    return;
  }
  if (!require(attempt.conduct && run, "a claim was given up in mid-run, or with no record", before)) return;
  const bool succeeded = run->outcome == Outcome::succeeded;
  require(succeeded == attempt.conduct->returned, "the wrong outcome is stored", before);
  require(!succeeded || !after, "a firing that succeeded is still owed", before);
  require(!after || !is_at_most_once(before) || is_failure(run->outcome), "an at-most-once firing is owed again",
          before);
  Firing& firing = firings_.at(before.key());
  firing.succeeded = succeeded;
  if (run->outcome != Outcome::interrupted || !after) ++firing.next_attempt;
  const auto* job = before.orphaned ? nullptr : tables_.find<JobRecord>(before.job);
  if (job && attempt.conduct->saved) {
    require(job->saved.get_or<std::uint64_t>("saved", 0) == before.fencing_number, "saved data was lost", before);
  }
}

void Model::check_takeover(const FiringRecord& before, const FiringRecord* after, const RunRecord& run) {
  ++tally_.takeovers;
  Firing& firing = firings_.at(before.key());
  ++firing.next_attempt;
  const Outcome expected = ++firing.crashes >= 3 ? Outcome::abandoned : Outcome::interrupted;
  require(run.outcome == (before.cancelled ? Outcome::cancelled : expected), "a crash has the wrong outcome", before);
  require(!after || run.outcome == Outcome::interrupted, "a firing that was given up is owed again", before);
  require(!after || !is_at_most_once(before), "an at-most-once firing is owed again", before);
}

void Model::check_last_run(const Commit& commit, const FiringRecord& before, const RunRecord& run, bool is_listed) {
  if (before.orphaned || run.outcome == Outcome::cancelled || unschedules(commit, before.job)) return;
  // A run whose trigger was removed becomes an orphan when its job goes, which may be in this commit.
  if (!is_listed && !tables_.find<JobRecord>(before.job)) return;
  require(run.outcome == Outcome::succeeded || tables_.find<FailureRecord>(before.key()),
          "a firing that failed was not kept", before);
  if (before.job.name() != cast::always_followed || unschedules(commit, RecordKey::of(cast::follower))) return;
  int follow_ups = 0;
  for_each_change<TriggerRecord>(commit, [&](const TriggerRecord* old, const TriggerRecord* added) {
    const Value* previous = !old && added ? added->data.find("previous") : nullptr;
    if (previous && previous->as<JobData>().get<std::string>("fire_id") == before.key().name()) ++follow_ups;
  });
  require(follow_ups == 1, "a firing was not followed up once", before);
}

bool Model::unschedules(const Commit& commit, const RecordKey& job) const {
  return std::ranges::any_of(commit.batch.runs, [&](const RunRecord& run) {
    const auto found = attempts_.find(run.fencing_number);
    return run.job == job && found != attempts_.end() && found->second.conduct && found->second.conduct->unscheduled;
  });
}

void Model::check_progress(const Commit& commit, const TriggerRecord& before, const TriggerRecord* after) {
  if (!after && unschedules(commit, before.job)) return;
  const FiringRecord* born = nullptr;
  for_each_change<FiringRecord>(commit, [&](const FiringRecord* old, const FiringRecord* firing) {
    if (old || !firing || firing->trigger != before.key()) return;
    require(!born, "a trigger fired twice at once", before);
    born = firing;
  });
  require(!born || !before.paused, "a paused trigger fired", before);
  require(!after || (after->runs == before.runs + (born ? 1 : 0) && after->paused == before.paused),
          "a node changed a trigger's count of runs or its pause", before);

  const TriggerDefinition& definition = *before.definition;
  const Recurrence recurrence = definition.timing.schedule->recurrence();
  const bool has_runs_left = before.runs < definition.timing.times.value_or(UINT64_MAX);
  require(after || recurrence == Recurrence::once || !has_runs_left, "a repeating trigger was lost", before);
  if (!before.next || before.unplanned || (after && !born && after->next == before.next)) return;
  if (born && after) return check_slots(before, *after, *born);

  // It has moved on without firing.
  if (world_.was_set_back() && after && after->next && after->next < before.next) return;
  if (world_.was_corrected() && *before.next > commit.decided_at) return;
  require(*before.next <= commit.decided_at, "a slot was dropped before it was due", before);
  const bool may_drop = definition.handling.max_lateness || definition.handling.misfire_policy == MisfirePolicy::skip;
  const bool skip_is_recorded = std::ranges::any_of(commit.batch.runs, [&](const RunRecord& run) {
    return run.outcome == Outcome::skipped && run.trigger == before.key();
  });
  require(skip_is_recorded || (may_drop && recurrence != Recurrence::once), "a slot was lost", before);
}

void Model::check_slots(const TriggerRecord& before, const TriggerRecord& after, const FiringRecord& firing) {
  const Timing& timing = before.definition->timing;
  const MisfirePolicy policy = before.definition->handling.misfire_policy;
  require(firing.first_scheduled_time == before.next ||
              (policy == MisfirePolicy::skip && firing.first_scheduled_time > before.next),
          "a firing does not start at its trigger's next slot", firing);
  if (timing.schedule->recurrence() != Recurrence::grid) return;
  require(world_.was_corrected() || !(firing.first_scheduled_time <= before.previous), "a slot fired twice", firing);
  if (policy == MisfirePolicy::restart) return;

  const Duration interval{timing.schedule->parameters().get<std::int64_t>("interval")};
  const auto* calendar = tables_.find<CalendarRecord>(before.calendar());
  const auto is_slot = [&](TimePoint time) { return !calendar || calendar->rules->includes(time); };
  std::uint64_t count = 0;
  TimePoint time = firing.first_scheduled_time;
  for (; time <= firing.scheduled_time; time += interval) count += is_slot(time) ? 1 : 0;
  require(time - interval == firing.scheduled_time && is_slot(firing.scheduled_time), "a firing is off its grid",
          firing);
  require(count == firing.slot_count, "a firing miscounts its slots", firing);
  while (!is_slot(time)) time += interval;
  require(!after.next || after.next == time, "a trigger did not move on to the slot that follows", after);
  tally_.coalesced += count > 1 ? 1 : 0;
}

void Model::started(const JobExecutionContext& context) {
  world_.note([&] { return world_.current().name + " starts " + context.fire_id(); });
  const auto found = attempts_.find(context.fencing_number());
  if (found == attempts_.end()) return world_.fail("firing " + context.fire_id() + " runs with no claim stored");
  Attempt& attempt = found->second;
  const FiringRecord& claim = *attempt.claim;
  require(attempt.process == &world_.current() && claim.key().name() == context.fire_id(), "a claim was borrowed",
          claim);
  require(!std::exchange(attempt.started, true), "an attempt ran twice", claim);
  require(!attempt.given_up, "a claim that was handed back ran", claim);
  require(context.scheduled_time() <= (world_.was_set_back() ? world_.highest_wall() : world_.wall()),
          "a firing ran early", claim);
  require(!attempt.saved || attempt.saved == context.data().get_or<std::uint64_t>("saved", 0),
          "a run got stale saved data", claim);
}

void Model::ended(const JobExecutionContext& context, Conduct conduct) {
  world_.note(
      [&] { return world_.current().name + (conduct.returned ? " finishes " : " fails ") + context.fire_id(); });
  attempts_[context.fencing_number()].conduct = conduct;
}

bool Model::must_stop(const JobExecutionContext& context) const {
  const auto found = attempts_.find(context.fencing_number());
  if (found == attempts_.end()) return false;
  const auto* firing = tables_.find<FiringRecord>(found->second.claim->key());
  return found->second.taken || (firing && firing->cancelled);
}

std::string Model::find_unfinished(TimePoint since) const {
  for (const FiringRecord& firing : tables_.all<FiringRecord>()) {
    const bool is_old = firing.due <= since || (firing.node && firing.due > world_.wall());
    if (is_old || firing.paused) return describe(firing);
  }
  for (const TriggerRecord& trigger : tables_.all<TriggerRecord>()) {
    if (trigger.paused || (trigger.next && *trigger.next <= since && !trigger.waits_for_run)) return describe(trigger);
  }
  for (const NodeRecord& node : tables_.all<NodeRecord>()) {
    if (nodes_.at(node.key()).process->dead) return describe(node);
  }
  for (const auto& [number, attempt] : attempts_) {
    const bool runs_on = attempt.taken && attempt.started && !attempt.conduct && !attempt.process->dead;
    if (runs_on) return "the run that lost " + describe(*attempt.claim);
  }
  return {};
}

}  // namespace tickwork::simulation
