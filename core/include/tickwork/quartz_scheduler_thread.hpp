#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <tickwork/time.hpp>

namespace tickwork {

namespace detail {
struct Engine;
}

/// The thread behind a started Scheduler, which makes and drives it. It claims due work in batches, hands it to the
/// pool, and stores the outcomes with the next batch. In between it sleeps until something is due; it does not tick.
/// When the store fails it backs off and tries again, for ever. Thread-safe.
class QuartzSchedulerThread {
 public:
  enum class State : std::uint8_t { unstarted, standby, active, stopping, stopped };

  explicit QuartzSchedulerThread(detail::Engine& engine);
  /// It must be unstarted or stopped.
  ~QuartzSchedulerThread();
  QuartzSchedulerThread(const QuartzSchedulerThread&) = delete;
  QuartzSchedulerThread& operator=(const QuartzSchedulerThread&) = delete;

  /// Goes from unstarted or standby to active, now or after `delay`. Throws once it is stopping.
  void start(std::optional<Duration> delay);
  void standby();
  /// Begins to stop, and sets the stop tokens of the jobs that still run after `grace`.
  void stop(std::optional<Duration> grace);
  void wait_until_stopped();

  State state() const;
  std::size_t busy_threads() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace tickwork
