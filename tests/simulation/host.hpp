#pragma once

#include "engine/engine.hpp"
#include "engine/node.hpp"
#include "simulation/model.hpp"

namespace tickwork::simulation {

/// What all the processes of one history share.
struct Stage {
  World& world;
  std::shared_ptr<SimulatedStore> store;
  Model& model;
  SchedulerOptions options;
  /// Once this is set, jobs are quick and succeed.
  bool calm = false;
  /// Until then, whether jobs often take their process down.
  bool jobs_crash = false;
  /// Until then, how long jobs take at most. Without it, some are quick and some slow.
  std::optional<Duration> run_time{};

  /// `options`, with the clock of this process.
  SchedulerOptions options_for(Process& process) const {
    SchedulerOptions own = options;
    own.clock = std::shared_ptr<Clock>{std::shared_ptr<void>{}, &process};
    return own;
  }
};

/// One life of one node: the real engine, turns and pool, under a loop that stands in for QuartzSchedulerThread's.
class Host {
 public:
  /// `number` is unique in the history. Nothing that is told to `notifier` is heard.
  Host(Stage& stage, Scheduler& owner, detail::Notifier& notifier, std::uint64_t number, bool knows_all_types);

  Process& process() { return process_; }
  bool is_up() const { return !process_.dead && !stopping_; }
  void set_active(bool active);
  void shut_down(std::optional<Duration> grace);

 private:
  SchedulerOptions options();
  void run(detail::Notifier& notifier);
  /// Takes a turn, and sleeps until the next is needed.
  void go_round(detail::Node& node);
  void leave(detail::Node& node);
  void run_job(JobExecutionContext& context);

  Stage& stage_;
  World& world_;
  Process process_;
  detail::Engine engine_;
  detail::WorkerPool pool_{engine_};
  /// It outlives the loop, since it owns the attempts that have ended.
  std::optional<detail::Node> node_;
  bool active_ = false;
  bool stopping_ = false;
  std::optional<SteadyTime> grace_ends_;
  Duration backoff_{};
};

}  // namespace tickwork::simulation
