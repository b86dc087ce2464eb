#include "rules/ending.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "rules/catalog.hpp"
#include "rules/definitions.hpp"
#include "rules/gates.hpp"
#include "rules/pausing.hpp"
#include "rules/slots.hpp"

namespace tickwork::detail {
namespace {

constexpr int interruptions_to_abandon = 3;

RunRecord run_of(const FiringRecord& firing, const Ending& ending) {
  return {.fire_id = firing.key(),
          .job = firing.job,
          .trigger = firing.trigger,
          .type = firing.type,
          .node = firing.node,
          .fencing_number = firing.fencing_number,
          .attempt = firing.attempt,
          .outcome = *ending.outcome,
          .scheduled_time = firing.scheduled_time,
          .start_time = ending.start_time,
          .end_time = ending.end_time,
          .details = ending.details};
}

/// The wait after failure number `failures`. It depends on `seed` alone, so a commit that is tried again agrees.
Duration backoff(const RetryPolicy& policy, int failures, std::uint64_t seed) {
  const auto micros = [](AnyDuration duration) { return static_cast<double>(duration.get().count()); };
  if (micros(policy.delay) == 0) return {};
  std::seed_seq seeds{seed, seed >> 32U};
  std::minstd_rand random{seeds};
  const double spread = 1 + policy.jitter * std::uniform_real_distribution{}(random);
  const double wait = micros(policy.delay) * std::pow(policy.multiplier, failures - 1) * spread;
  return Duration{static_cast<Duration::rep>(std::min(wait, micros(policy.max_delay)))};
}

/// Ends one claim. The job and the trigger are null if they have gone, or have let go of the firing.
class Ender {
 public:
  Ender(Workspace& workspace, const FiringRecord& firing) : workspace_{workspace}, firing_{firing} {
    leave_gates(workspace, firing);
    if (!firing.orphaned) job_ = workspace.find_readable<JobRecord>(firing.job);
    const auto* trigger = workspace.find_readable<TriggerRecord>(firing.trigger);
    if (trigger && trigger->firings.contains(firing.key())) trigger_ = trigger;
  }

  void hand_back() {
    if (firing_.cancelled) {
      end({.outcome = Outcome::cancelled, .start_time = workspace_.now(), .end_time = workspace_.now()});
    } else if (trigger_) {
      --owe_again_now().attempt;
    } else {
      workspace_.erase(RecordKind::firing, firing_.key());
    }
  }

  void end(const Ending& ending) {
    RunRecord run = run_of(firing_, ending);
    // A shutdown may have set the stop token first, but it is the cancelling that keeps it from running again.
    if (firing_.cancelled && run.outcome == Outcome::interrupted) run.outcome = Outcome::cancelled;
    if (job_ && !ending.saved.empty()) {
      JobRecord& job = workspace_.edit(*job_);
      job.saved = job.saved.merged_with(ending.saved);
      job_ = &job;
    }
    const bool may_run_again = job_ && trigger_ && ending.unschedule == Unschedule::nothing && !firing_.cancelled;
    if (may_run_again && run.outcome == Outcome::interrupted && !firing_.at_most_once) {
      FiringRecord& owed = owe_again_now();
      --owed.attempt;
      return add_run(std::move(run), workspace_.now());
    }
    if (const auto due = may_run_again ? retry_time(ending) : std::nullopt) {
      ++owe_again(*due).failures;
      return add_run(std::move(run), due);
    }
    finish(std::move(run), ending.unschedule);
  }

  void end_with_its_node() {
    Ending ending{.outcome = Outcome::interrupted,
                  .start_time = firing_.due,
                  .end_time = workspace_.now(),
                  .details = {{"error", fmt::format("node {} died", firing_.node.name())}}};
    if (firing_.cancelled) {
      ending.outcome = Outcome::cancelled;
    } else if (firing_.interruptions + 1 >= interruptions_to_abandon) {
      ending.outcome = Outcome::abandoned;
    } else if (trigger_ && !firing_.at_most_once) {
      RunRecord run = run_of(firing_, ending);
      ++owe_again_now().interruptions;
      return add_run(std::move(run), workspace_.now());
    }
    finish(run_of(firing_, ending), Unschedule::nothing);
  }

 private:
  std::optional<TimePoint> retry_time(const Ending& ending) const {
    if (ending.do_not_retry || (ending.outcome != Outcome::failed && ending.outcome != Outcome::timed_out)) return {};
    const JobDetail& detail = job_->definition->detail;
    const bool retried_by_default = ending.retry_after || (firing_.one_shot && !detail.at_most_once);
    const RetryPolicy policy = detail.retry.value_or(retried_by_default ? RetryPolicy{} : RetryPolicy::none());
    const int failures = firing_.failures + 1;
    if (failures >= policy.attempts) return {};
    const Duration wait = ending.retry_after.value_or(backoff(policy, failures, firing_.fencing_number));
    return std::min(workspace_.corrected(ending.end_time) + std::max(wait, Duration::zero()), latest_time);
  }

  /// It keeps its place in the queue.
  FiringRecord& owe_again_now() { return owe_again(workspace_.corrected(firing_.scheduled_time)); }

  FiringRecord& owe_again(TimePoint due) {
    FiringRecord& owed = workspace_.edit(firing_);
    owed.node = {};
    owed.held_gates.clear();
    owed.orphaned = false;
    owed.due = due;
    owed.type = trigger_->definition->type;
    owed.paused = trigger_->paused;
    // Written so that this conflicts with a commit that pauses the trigger or changes its type.
    workspace_.edit(*trigger_);
    return owed;
  }

  void add_run(RunRecord&& run, std::optional<TimePoint> retry_time) {
    if (retry_time) run.details.set("retry_time", retry_time->time_since_epoch().count());
    workspace_.add_run(std::move(run));
  }

  /// The firing is over, for better or worse.
  void finish(RunRecord&& run, Unschedule unscheduled) {
    const Outcome outcome = run.outcome;
    const bool failed = outcome != Outcome::succeeded && outcome != Outcome::cancelled && outcome != Outcome::vetoed;
    const TimePoint end_time = run.end_time;
    workspace_.erase(RecordKind::firing, firing_.key());
    if (job_ && failed) keep_failure(run);
    const bool follows_up = job_ && !job_->definition->detail.follow_ups.empty();
    const std::optional<RunRecord> previous = follows_up ? std::optional{run} : std::nullopt;
    workspace_.add_run(std::move(run));
    if (previous && (failed || outcome == Outcome::succeeded)) add_follow_ups(*previous, failed);
    if (trigger_) release_trigger(end_time);

    if (unscheduled == Unschedule::trigger && trigger_) unschedule(workspace_, firing_.trigger);
    const auto* job =
        job_ && unscheduled == Unschedule::all_triggers ? workspace_.find<JobRecord>(firing_.job) : nullptr;
    if (!job) return;
    for (const TriggerRecord* trigger : triggers_of(workspace_, *job).records) unschedule(workspace_, trigger->key());
  }

  void release_trigger(TimePoint end_time) {
    if (!trigger_->next && !trigger_->waits_for_run && trigger_->firings.size() == 1 &&
        !trigger_->definition->declared) {
      return remove_spent(workspace_, *trigger_);
    }
    TriggerRecord& trigger = workspace_.edit(*trigger_);
    trigger.firings.erase(firing_.key());
    if (trigger.waits_for_run && trigger.firings.empty()) plan_after_run(workspace_, trigger, end_time);
    finalize_if_finished(workspace_, trigger);
  }

  void keep_failure(const RunRecord& run) {
    auto& failure = workspace_.create_unique<FailureRecord>(firing_.key());
    failure.last_run = run;
    failure.definition = job_->definition;
    failure.job_data = job_->data;
    failure.data = firing_.data;
    failure.priority = firing_.priority;
  }

  void add_follow_ups(const RunRecord& run, bool failed) {
    const JobData previous{{"job", run.job.name()},
                           {"group", run.job.group()},
                           {"fire_id", run.fire_id.name()},
                           {"outcome", to_string(run.outcome)},
                           {"result", run.details.get_or<Value>("result", {})},
                           {"error", run.details.get_or<std::string>("error", {})}};
    for (const FollowUp& follow_up : job_->definition->detail.follow_ups) {
      if (follow_up.on == (failed ? FollowUp::On::success : FollowUp::On::failure)) continue;
      const RecordKey key = RecordKey::of(follow_up.job);
      const auto* job = workspace_.find_readable<JobRecord>(key);
      if (!job) {
        workspace_.report(
            Problem::Kind::missing_follow_up,
            fmt::format("{} should follow firing {} of {}, but is not in the store", label(RecordKind::job, key),
                        run.fire_id.name(), label(RecordKind::job, run.job)));
        continue;
      }
      auto& trigger = add_one_shot(workspace_, *job, workspace_.next_key(follow_up_group), {{"previous", previous}});
      trigger.paused = starts_paused(workspace_, *job, trigger.key());
      workspace_.changed(ScheduleChange::Kind::job_triggered, &trigger);
    }
  }

  Workspace& workspace_;
  const FiringRecord& firing_;
  const JobRecord* job_ = nullptr;
  const TriggerRecord* trigger_ = nullptr;
};

const JobRecord& job_for_retry(Workspace& workspace, const FailureRecord& failure) {
  const RecordKey& key = failure.last_run.job;
  if (const auto* job = workspace.find<JobRecord>(key)) return *job;
  JobDetail detail = failure.definition->detail;
  detail.data = failure.job_data;
  detail.durable = false;
  put_job(workspace, key, detail, IfExists::fail);
  return workspace.get<JobRecord>(key);
}

/// The firing's own trigger; or where that has gone, one with no time left, which goes again with the firing.
TriggerRecord& trigger_for_retry(Workspace& workspace, const JobRecord& job, const RecordKey& key) {
  const auto* existing = workspace.find<TriggerRecord>(key);
  if (existing && existing->job == job.key()) return workspace.edit(*existing);
  TriggerRecord& trigger = add_one_shot(workspace, job, existing ? workspace.next_key(manual_group) : key, {});
  trigger.unplanned = false;
  trigger.next.reset();
  trigger.runs = 1;
  return trigger;
}

}  // namespace

void expect_ending(Workspace& workspace, const FiringRecord& claim) {
  workspace.expect(RecordKind::firing, claim.key());
  workspace.expect(RecordKind::trigger, claim.trigger);
  workspace.expect(RecordKind::job, claim.job);
  for (const RecordKey& gate : claim.held_gates) workspace.expect(RecordKind::gate, gate);
}

void end_attempt(Workspace& workspace, const FiringRecord& claim, const Ending& ending) {
  const auto* firing = workspace.find<FiringRecord>(claim.key());
  if (firing && firing->node == claim.node && firing->fencing_number == claim.fencing_number) {
    Ender ender{workspace, *firing};
    return ending.outcome ? ender.end(ending) : ender.hand_back();
  }
  if (!ending.outcome) return;
  RunRecord run = run_of(claim, ending);
  run.outcome = Outcome::lost;
  workspace.emit(std::move(run));
  workspace.report(Problem::Kind::claim_lost,
                   fmt::format("another node took over firing {} of {}, so the result of attempt {} is refused",
                               claim.key().name(), label(RecordKind::job, claim.job), claim.attempt));
}

std::size_t remove_node(Workspace& workspace, const RecordKey& node) {
  // The node is read first: if it claims more after the scan, this commit conflicts.
  workspace.erase(RecordKind::node, node);
  const auto claims = workspace.scan_all<FiringRecord>({.by = Scan::By::owner, .value = node});
  for (const FiringRecord* firing : claims.records) expect_ending(workspace, *firing);
  for (const FiringRecord* claim : claims.records) {
    workspace.attempt([&] { Ender{workspace, workspace.get<FiringRecord>(claim->key())}.end_with_its_node(); });
  }
  for (const Record* damaged : claims.damaged) {
    workspace.report(Problem::Kind::unreadable_record, describe_damage(*damaged));
  }
  return claims.records.size();
}

void retry_failure(Workspace& workspace, const RecordKey& fire_id) {
  const auto* failure = workspace.find<FailureRecord>(fire_id);
  if (!failure) throw NotFound{"there is no failed " + label(RecordKind::firing, fire_id)};
  const RunRecord& run = failure->last_run;
  const JobRecord& job = job_for_retry(workspace, *failure);
  workspace.depend_on(RecordKind::job, job.key());
  TriggerRecord& trigger = trigger_for_retry(workspace, job, run.trigger);
  trigger.firings.push_back(fire_id);

  auto& firing = workspace.create<FiringRecord>(fire_id);
  firing.job = job.key();
  firing.trigger = trigger.key();
  firing.type = job.definition->type;
  firing.data = failure->data;
  firing.priority = failure->priority;
  firing.scheduled_time = firing.first_scheduled_time = firing.due = run.scheduled_time;
  firing.one_shot = is_one_shot(trigger);
  firing.attempt = run.attempt;
  firing.paused = trigger.paused;
  workspace.erase(RecordKind::failure, fire_id);
  workspace.changed(ScheduleChange::Kind::job_triggered, &firing);
}

}  // namespace tickwork::detail
