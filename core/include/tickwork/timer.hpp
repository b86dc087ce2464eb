#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <tickwork/clock.hpp>
#include <tickwork/ref.hpp>
#include <tickwork/time.hpp>
#include <tickwork/timer_task.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork {

struct TimerOptions {
  /// How many tasks may run at once. Threads are started as they are needed. With one, tasks run strictly in order.
  std::size_t threads = 10;
  /// Null is the system clock. See ManualClock.
  std::shared_ptr<Clock> clock{};
  /// Gets each task when it is due, in place of the timer's own threads; `threads` then does not count.
  Executor executor{};
  /// Gets what a task throws, on the task's thread. The default writes it to standard error.
  std::function<void(const std::exception_ptr&)> on_error{};
};

/// A one-shot task and what it returns or throws. If it is cancelled, `result` throws std::future_error.
template <class Result>
struct TimerFuture {
  TimerHandle handle;
  std::future<Result> result;
};

/// Runs callables later or repeatedly, with no store. Thread-safe; tasks may call it, and even destroy it.
///
///     Timer timer;
///     TimerHandle timeout = timer.after(30s, [&] { connection.close(); });
///     timeout.cancel();
///
/// No task starts early. Tasks start in the order of their times, and of their scheduling where those are equal.
/// A repeating task never overlaps itself, and goes on after a throw.
class Timer {
 public:
  explicit Timer(TimerOptions options = {});
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  /// Calls shutdown().
  ~Timer();

  /// Once. Delays and periods count on the monotonic clock, so setting the time of day does not affect them.
  TimerHandle after(AnyDuration delay, TimerTask task);
  /// Once, when the wall clock reads `time`, even if it is stepped meanwhile.
  TimerHandle at(AnyTime time, TimerTask task);
  /// Once, when the clock's steady_now() reaches `time`.
  template <class Unit>
  TimerHandle at(std::chrono::time_point<std::chrono::steady_clock, Unit> time, TimerTask task) {
    return at_steady(time.time_since_epoch(), std::move(task));
  }

  /// At a fixed rate, first at once or after `initial_delay`. Slots that pass while it is held up become one run.
  TimerHandle every(AnyDuration period, TimerTask task) { return every({}, period, std::move(task)); }
  TimerHandle every(AnyDuration initial_delay, AnyDuration period, TimerTask task);

  /// With `delay` from the end of each run to the start of the next, first at once or after `initial_delay`.
  TimerHandle fixed_delay(AnyDuration delay, TimerTask task) { return fixed_delay({}, delay, std::move(task)); }
  TimerHandle fixed_delay(AnyDuration initial_delay, AnyDuration delay, TimerTask task);

  /// On any schedule, by the wall clock. The trigger's priority and data do not count. A timer stores no calendars,
  /// so pass the one that the trigger names. Throws InvalidArgument for a trigger that never fires.
  TimerHandle schedule(const Trigger& trigger, TimerTask task, std::shared_ptr<const Calendar> calendar = {});

  /// As after() and at(), but what the callable returns or throws goes to a future.
  template <std::invocable Callable>
  TimerFuture<std::invoke_result_t<Callable&>> future_after(AnyDuration delay, Callable callable) {
    std::packaged_task<std::invoke_result_t<Callable&>()> task{std::move(callable)};
    auto result = task.get_future();
    return {after(delay, std::move(task)), std::move(result)};
  }
  template <class Time, std::invocable Callable>
  TimerFuture<std::invoke_result_t<Callable&>> future_at(Time time, Callable callable) {
    std::packaged_task<std::invoke_result_t<Callable&>()> task{std::move(callable)};
    auto result = task.get_future();
    return {at(time, std::move(task)), std::move(result)};
  }

  /// How many tasks are scheduled or running.
  std::size_t size() const;

  /// Cancels every task and waits for the runs under way; called from a task, it does not wait. From then on,
  /// scheduling throws an Error, except that a task which is still running gets a cancelled handle.
  void shutdown();

 private:
  TimerHandle at_steady(AnyDuration since_epoch, TimerTask task);

  Ref<detail::TimerEngine> engine_;
};

}  // namespace tickwork
