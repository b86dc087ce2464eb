#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <tickwork/timer.hpp>
#include <vector>

#include "timer_repetition.hpp"
#include "timing_wheel.hpp"

namespace tickwork::detail {

enum class TimeBase : std::uint8_t { steady, wall };

/// One task. Each handle owns it, and so does the engine until the task is done or cancelled.
struct TimerNode : TimeHook, Pooled {
  std::atomic<std::uint32_t> owners{2};
  /// Changes under the engine's lock, except that a run marks itself as the last.
  std::atomic<TimerState> state{TimerState::scheduled};
  std::atomic<bool> in_last_run{false};
  TimeBase base = TimeBase::steady;
  /// It is due, and waits for the executor.
  bool posted = false;
  Ref<TimerEngine> engine;
  /// Null for a one-shot.
  std::unique_ptr<Repetition> repetition;
  TimerTask task;
};

/// The queues and threads of a Timer, which live on for as long as a handle or a thread needs them.
///
/// The thread that wakes for a task runs it. Before it does, it makes sure that another will wake for the next. Two
/// threads sleep towards each due time, so that this usually needs no signal.
class TimerEngine final : public RefCounted {
 public:
  explicit TimerEngine(TimerOptions options);

  const Clock& clock() const { return *clock_; }
  /// What to add to a reading of the clock, which is rounded down, for a delay never to fall short.
  Duration margin() const { return margin_; }

  TimerHandle add(TimeBase base, Duration time, TimerTask task, std::unique_ptr<Repetition> repetition = {});
  bool cancel(TimerNode& node);
  std::size_t size();
  void shutdown();
  /// After shutdown(): lets go of the threads that it could not wait for.
  void detach_threads();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// A thread that waits, and the time in each queue for which it will wake.
  struct Sleeper {
    Alarm* alarm;
    Duration steady = Duration::max();
    Duration wall = Duration::max();
    bool called = false;
  };

  TimeQueue& queue(TimeBase base) { return base == TimeBase::steady ? steady_ : wall_; }
  void unqueue(TimerNode& node);
  TimerNode* first_due();
  void review_schedules(Duration now);

  bool covers(const Sleeper& sleeper) const;
  void keep_watch();
  void call_sleeper();
  void start_thread();
  void work(Alarm& alarm);
  void sleep(Alarm& alarm, Lock& lock);
  void stand_back(Lock& lock);

  void post(TimerNode& node, Lock& lock);
  void run_posted(TimerNode& node, Lock& lock, const std::exception_ptr& refusal = {});
  bool run(TimerNode& node, Lock& lock, const std::exception_ptr& refusal = {});
  std::optional<Duration> take_turn(const TimerHandle& self, const std::exception_ptr& refusal);
  void report(const std::exception_ptr& error) const noexcept;

  const std::shared_ptr<Clock> clock_;
  const Duration margin_;
  const std::size_t thread_limit_;
  const std::function<void(const std::exception_ptr&)> on_error_;
  /// Only the one thread that feeds it touches it.
  Executor executor_;

  std::mutex mutex_;
  TimeQueue steady_;
  TimeQueue wall_;
  TimeList posted_;
  /// The last readings of the two clocks.
  Duration steady_now_;
  Duration wall_now_;

  std::vector<std::thread> threads_;
  /// Those that wait for a time are at the back.
  std::vector<Sleeper*> sleepers_;
  /// Threads that will look at the queues in a moment, unasked.
  std::size_t arriving_ = 0;
  std::int64_t running_ = 0;
  /// Changes under the lock; a thread that stands back reads it without.
  std::atomic<std::int64_t> started_runs_ = 0;
  std::size_t size_ = 0;
  bool stopping_ = false;
  std::condition_variable runs_ended_;
};

}  // namespace tickwork::detail
