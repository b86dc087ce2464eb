#pragma once

#include <memory>
#include <tickwork/listeners.hpp>

namespace spdlog {
class logger;
}

namespace tickwork {

/// Logs runs, misfires, changes to the schedule and the scheduler's life cycle, one line each, and never job data or
/// results. Problems are not repeated: the scheduler logs those itself (SchedulerOptions::logger).
class LoggingListener final : public JobListener, public TriggerListener, public SchedulerListener {
 public:
  /// Null is spdlog's default logger, as it is at this call.
  explicit LoggingListener(std::shared_ptr<spdlog::logger> logger = {});

  void job_to_be_executed(const JobExecutionContext& context) override;
  void job_was_executed(const JobRun& run) override;
  void trigger_misfired(const Misfire& misfire) override;
  void schedule_changed(const ScheduleChange& change) override;
  void scheduler_started(Scheduler& scheduler) override;
  void scheduler_in_standby_mode() override;
  void scheduler_shutting_down() override;
  void scheduler_shutdown() override;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace tickwork
