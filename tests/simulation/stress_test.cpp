// The whole API at once, from many threads, jobs and listeners, on the real clock. It is meant for the sanitizers.

#include <gtest/gtest.h>
#include <spdlog/logger.h>

#include <atomic>
#include <condition_variable>
#include <set>
#include <thread>
#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "simulation/tables.hpp"
#include "simulation/world.hpp"
#include "support/temp_dir.hpp"

namespace tickwork::simulation {
namespace {

using Call = void (*)(Scheduler&, const Key&, Random&);

JobDetail noisy_job(const Key& key, Random& random) {
  JobDetail job{.key = key, .type = "noisy", .non_concurrent = random.one_in(3), .at_most_once = random.one_in(5)};
  job.saves_data = random.one_in(5);
  job.if_running = random.pick({IfRunning::wait, IfRunning::wait, IfRunning::skip, IfRunning::stop_previous});
  job.retry = RetryPolicy::fixed(2, 1ms);
  if (random.one_in(4)) job.timeout = 1ms;
  if (random.one_in(4)) job.limit = "pool";
  if (random.one_in(4)) job.follow_ups = {{"sink", FollowUp::On::either}};
  return job;
}

Trigger quick_trigger(Random& random) {
  if (random.one_in(10)) return CronTrigger{"* * * * * ?", "Europe/Berlin"}.with_calendar("holidays").times(1);
  if (random.one_in(2)) return SimpleTrigger::after(random.up_to(2ms));
  return (random.one_in(2) ? SimpleTrigger::every(2ms) : SimpleTrigger::fixed_delay(1ms)).times(3);
}

/// The methods that leave the scheduler running, and its other jobs alone.
const std::vector<Call> calls{
    [](auto& to, auto& key, auto& random) { to.schedule_job(noisy_job(key, random), quick_trigger(random)); },
    [](auto& to, auto& key, auto& random) {
      to.schedule_jobs({{noisy_job(key, random), quick_trigger(random)}}, IfExists::replace);
    },
    [](auto& to, auto& key, auto& random) { to.add_job(noisy_job(key, random), IfExists::replace); },
    [](auto& to, auto& key, auto& random) { to.add_trigger(key, quick_trigger(random).with_key("extra")); },
    [](auto& to, auto& key, auto& random) { to.reschedule_job(key, quick_trigger(random)); },
    [](auto& to, auto& key, auto& random) { to.declare(noisy_job(key, random), quick_trigger(random)); },
    [](auto& to, auto& key, auto&) {
      to.trigger_job(key, {{"by", "hand"}});
    },
    [](auto& to, auto& key, auto& random) { random.one_in(2) ? to.unschedule_job(key) : to.delete_job(key); },
    [](auto& to, auto& key, auto& random) { random.one_in(2) ? to.unschedule_jobs({key}) : to.delete_jobs({key}); },
    [](auto& to, auto&, auto&) { to.get_job_group_names(), to.get_trigger_group_names(), to.get_paused_job_groups(); },
    [](auto& to, auto&, auto& random) { random.one_in(4) ? to.prune() : to.dropped_declarations(); },
    [](auto& to, auto& key, auto& random) { random.one_in(3) ? to.pause_trigger(key) : to.resume_trigger(key); },
    [](auto& to, auto& key, auto& random) { random.one_in(3) ? to.pause_job(key) : to.resume_job(key); },
    [](auto& to, auto&, auto& random) { random.one_in(3) ? to.pause_jobs("noise") : to.resume_jobs("noise"); },
    [](auto& to, auto&, auto& random) { random.one_in(3) ? to.pause_triggers("noise") : to.resume_triggers("noise"); },
    [](auto& to, auto&, auto& random) { random.one_in(5) ? to.pause_all() : to.resume_all(); },
    [](auto& to, auto& key, auto&) { to.interrupt(key); },
    [](auto& to, auto&, auto&) {
      for (const FiringInfo& firing : to.get_currently_executing_jobs().items) {
        if (firing.job.group == "noise") to.interrupt_firing(firing.fire_id);
      }
    },
    [](auto& to, auto&, auto&) {
      for (const FailedFiring& failed : to.get_failed_firings({.limit = 1}).items) to.retry(failed.last_run.fire_id);
    },
    [](auto& to, auto&, auto& random) { to.set_concurrency_limit("pool", 1 + random.below(3)); },
    [](auto& to, auto&, auto& random) {
      if (random.one_in(3)) to.delete_calendar("holidays");
      to.add_calendar("holidays", HolidayCalendar{{std::chrono::year{random.between(2001, 2003)} / 1 / 1}});
    },
    [](auto& to, auto&, auto&) { to.get_calendar("holidays"), to.get_calendar_names(), to.get_rejected_requests(); },
    [](auto& to, auto& key, auto&) { to.get_job_detail(key), to.get_job(key), to.get_triggers_of_job(key); },
    [](auto& to, auto& key, auto&) { to.get_trigger(key), to.get_trigger_state(key), to.next_times(key, 3); },
    [](auto& to, auto&, auto&) { to.get_jobs(), to.get_triggers(), to.get_firings(), to.history({.limit = 5}); },
    [](auto& to, auto& key, auto&) { to.explain(key), to.status(), to.health(), to.metrics(); },
    [](auto& to, auto&, auto&) { to.is_started(), to.is_in_standby_mode(), to.is_shutdown(), to.now(), to.node_id(); },
    [](auto& to, auto&, auto& random) {
      to.register_job("type " + std::to_string(random.below(20)), [](JobExecutionContext&) {});
    },
    [](auto& to, auto&, auto&) {
      const auto listener = std::make_shared<JobListener>();
      to.add_listener(listener, Matcher::group("noise"));
      EXPECT_TRUE(to.remove_listener(listener));
    },
    [](auto& to, auto&, auto& random) {
      if (random.one_in(3)) to.standby();
      random.one_in(3) ? to.start_delayed(1ms) : to.start();
    },
};

/// Makes random calls for whoever asks, up to a total, so that jobs and listeners cannot keep each other going.
class Noise {
 public:
  Random random() { return Random{++draws_}; }
  void silence() { calls_left_ = 0; }

  void call(Scheduler& scheduler) {
    if (--calls_left_ < 0) return;
    Random chance = random();
    try {
      calls[chance.below(calls.size())](scheduler, {std::to_string(chance.below(6)), "noise"}, chance);
    } catch (const NotFound&) {
    } catch (const AlreadyExists&) {
    } catch (const InvalidArgument&) {
    } catch (const StoreUnavailable&) {
      // A loaded machine can keep a lock for longer than a call waits.
    } catch (const Error& error) {
      if (!scheduler.is_shutdown()) ADD_FAILURE() << error.what();
    }
  }

 private:
  std::atomic<std::uint64_t> draws_ = 0;
  std::atomic<int> calls_left_ = 20'000;
};

class NoisyListener final : public JobListener, public TriggerListener, public SchedulerListener {
 public:
  NoisyListener(Scheduler& scheduler, Noise& noise) : scheduler_{scheduler}, noise_{noise} {}

  void job_to_be_executed(const JobExecutionContext& /*context*/) override { react(); }
  void job_was_executed(const JobRun& /*run*/) override { react(); }
  bool veto_job_execution(const JobExecutionContext& context) override {
    return context.job_key().group == "noise" && noise_.random().one_in(10);
  }
  void trigger_misfired(const Misfire& /*misfire*/) override { react(); }
  void scheduler_started(Scheduler& /*scheduler*/) override { react(); }
  void scheduler_in_standby_mode() override { react(); }
  void scheduler_shutting_down() override { react(); }
  void scheduler_error(const Problem& /*problem*/) override { react(); }
  void schedule_changed(const ScheduleChange& /*change*/) override { react(); }

 private:
  void react() {
    if (noise_.random().one_in(8)) noise_.call(scheduler_);
    if (noise_.random().one_in(50)) throw std::runtime_error{"a listener's own fault"};
  }

  Scheduler& scheduler_;
  Noise& noise_;
};

/// Two nodes on one store. Amid the noise, they run numbered one-shots of a non-concurrent job.
class Stress : public testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Scheduler> make_node() {
    const auto store = GetParam() == "ram" ? store_ : open_store(url_);
    auto node = std::make_unique<Scheduler>(
        store,
        SchedulerOptions{.threads = 3, .logger = std::make_shared<spdlog::logger>("silent"), .poll_interval = 20ms});
    node->register_job("noisy", [this](JobExecutionContext& context) {
      if (context.job_key().name == "sink") return;
      if (noise_.random().one_in(3)) noise_.call(context.scheduler());
      if (noise_.random().one_in(20)) context.unschedule_trigger();
      if (noise_.random().one_in(4)) context.save("last", context.fire_id());
      context.set_result(context.attempt());
      context.throw_if_stopped();
    });
    node->register_job("counted", [this](JobExecutionContext& context) {
      EXPECT_GE(context.fire_time(), context.scheduled_time());
      EXPECT_FALSE(counted_runs_.exchange(true)) << "runs of a non-concurrent job overlap";
      noise_.call(context.scheduler());
      counted_runs_ = false;
      const std::lock_guard lock{mutex_};
      EXPECT_TRUE(done_.insert(context.data().get<int>("number")).second) << "a one-shot ran twice";
      progress_.notify_all();
    });
    node->add_listener(std::make_shared<NoisyListener>(*node, noise_));
    return node;
  }

  Tables read_store() {
    Tables tables;
    const auto transaction = store_->begin(Access::read);
    for (const RecordKind kind : record_kinds) {
      for (StoredRecord& stored : transaction->scan({.kind = kind, .limit = 100'000})) {
        tables.of(kind)[stored.record->key()] = stored;
      }
    }
    return tables;
  }

  TempDir folder_;
  std::string url_ = GetParam() == "ram" ? "ram:" : "sqlite:" + (folder_.path() / "jobs.db").string();
  std::shared_ptr<JobStore> store_ = open_store(url_);
  Noise noise_;
  std::atomic<bool> counted_runs_ = false;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::set<int> done_;
};

TEST_P(Stress, TheWholeApiFromThreadsJobsAndListeners) {
  constexpr int callers = 6;
  constexpr int one_shots = 240;
  Scheduler client{store_};
  client.set_concurrency_limit("pool", 2);
  client.add_job({.key = "sink", .type = "noisy"});
  client.add_job({.key = "counted", .type = "counted", .non_concurrent = true});
  const std::array nodes{make_node(), make_node()};
  for (const auto& node : nodes) node->start();

  std::atomic<int> numbers = 0;
  std::vector<std::jthread> threads;
  threads.reserve(callers);
  for (std::size_t i = 0; i < callers; ++i) {
    threads.emplace_back([&, &node = *nodes.at(i % 2)] {
      for (int number = numbers++; number < one_shots; number = numbers++) {
        node.trigger_job("counted", {{"number", number}});
        for (int more = 0; more < 8; ++more) noise_.call(node);
      }
    });
  }
  threads.clear();

  // One node is shut down from two threads while it is still being called. The other has to finish the work.
  threads.emplace_back([&] { nodes[0]->shutdown(1ms); });
  threads.emplace_back([&] { nodes[0]->shutdown(); });
  nodes[0]->request_shutdown();
  for (int more = 0; more < 50; ++more) noise_.call(*nodes[0]);
  threads.clear();
  noise_.silence();
  const auto has_finished = [&] {
    std::unique_lock lock{mutex_};
    return progress_.wait_for(lock, 100ms, [&] { return done_.size() == one_shots; });
  };
  // A call that was under way may yet pause everything, or stand the node by.
  do {
    client.resume_all();
    nodes[1]->start();
  } while (!has_finished());
  nodes[1]->shutdown();

  const Tables tables = read_store();
  EXPECT_EQ(find_inconsistency(tables), "");
  EXPECT_TRUE(tables.of(RecordKind::node).empty());
}

INSTANTIATE_TEST_SUITE_P(On, Stress, testing::Values("ram", "sqlite"), [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace tickwork::simulation
