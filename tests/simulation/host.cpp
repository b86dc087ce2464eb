#include "simulation/host.hpp"

namespace tickwork::simulation {

Host::Host(Stage& stage, Scheduler& owner, detail::Notifier& notifier, std::uint64_t number, bool knows_all_types)
    : stage_{stage},
      world_{stage.world},
      process_{world_, "node " + std::to_string(number), true},
      engine_{owner, stage.store, options(), number} {
  const auto body = std::make_shared<detail::JobBody>([this](JobExecutionContext& context) { run_job(context); });
  engine_.job_types.add(RecordKey{"common"}, body);
  if (knows_all_types) engine_.job_types.add(RecordKey{"rare"}, body);
  if (!stage.store->has_presence()) process_.skew = world_.random.pick<Duration>({0s, 0s, -700ms, 40s, -5h});
  stage.model.add_node(engine_.node_id, process_);
  engine_.waker.open(process_);
  set_active(true);
  world_.spawn(process_, [this, &notifier] { run(notifier); });
}

SchedulerOptions Host::options() {
  SchedulerOptions options = stage_.options_for(process_);
  options.threads = 1 + world_.random.below(3);
  options.executor = [this](std::function<void()> task) { world_.spawn(process_, std::move(task)); };
  return options;
}

void Host::set_active(bool active) {
  active_ = active && !stopping_;
  pool_.set_open(active_);
  engine_.waker.hint(earliest_time);
  engine_.waker.wake();
}

void Host::shut_down(std::optional<Duration> grace) {
  stopping_ = true;
  if (grace) grace_ends_ = process_.steady_now() + *grace;
  set_active(false);
}

void Host::run(detail::Notifier& notifier) {
  detail::Node& node = node_.emplace(engine_, pool_, notifier);
  const auto hints = engine_.store->watch([this](const Hint& hint) {
    if (hint.origin != engine_.origin) engine_.waker.hint(hint.due);
  });
  while (!process_.dead && !(stopping_ && node.pool_is_idle())) go_round(node);
  leave(node);
  pool_.set_open(false);
  process_.dead = true;
}

void Host::go_round(detail::Node& node) {
  if (grace_ends_ && *grace_ends_ <= process_.steady_now()) {
    grace_ends_.reset();
    pool_.stop_all(detail::StopReason::shutdown);
  }
  std::optional<detail::Node::Next> next;
  try {
    next = node.take_turn(active_, engine_.waker.forget_hints());
  } catch (const StoreError&) {
    backoff_ = std::clamp<Duration>(4 * backoff_, 50ms, 2s);
  } catch (const std::exception& error) {
    world_.fail(std::string{"a turn threw: "} + error.what());
  }
  const auto supervision = pool_.supervise();
  if (supervision.stalled) node.note_stall();
  if (!next) return world_.sleep(backoff_);

  backoff_ = {};
  const SteadyTime now = process_.steady_now();
  constexpr SteadyTime never = SteadyTime::max();
  SteadyTime deadline = std::min(
      {next->poll, next->deadline.value_or(never), supervision.next.value_or(never), grace_ends_.value_or(never)});
  if (const auto due = engine_.waker.plan(next->due, next->can_claim)) {
    deadline = std::min(deadline, now + (*due - engine_.clock_guard.now()));
  }
  engine_.waker.sleep(deadline, std::nullopt);
}

void Host::leave(detail::Node& node) {
  for (int tries = 0; tries < 3 && !process_.dead; ++tries) {
    try {
      while (node.pool_is_idle() && node.has_unstored_endings()) node.take_turn(false, false);
      return node.leave();
    } catch (const StoreError&) {
      if (!node.has_unstored_endings()) return;
    }
    world_.sleep(500ms);
  }
}

void Host::run_job(JobExecutionContext& context) {
  if (process_.dead) return;
  Random& random = world_.random;
  Model& model = stage_.model;
  model.started(context);

  bool stopped = false;
  const std::stop_callback on_stop{context.stop_token(), [&] { stopped = true; }};
  const bool heeds_stop = !random.one_in(4);
  const Duration longest =
      stage_.calm ? 1ms : stage_.run_time.value_or(random.pick<Duration>({0s, 0s, 2ms, 300ms, 3s, 10s}));
  if (longest > 0s) world_.sleep(random.up_to(longest), heeds_stop ? &stopped : nullptr);
  // A stop token that is owed and never set leaves the run stuck.
  while (!stopped && !process_.dead && model.must_stop(context)) world_.sleep(1h, &stopped);
  if (stage_.jobs_crash && !stage_.calm && random.one_in(2)) {
    world_.note([&] { return process_.name + " is taken down by " + context.fire_id(); });
    process_.dead = true;
  }
  if (process_.dead) return;

  const bool gives_way = stopped && heeds_stop;
  const Model::Conduct conduct{.returned = !gives_way && (stage_.calm || !random.one_in(4)),
                               .saved = context.data().get_or("saves", false) && random.one_in(2),
                               .unscheduled = !stage_.calm && random.one_in(30)};
  bool saved = false;
  try {
    if (conduct.saved) context.save("saved", context.fencing_number());
    saved = conduct.saved;
  } catch (const InvalidArgument&) {
    // The job was changed since it fired, and no longer saves.
  }
  if (conduct.unscheduled) random.one_in(2) ? context.unschedule_trigger() : context.unschedule_all_triggers();
  model.ended(context, {conduct.returned, saved, conduct.unscheduled});
  if (conduct.returned) return;
  if (gives_way) throw Interrupted{};
  if (random.one_in(6)) throw RetryAfter{random.up_to(2s)};
  if (random.one_in(4)) throw DoNotRetry{"for good"};
  throw Error{"by chance"};
}

}  // namespace tickwork::simulation
