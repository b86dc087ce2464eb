#include "engine/node.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "rules/gates.hpp"
#include "rules/retention.hpp"

namespace tickwork::detail {

Node::Node(Engine& engine, WorkerPool& pool, Notifier& notifier)
    : engine_{engine},
      pool_{pool},
      notifier_{notifier},
      presence_{engine.store->announce(engine.node_id)},
      start_time_{engine.clock_guard.now()},
      housekeeper_{engine},
      pace_{engine.options.threads, 2 * engine.store->batch_size()} {}

bool Node::pool_is_idle() {
  const std::size_t known = ended_.size();
  load_ = pool_.collect(ended_);
  std::size_t runs = 0;
  Duration run_time{};
  for (std::size_t i = known; i < ended_.size(); ++i) {
    if (constexpr std::size_t lookahead = 12; i + lookahead < ended_.size()) ended_[i + lookahead]->prefetch();
    const Ending& ending = ended_[i]->ending;
    if (!ending.outcome) continue;
    ++runs;
    run_time += ending.end_time - ending.start_time;
  }
  if (runs > 0) pace_.note(runs, run_time, engine_.clock.steady_now());
  return load_.running + load_.queued == 0;
}

Node::Agenda Node::make_agenda(bool active, bool has_news) {
  pool_is_idle();
  Agenda agenda{.types = engine_.job_types.snapshot(), .now = engine_.clock.steady_now(), .active = active};
  const std::size_t held = load_.running + load_.queued;
  const auto left_of = [&](std::size_t total) { return total - std::min(total, held); };
  agenda.free_threads = left_of(engine_.options.threads);
  // Two batches take turns: the pool runs one while the store commits the other, and neither waits to be woken.
  const std::size_t whole_room = left_of(engine_.options.threads + pace_.ahead(agenda.now));
  agenda.room = std::min(whole_room, agenda.free_threads + engine_.store->batch_size());
  agenda.has_spare_room = whole_room > agenda.room;
  // Blocked work is moved out of the way in ever larger steps, and overlaps are dealt with even when the pool is full.
  constexpr std::size_t overlap_look_ahead = 64;
  agenda.look_ahead =
      std::min(2 * passed_over_, engine_.store->batch_size()) + (load_.watches_overlap ? overlap_look_ahead : 0);
  agenda.claims =
      active && agenda.room + agenda.look_ahead > 0 && !agenda.types->names.empty() && !notifier_.is_behind();
  // A manual clock does not stop for polls, so every turn stands for one.
  agenda.tidies = active && (has_news || has_failed_ || agenda.now >= next_poll_ || !engine_.clock.yields_to_store());
  agenda.must_write = has_failed_ || (!presence_ && agenda.now >= next_heartbeat_);
  if (agenda.now >= set_aside_until_) set_aside_.clear();
  return agenda;
}

Node::Next Node::take_turn(bool active, bool has_news) {
  Agenda agenda = make_agenda(active, has_news);
  Turn turn;
  int tries = 0;
  const auto body = [&](Workspace& workspace) {
    // A node that keeps losing the race for due work must still get its endings and its heartbeat in.
    const bool gives_way = ++tries > 3 && agenda.claims;
    Agenda reduced = agenda;
    reduced.claims = agenda.claims && !gives_way;
    turn = play(workspace, reduced);
    turn.has_more = turn.has_more || gives_way;
  };
  Committer::Write write{std::ref(body), !engine_.audience.empty(), true, Guess::records};
  try {
    if (!has_joined_) {
      const auto last =
          engine_.committer.read([](Workspace& from) { return from.transaction().history({.limit = 1}); });
      if (!last.empty()) engine_.clock_guard.remember(last.front().end_time);
    }
    engine_.committer.write(write);
  } catch (const OutcomeUnknown&) {
    turn.events = std::move(write.events);
    if (turn.sequence) doubts_.push_back(std::move(turn));
    has_failed_ = true;
    housekeeper_.forget_heartbeats();
    throw;
  } catch (...) {
    has_failed_ = true;
    housekeeper_.forget_heartbeats();
    throw;
  }

  if (turn.landed_doubt) {
    act_on(std::move(doubts_[*turn.landed_doubt]), false);
    return {.deadline = agenda.now};
  }
  has_failed_ = false;
  if (agenda.now >= next_poll_) next_poll_ = agenda.now + engine_.options.poll_interval.get();
  if (turn.sequence) next_heartbeat_ = agenda.now + engine_.options.heartbeat.get();
  Next next = next_after(agenda, turn);
  const bool may_replan = active && turn.clock_is_trusted;
  turn.events = std::move(write.events);
  const bool collected_soon = returns_soon(agenda, turn);
  act_on(std::move(turn), collected_soon);
  if (may_replan && replan_some()) next.deadline = agenda.now;
  return next;
}

Node::Turn Node::play(Workspace& workspace, const Agenda& agenda) {
  Turn turn;
  turn.clock_is_trusted = workspace.clock_is_trusted();
  const std::size_t writes_before = workspace.writes();
  const std::size_t runs_before = workspace.runs().size();
  const bool reads_retention = agenda.tidies || !has_joined_;
  if (reads_retention) expect_retention(workspace);
  workspace.expect(RecordKind::node, engine_.node_id);
  for (const auto& execution : ended_) expect_ending(workspace, *execution->claim.firing);

  const auto* own = workspace.find_readable<NodeRecord>(engine_.node_id);
  const auto landed = std::ranges::find(doubts_, own ? own->sequence : 0, &Turn::sequence);
  if (landed != doubts_.end()) {
    turn.landed_doubt = static_cast<std::size_t>(landed - doubts_.begin());
    return turn;
  }
  // A commit that was given up for lost can still land once the record has been removed, and so bring it back.
  if (own && own->sequence != landed_sequence_) {
    remove_node(workspace, engine_.node_id);
    own = nullptr;
  }
  turn.was_removed = has_joined_ && !workspace.find(RecordKind::node, engine_.node_id);
  // A run can be asked to stop in the commit that claims it, and the request is kept in this record.
  if (!own) workspace.create<NodeRecord>(engine_.node_id);
  if (!has_joined_) publish_retention(workspace);
  workspace.retention = turn.retention = reads_retention ? read_retention(workspace) : retention_;

  store_endings(workspace);
  turn.endings = ended_.size();
  if (agenda.tidies) turn.has_more = housekeeper_.tidy(workspace, *agenda.types, agenda.free_threads == 0);
  wake_waiters(workspace);
  if (agenda.claims && turn.clock_is_trusted) {
    turn.claimed = claim_due_work(workspace, {engine_.node_id, agenda.types->names, agenda.room, agenda.free_threads,
                                              agenda.look_ahead, set_aside_});
  }

  std::size_t failures = 0;
  for (const RunRecord& run : workspace.runs().subspan(runs_before)) {
    ++turn.outcomes.at(static_cast<std::size_t>(run.outcome));
    if (run.outcome != Outcome::succeeded) failures += workspace.has_added(RecordKind::failure, run.fire_id) ? 1 : 0;
  }
  keep_within_limit(workspace, RecordKind::failure, failures);

  const bool is_outdated = !own || !own->stop_requests.empty() || own->standby == agenda.active ||
                           own->types.size() != agenda.types->names.size();
  if (agenda.must_write || is_outdated || workspace.writes() > writes_before) write_own_record(workspace, agenda, turn);
  return turn;
}

void Node::store_endings(Workspace& workspace) {
  for (const auto& execution : ended_) {
    const FiringRecord& claim = *execution->claim.firing;
    if (const auto failure = workspace.failure_of([&] { end_attempt(workspace, claim, execution->ending); })) {
      workspace.report(Problem::Kind::unreadable_record,
                       "the outcome of " + label(RecordKind::firing, claim.key()) + " cannot be stored: " + *failure);
    }
  }
}

void Node::write_own_record(Workspace& workspace, const Agenda& agenda, Turn& turn) {
  NodeRecord& own = workspace.edit(workspace.get<NodeRecord>(engine_.node_id));
  if (own.types.size() != agenda.types->names.size()) {
    own.types.clear();
    for (const RecordKey& type : agenda.types->names) own.types.emplace_back(type.name());
  }
  own.scheduler_name = engine_.options.name;
  own.threads = static_cast<std::uint32_t>(engine_.options.threads);
  own.standby = !agenda.active;
  own.start_time = start_time_;
  own.last_seen = workspace.now();
  own.lease = engine_.options.lease.get();
  own.sequence = ++sequence_;
  turn.sequence = own.sequence;
  turn.stop_requests = std::exchange(own.stop_requests, {});
}

/// Whether more is due in a moment, and nothing is lost by leaving the pool to itself until then.
bool Node::returns_soon(const Agenda& agenda, const Turn& turn) const {
  constexpr Duration soon = std::chrono::milliseconds{2};
  const ClaimResult& claimed = turn.claimed;
  return claimed.next && !claimed.out_of_room && claimed.claims.size() < agenda.room &&
         load_.running + load_.queued == 0 && pace_.is_brisk(agenda.now) && engine_.clock.yields_to_store() &&
         !engine_.options.executor && *claimed.next - engine_.clock_guard.now() <= soon;
}

void Node::act_on(Turn turn, bool collected_soon) {
  if (turn.was_removed) pool_.stop_all(StopReason::claim_lost);
  const auto types = engine_.job_types.snapshot();
  const SteadyTime now = engine_.clock.steady_now();
  Executions executions;
  executions.reserve(turn.claimed.claims.size());
  const RecordKey* type = nullptr;
  const JobBody* body = nullptr;
  for (Claim& claim : turn.claimed.claims) {
    if (!type || *type != claim.firing->type) body = types->find(*(type = &claim.firing->type));
    executions.push_back(std::make_unique<Execution>(std::move(claim), *body, now));
  }
  // Listeners hear that a run has ended before, or at worst while, they hear that the next one starts.
  count(turn);
  if (engine_.audience.empty()) {
    std::erase_if(turn.events, [](const Event& event) { return std::holds_alternative<MissedSlots>(event); });
  }
  notifier_.post(std::move(turn.events));
  pool_.submit(std::move(executions), collected_soon);
  pool_.cancel(turn.stop_requests);

  ended_.erase(ended_.begin(), ended_.begin() + static_cast<std::ptrdiff_t>(turn.endings));
  doubts_.clear();
  has_joined_ = true;
  landed_sequence_ = turn.sequence.value_or(landed_sequence_);
  passed_over_ = turn.claimed.passed_over;
  retention_ = turn.retention;
  set_aside(turn.claimed);
  notifier_.post(housekeeper_.take_reports());
  for (Problem& problem : engine_.clock_guard.take_reports()) notifier_.post(std::move(problem));
}

void Node::count(const Turn& turn) {
  const std::lock_guard lock{engine_.metrics_mutex};
  Metrics& metrics = engine_.metrics;
  std::ranges::transform(metrics.runs, turn.outcomes, metrics.runs.begin(), std::plus{});
  for (const Event& event : turn.events) {
    const auto* run = std::get_if<RunRecord>(&event);
    if (run && run->outcome == Outcome::lost) ++metrics.runs.at(static_cast<std::size_t>(Outcome::lost));
    if (std::holds_alternative<MissedSlots>(event)) ++metrics.misfires;
  }
  for (const auto& execution : std::span{ended_}.first(turn.endings)) {
    const Ending& ending = execution->ending;
    if (!ending.outcome) continue;
    metrics.total_run_time += ending.end_time - ending.start_time;
    if (execution->claim.firing->attempt > 1) continue;
    const Duration lateness = std::max(ending.start_time - execution->claim.firing->scheduled_time, Duration::zero());
    const auto bucket = std::ranges::lower_bound(Metrics::lateness_bounds, lateness) - Metrics::lateness_bounds.begin();
    ++metrics.lateness_counts.at(static_cast<std::size_t>(bucket));
    metrics.total_lateness = std::min(metrics.total_lateness + lateness, Duration::max() - 2 * longest_duration);
  }
}

void Node::set_aside(const ClaimResult& claimed) {
  constexpr Duration time_to_try_again = std::chrono::minutes{1};
  if (set_aside_.empty() && !claimed.unusable.empty())
    set_aside_until_ = engine_.clock.steady_now() + time_to_try_again;
  for (const auto& [id, why] : claimed.unusable) {
    set_aside_.emplace(id.kind, id.key);
    if (reported_.emplace(id.kind, id.key).second) {
      notifier_.post(Problem{Problem::Kind::unreadable_record, why, engine_.clock_guard.now()});
    }
  }
}

Node::Next Node::next_after(const Agenda& agenda, const Turn& turn) const {
  Next next{.due = turn.claimed.next, .deadline = {}, .poll = next_poll_};
  next.can_claim = agenda.claims && turn.clock_is_trusted;
  const auto by = [&](SteadyTime time) { next.deadline = std::min(next.deadline.value_or(time), time); };
  if (agenda.has_spare_room && turn.claimed.claims.size() == agenda.room) by(agenda.now);
  if (turn.has_more) {
    engine_.waker.hint(earliest_time);
    by(agenda.now);
  }
  if (const auto hold = engine_.clock_guard.hold_remaining()) by(agenda.now + *hold);
  if (!presence_) {
    next.poll = std::min(next.poll, next_heartbeat_);
    const bool holds_claims = load_.running + load_.queued + turn.claimed.claims.size() > 0;
    if (holds_claims || housekeeper_.is_timing_leases()) by(next_heartbeat_);
  }
  return next;
}

bool Node::replan_some() {
  if (engine_.clock_guard.take_correction()) replanning_ = Scan{};
  if (!replanning_) return false;
  RecordKey after;
  const auto body = [&](Workspace& workspace) { after = replan_from_true_time(workspace, *replanning_); };
  Committer::Write write{std::ref(body)};
  engine_.committer.write(write);
  replanning_->after = after;
  if (!after) replanning_.reset();
  return true;
}

void Node::leave() {
  const auto body = [&](Workspace& workspace) { remove_node(workspace, engine_.node_id); };
  Committer::Write write{std::ref(body), !engine_.audience.empty()};
  if (has_joined_) engine_.committer.write(write);
  notifier_.post(std::move(write.events));
}

}  // namespace tickwork::detail
