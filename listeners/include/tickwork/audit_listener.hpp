#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <tickwork/listeners.hpp>

namespace tickwork {

struct AuditOptions {
  /// Also writes job data, trigger data and results.
  bool include_data = false;
  /// On reaching this size, "audit.jsonl" is renamed "audit.<UTC time>.jsonl" and begun again.
  std::uint64_t rotate_bytes = std::uint64_t{64} << 20U;
  /// How many rotated files to keep; the oldest go first. Unset, nothing is ever deleted.
  std::optional<std::size_t> keep_files{};
};

/// Writes JSON Lines: who ran what, when it was due, when it ran and how it ended, with each change to the schedule,
/// misfires and problems. Any number of listeners and processes may share one path.
///
/// A line reaches the operating system before its callback returns. Each "run_started" line gets exactly one
/// "run_ended" line with the same fencing number; after a crash, from the next scheduler that starts with this path.
///
/// While the file cannot be written, callbacks throw Error, and lines wait in memory for the next one that can write.
class AuditListener final : public JobListener, public TriggerListener, public SchedulerListener {
 public:
  /// Throws Error if the file cannot be opened. It makes `path`, "<path>.lock" and "<path>.open" with mode 0600.
  explicit AuditListener(const std::filesystem::path& path, AuditOptions options = {});
  ~AuditListener() override;

  void job_to_be_executed(const JobExecutionContext& context) override;
  void job_was_executed(const JobRun& run) override;
  void trigger_misfired(const Misfire& misfire) override;
  void schedule_changed(const ScheduleChange& change) override;
  void scheduler_error(const Problem& problem) override;
  void scheduler_started(Scheduler& scheduler) override;
  void scheduler_in_standby_mode() override;
  void scheduler_shutting_down() override;
  void scheduler_shutdown() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickwork
