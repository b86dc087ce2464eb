#include "simulation/client.hpp"

#include <tickwork/simple_trigger.hpp>

namespace tickwork::simulation {
namespace {

/// Excludes two seconds in every seven, so that no interval in use is excluded always.
class Shutter final : public Calendar {
 public:
  explicit Shutter(Duration phase) : phase_{phase} {}

  std::string_view kind() const override { return "shutter"; }
  JobData parameters() const override { return {{"phase", phase_.count()}}; }
  std::optional<TimePoint> next_included(TimePoint time) const override {
    const Duration into_cycle = (time - earliest_time + phase_) % 7s;
    return into_cycle < 2s ? time + (2s - into_cycle) : time;
  }
  LocalTime to_local(TimePoint time) const override { return LocalTime{time.time_since_epoch()}; }
  TimePoint from_local(LocalTime time) const override { return TimePoint{time.time_since_epoch()}; }
  std::string describe() const override { return "two seconds in seven"; }

 private:
  Duration phase_;
};

}  // namespace

Client::Client(Stage& stage, std::string name, std::size_t first_job, std::size_t jobs)
    : stage_{stage},
      random_{stage.world.random},
      process_{stage.world, std::move(name)},
      scheduler_{stage.store, stage.options_for(process_)},
      first_job_{first_job},
      jobs_{jobs} {}

void Client::set_up() {
  scheduler_.set_concurrency_limit(std::string{cast::limit}, 1 + random_.below(2));
  scheduler_.add_calendar("shutter", any_calendar());
  scheduler_.add_job({.key = cast::follower, .type = "common", .non_concurrent = random_.one_in(2)});
}

Key Client::any_job() {
  static const std::array<Key, 7> keys{Key{"first", std::string{cast::always_limited}},
                                       Key{"second", std::string{cast::always_limited}},
                                       Key{"plain"},
                                       Key{cast::always_alone},
                                       Key{cast::always_at_most_once},
                                       Key{"other"},
                                       Key{cast::always_followed}};
  return keys.at((first_job_ + random_.below(jobs_)) % keys.size());
}

Key Client::any_trigger() { return random_.one_in(2) ? any_job() : Key{random_.pick({"x", "y", "z"})}; }

std::string Client::any_key_of(RecordKind kind) {
  const Tables::Table& table = stage_.store->tables().of(kind);
  if (table.empty()) return "none";
  return std::string{std::next(table.begin(), static_cast<std::ptrdiff_t>(random_.below(table.size())))->first.name()};
}

JobDetail Client::any_detail(const Key& key) {
  JobDetail job{.key = key, .type = random_.one_in(5) ? "rare" : "common"};
  job.durable = random_.one_in(4);
  job.non_concurrent = key.name == cast::always_alone || random_.one_in(5);
  job.at_most_once = key.name == cast::always_at_most_once || random_.one_in(8);
  job.saves_data = random_.one_in(job.non_concurrent ? 2 : 8);
  if (job.saves_data) job.data.set("saves", true);
  if (random_.one_in(8)) job.if_running = random_.pick({IfRunning::skip, IfRunning::stop_previous});
  if (random_.one_in(3)) job.retry = RetryPolicy::fixed(random_.between(1, 3), random_.pick<Duration>({0s, 1s}));
  if (random_.one_in(8)) job.timeout = 1s;
  if (key.group == cast::always_limited || random_.one_in(8)) job.limit = cast::limit;
  if (key.name == cast::always_followed) job.follow_ups = {{cast::follower, FollowUp::On::either}};
  return job;
}

Trigger Client::any_timing() {
  const auto interval = random_.pick<Duration>({2s, 3s, 5s});
  const auto policy = random_.pick({MisfirePolicy::run_once, MisfirePolicy::run_once, MisfirePolicy::skip,
                                    MisfirePolicy::run_all, MisfirePolicy::restart});
  const bool repeats = random_.one_in(2);
  Trigger trigger = SimpleTrigger::after(random_.up_to(random_.pick<Duration>({0s, 3s})));
  if (repeats) {
    trigger = random_.one_in(3) ? SimpleTrigger::fixed_delay(interval) : SimpleTrigger::every(interval);
    // Hours of slots, each run by itself, would make a history long.
    if (policy == MisfirePolicy::run_all || random_.one_in(2)) trigger = trigger.times(random_.between(1, 5));
    if (random_.one_in(5)) trigger = trigger.with_calendar("shutter");
    if (random_.one_in(8)) trigger = trigger.with_jitter(1s);
  }
  if (random_.one_in(3) && stage_.world.wall() > World::origin - std::chrono::years{10}) {
    // On whole seconds, so that some definitions come twice.
    const TimePoint start = std::chrono::floor<std::chrono::seconds>(stage_.world.wall() + random_.up_to(5s) - 1s);
    trigger = repeats ? trigger.starting_at(start) : SimpleTrigger::at(start);
    trigger = trigger.with_data({{"start", start.time_since_epoch().count()}});
  }
  if (random_.one_in(10)) trigger = trigger.with_max_lateness(1500ms);
  if (random_.one_in(4)) trigger = trigger.with_priority(random_.between(1, 9));
  if (random_.one_in(2)) trigger = trigger.with_key(any_trigger());
  return trigger.on_misfire(policy);
}

IfExists Client::any_if_exists() {
  const auto choice = random_.pick({IfExists::fail, IfExists::keep, IfExists::replace, IfExists::replace});
  process_.call_removes = choice == IfExists::replace;
  return choice;
}

std::shared_ptr<const Calendar> Client::any_calendar() {
  return std::make_shared<Shutter>(random_.pick<Duration>({0s, 3s, 5s}));
}

void Client::announce(const char* call, bool removes) {
  stage_.world.note([&] { return process_.name + " calls " + call; });
  process_.call_removes = removes;
}

// Each argument is drawn in a statement of its own, since the order among arguments differs between compilers.

void Client::schedule() {
  const JobDetail job = any_detail(any_job());
  const Trigger trigger = any_timing();
  switch (random_.below(10)) {
    case 0:
      announce("add_job");
      return scheduler_.add_job(job, any_if_exists());
    case 1:
    case 2:
      announce("add_trigger");
      scheduler_.add_trigger(job.key, trigger, any_if_exists());
      return;
    case 3:
    case 4:
      // It takes the trigger's key from another job that declared it.
      announce("declare", true);
      return scheduler_.declare(job, trigger);
    case 5: {
      const Trigger second = any_timing().with_key("w");
      announce("schedule_jobs");
      return scheduler_.schedule_jobs({{job, trigger}, {job, second}}, any_if_exists());
    }
    default:
      announce("schedule_job");
      scheduler_.schedule_job(job, trigger, any_if_exists());
  }
}

void Client::change() {
  const Key job = any_job();
  const Key trigger = any_trigger();
  switch (random_.below(13)) {
    case 0:
      announce("unschedule_job", true);
      scheduler_.unschedule_job(trigger);
      return;
    case 1:
      announce("delete_job", true);
      scheduler_.delete_job(job);
      return;
    case 2:
    case 3: {
      const Trigger timing = any_timing();
      announce("reschedule_job", timing.key().has_value());
      scheduler_.reschedule_job(trigger, timing);
      return;
    }
    case 4:
      announce("interrupt");
      scheduler_.interrupt(job);
      return;
    case 5:
      announce("interrupt_firing");
      scheduler_.interrupt_firing(any_key_of(RecordKind::firing));
      return;
    case 6:
    case 7:
      announce("retry");
      return scheduler_.retry(any_key_of(RecordKind::failure));
    case 8:
      announce("set_concurrency_limit");
      return scheduler_.set_concurrency_limit(std::string{cast::limit}, 1 + random_.below(3));
    case 9:
      announce("add_calendar or delete_calendar");
      if (random_.one_in(4)) scheduler_.delete_calendar("shutter");
      return scheduler_.add_calendar("shutter", any_calendar());
    case 10:
      announce("prune", true);
      scheduler_.prune();
      return;
    default:
      announce("trigger_job");
      scheduler_.trigger_job(job);
  }
}

void Client::pause_or_resume() {
  const Key job = any_job();
  const Key trigger = any_trigger();
  const bool pauses = random_.below(5) < 2;
  announce(pauses ? "a pause" : "a resume");
  switch (random_.below(7)) {
    case 0:
      return pauses ? scheduler_.pause_all() : scheduler_.resume_all();
    case 1:
      return pauses ? scheduler_.pause_jobs(job.group) : scheduler_.resume_jobs(job.group);
    case 2:
      return pauses ? scheduler_.pause_triggers(trigger.group) : scheduler_.resume_triggers(trigger.group);
    case 3:
    case 4:
      return pauses ? scheduler_.pause_job(job) : scheduler_.resume_job(job);
    default:
      return pauses ? scheduler_.pause_trigger(trigger) : scheduler_.resume_trigger(trigger);
  }
}

void Client::make_call() {
  const std::size_t kind = random_.below(10);
  try {
    if (kind < 5) return schedule();
    kind < 9 ? change() : pause_or_resume();
  } catch (const UnreadableRecord& error) {
    stage_.world.fail(error.what());
  } catch (const Error& error) {
    stage_.world.note([&] { return process_.name + " is told: " + error.what(); });
  }
}

}  // namespace tickwork::simulation
