#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <tickwork/time.hpp>

namespace tickwork {

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Runs a task on some thread, soon, and never inside the call. <tickwork/asio.hpp> makes one from an Asio executor.
using Executor = std::function<void(std::function<void()>)>;

/// Lets one thread sleep on a Clock, and any thread wake it.
class Alarm {
 public:
  virtual ~Alarm() = default;

  /// Returns at `deadline`, after `poll` has passed, or on ring(), whichever is first. A ManualClock stops at each
  /// deadline as it advances, but not for polls.
  virtual void wait(std::optional<SteadyTime> deadline, std::optional<Duration> poll) = 0;
  /// Ends the wait that is under way, or else the next.
  virtual void ring() = 0;
};

/// The source of time and of sleep. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;

  /// The wall clock, which can be stepped.
  virtual TimePoint now() const = 0;
  /// Never stepped, and stands still during a suspend.
  virtual SteadyTime steady_now() const = 0;
  /// Never stepped, and goes on during a suspend.
  virtual Duration uptime() const = 0;
  /// Whether the time of a store that has a clock of its own counts in place of now().
  virtual bool yields_to_store() const { return true; }

  /// The alarm must not outlive the clock. Its thread counts as at work whenever it is not waiting.
  virtual std::unique_ptr<Alarm> make_alarm() = 0;
  /// Bracket work that is handed to another thread, so that a ManualClock stands still until it is done.
  virtual void begin_work() {}
  virtual void end_work() {}
};

/// The machine's clocks.
std::shared_ptr<Clock> system_clock();

/// A clock for tests, which moves only when told. Give it to schedulers and timers, and a year passes in a moment:
///
///     auto clock = std::make_shared<ManualClock>(sys_days{2027y / 1 / 1});
///     Scheduler scheduler{open_store("ram:"), {.clock = clock}};
///     ...
///     clock->advance(days{365});  // returns when all that was due has run and been reported
class ManualClock final : public Clock {
 public:
  explicit ManualClock(AnyTime start);
  ~ManualClock() override;

  /// Lets time pass. It stops wherever something is due, and goes on when that work is done or is in sleep_for.
  /// Not to be called from a job or listener, nor while a job waits for the caller.
  void advance(AnyDuration duration);
  void advance_to(AnyTime time);
  /// Waits until all that is due now is done or is in sleep_for.
  void settle() { advance(Duration::zero()); }

  /// Sets the wall clock forward or back while no time passes, as an administrator or NTP would. Then settles.
  void step(AnyDuration change);
  /// Moves the wall clock on with nothing running, as when the machine sleeps. Then settles.
  void suspend(AnyDuration duration);

  /// For a job, task or listener that stands for long work: blocks until the clock has advanced by `duration`.
  /// Returns false if `stop` was requested first.
  bool sleep_for(AnyDuration duration, const std::stop_token& stop = {});

  TimePoint now() const override;
  SteadyTime steady_now() const override;
  Duration uptime() const override;
  bool yields_to_store() const override { return false; }
  std::unique_ptr<Alarm> make_alarm() override;
  void begin_work() override;
  void end_work() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickwork
