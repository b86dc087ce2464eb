#include "timer_engine.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/prctl.h>

#include <algorithm>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

/// How soon a step of the wall clock, or a suspend, is noticed.
constexpr std::chrono::milliseconds wall_clock_poll{900};
/// Tasks as quick as this go faster on one thread than on two that fight for the lock, so one stands back a while.
constexpr std::chrono::microseconds quick_task{1};
constexpr std::chrono::microseconds stand_back_time{200};

/// Marks the calling thread as one that an engine must not wait for.
class InsideEngine {
 public:
  explicit InsideEngine(const TimerEngine& engine) : engine_{&engine}, outer_{std::exchange(innermost, this)} {}
  InsideEngine(const InsideEngine&) = delete;
  InsideEngine& operator=(const InsideEngine&) = delete;
  ~InsideEngine() { innermost = outer_; }

  static bool of(const TimerEngine& engine) {
    const InsideEngine* mark = innermost;
    while (mark && mark->engine_ != &engine) mark = mark->outer_;
    return mark != nullptr;
  }

 private:
  static inline thread_local const InsideEngine* innermost = nullptr;
  const TimerEngine* engine_;
  const InsideEngine* outer_;
};

/// Destroys the user's objects, whose destructors may call the timer: no lock may be held.
void discard_contents(TimerNode& node) {
  node.task = {};
  node.repetition.reset();
}

void log_timer_error(const std::exception_ptr& error) {
  spdlog::logger logger{"tickwork", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  logger.error("a timer's task failed: {}", printable(describe_exception(error)));
}

}  // namespace

TimerEngine::TimerEngine(TimerOptions options)
    : clock_{options.clock ? std::move(options.clock) : system_clock()},
      margin_{clock_ == system_clock() ? 1 : 0},
      thread_limit_{options.executor ? 1 : options.threads},
      on_error_{options.on_error ? std::move(options.on_error) : log_timer_error},
      executor_{std::move(options.executor)},
      steady_now_{clock_->steady_now().time_since_epoch()},
      wall_now_{clock_->now().time_since_epoch()} {
  if (thread_limit_ == 0) throw InvalidArgument{"a timer's threads must be at least 1"};
}

TimerHandle TimerEngine::add(TimeBase base, Duration time, TimerTask task, std::unique_ptr<Repetition> repetition) {
  if (!task) throw InvalidArgument{"a timer's task is empty"};
  auto node = std::make_unique<TimerNode>();
  node->set_time(time);
  node->base = base;
  node->engine = Ref{this};
  node->repetition = std::move(repetition);
  node->task = std::move(task);

  const std::lock_guard lock{mutex_};
  if (stopping_) {
    if (InsideEngine::of(*this)) return {};
    throw Error{"the timer has been shut down"};
  }
  if (threads_.empty()) start_thread();
  queue(base).push(*node);
  ++size_;
  keep_watch();
  return TimerHandle{node.release()};
}

bool TimerEngine::cancel(TimerNode& node) {
  Lock lock{mutex_};
  const TimerState state = node.state.load(std::memory_order_relaxed);
  if (state != TimerState::scheduled && (state != TimerState::running || node.in_last_run)) return false;
  node.state.store(TimerState::cancelled, std::memory_order_release);
  --size_;
  if (state == TimerState::running) return true;

  if (node.posted) clock_->end_work();
  unqueue(node);
  lock.unlock();
  const TimerHandle last_hold{&node};
  discard_contents(node);
  return true;
}

std::size_t TimerEngine::size() {
  const std::lock_guard lock{mutex_};
  return size_;
}

void TimerEngine::shutdown() {
  const Ref keep_alive{this};
  TimeList cancelled;
  const auto cancel_queued = [&](TimeHook& hook) {
    static_cast<TimerNode&>(hook).state.store(TimerState::cancelled, std::memory_order_release);
    --size_;
    cancelled.push_back(hook);
  };
  Lock lock{mutex_};
  stopping_ = true;
  steady_.clear(cancel_queued);
  wall_.clear(cancel_queued);
  while (!posted_.empty()) {
    auto& node = static_cast<TimerNode&>(posted_.front());
    unqueue(node);
    cancel_queued(node);
    clock_->end_work();
  }
  while (!sleepers_.empty()) call_sleeper();
  lock.unlock();

  // This comes before the wait, since a running task may be waiting for the future of one of these.
  while (!cancelled.empty()) {
    const InsideEngine inside{*this};
    const TimerHandle last_hold{static_cast<TimerNode*>(&cancelled.front())};
    TimeList::unlink(*last_hold.node_);
    discard_contents(*last_hold.node_);
  }
  if (InsideEngine::of(*this)) return;

  lock.lock();
  runs_ended_.wait(lock, [this] { return running_ == 0; });
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
}

void TimerEngine::detach_threads() {
  const std::lock_guard lock{mutex_};
  for (std::thread& thread : std::exchange(threads_, {})) thread.detach();
}

void TimerEngine::unqueue(TimerNode& node) {
  if (std::exchange(node.posted, false)) {
    TimeList::unlink(node);
  } else {
    queue(node.base).erase(node);
  }
}

TimerNode* TimerEngine::first_due() {
  // The steady clock never goes back, so an old reading will do for as long as it finds work.
  TimeHook* steady = wall_.empty() && steady_.earliest() <= steady_now_ ? steady_.front(steady_now_) : nullptr;
  if (steady) return static_cast<TimerNode*>(steady);
  steady_now_ = clock_->steady_now().time_since_epoch();
  steady = steady_.front(steady_now_);
  if (wall_.empty()) return static_cast<TimerNode*>(steady);

  const Duration before = std::exchange(wall_now_, clock_->now().time_since_epoch());
  if (wall_now_ < before - largest_small_step) review_schedules(wall_now_);
  TimeHook* wall = wall_.front(wall_now_);
  const bool wall_is_older = wall && (!steady || wall_now_ - wall->time() > steady_now_ - steady->time());
  return static_cast<TimerNode*>(wall_is_older ? wall : steady);
}

/// Makes every schedule on the wall clock due, so that its Repetition sees the correction.
void TimerEngine::review_schedules(Duration now) {
  TimeList all;
  wall_.clear([&](TimeHook& hook) { all.push_back(hook); });
  wall_.front(now);
  while (!all.empty()) {
    auto& node = static_cast<TimerNode&>(all.front());
    TimeList::unlink(node);
    if (node.repetition) node.set_time(now);
    wall_.push(node);
  }
}

bool TimerEngine::covers(const Sleeper& sleeper) const {
  return sleeper.steady <= steady_.earliest() && sleeper.wall <= wall_.earliest();
}

/// Sees to it that a thread, if any can be had, looks at the queues by the time the first task is due.
void TimerEngine::keep_watch() {
  if (arriving_ > 0 || (steady_.empty() && wall_.empty())) return;
  if (!sleepers_.empty()) {
    if (std::none_of(sleepers_.rbegin(), sleepers_.rend(), [this](auto* sleeper) { return covers(*sleeper); })) {
      call_sleeper();
    }
  } else if (threads_.size() < thread_limit_) {
    try {
      start_thread();
    } catch (const Error&) {
      // The threads that there are will get to it.
    }
  }
}

void TimerEngine::call_sleeper() {
  sleepers_.back()->called = true;
  sleepers_.back()->alarm->ring();
  sleepers_.pop_back();
  ++arriving_;
}

void TimerEngine::start_thread() {
  try {
    threads_.emplace_back([self = Ref{this}, alarm = clock_->make_alarm()]() mutable {
      // By default Linux lets a sleep overrun by 50 microseconds.
      prctl(PR_SET_TIMERSLACK, 1UL);
      const InsideEngine inside{*self};
      self->work(*alarm);
      alarm.reset();
      if (self->executor_) self->executor_ = nullptr;
    });
  } catch (const std::system_error& error) {
    throw Error{std::string{"a timer cannot start a thread: "} + error.what()};
  }
  ++arriving_;
}

void TimerEngine::work(Alarm& alarm) {
  Lock lock{mutex_};
  --arriving_;
  bool crowded = false;
  while (!stopping_) {
    TimerNode* node = first_due();
    const bool stands_back = std::exchange(crowded, false);
    if (!node) {
      sleep(alarm, lock);
    } else if (stands_back) {
      stand_back(lock);
    } else if (executor_) {
      post(*node, lock);
    } else {
      unqueue(*node);
      keep_watch();
      crowded = run(*node, lock);
    }
  }
}

void TimerEngine::sleep(Alarm& alarm, Lock& lock) {
  Sleeper self{&alarm};
  std::optional<SteadyTime> deadline;
  std::optional<Duration> poll;
  if (std::ranges::count_if(sleepers_, [this](const Sleeper* other) { return covers(*other); }) < 2) {
    self.steady = steady_.earliest();
    self.wall = wall_.earliest();
    if (!steady_.empty()) deadline = SteadyTime{self.steady};
    if (!wall_.empty()) {
      deadline = SteadyTime{std::min(self.steady, steady_now_ + (self.wall - wall_now_))};
      poll = wall_clock_poll;
    }
  }
  sleepers_.insert(deadline ? sleepers_.end() : sleepers_.begin(), &self);
  lock.unlock();
  alarm.wait(deadline, poll);
  lock.lock();
  if (self.called) {
    --arriving_;
  } else {
    std::erase(sleepers_, &self);
  }
}

/// Stays back for as long as the others keep up the pace of quick tasks, which a slow one ends. It waits in real time,
/// so a ManualClock counts the thread as at work.
void TimerEngine::stand_back(Lock& lock) {
  ++arriving_;
  const auto quick_pace = std::max<std::int64_t>(running_, 1) * (stand_back_time / quick_task);
  lock.unlock();
  std::int64_t before = 0;
  do {
    before = started_runs_.load(std::memory_order_relaxed);
    std::this_thread::sleep_for(stand_back_time);
  } while (started_runs_.load(std::memory_order_relaxed) - before >= quick_pace);
  lock.lock();
  --arriving_;
}

/// The task stays here, and the executor gets only a call to run the first that is posted. So cancelling and shutting
/// down never depend on the executor.
void TimerEngine::post(TimerNode& node, Lock& lock) {
  unqueue(node);
  node.posted = true;
  posted_.push_back(node);
  clock_->begin_work();
  lock.unlock();
  std::exception_ptr refusal;
  try {
    executor_([self = Ref{this}] {
      Lock own_lock{self->mutex_};
      if (!self->posted_.empty()) self->run_posted(static_cast<TimerNode&>(self->posted_.front()), own_lock);
    });
  } catch (...) {
    refusal = std::current_exception();
  }
  lock.lock();
  if (refusal && !posted_.empty()) run_posted(static_cast<TimerNode&>(posted_.back()), lock, refusal);
}

void TimerEngine::run_posted(TimerNode& node, Lock& lock, const std::exception_ptr& refusal) {
  unqueue(node);
  run(node, lock, refusal);
  keep_watch();
  clock_->end_work();
}

/// Returns whether other threads started tasks meanwhile, and quickly enough to do without this one.
bool TimerEngine::run(TimerNode& node, Lock& lock, const std::exception_ptr& refusal) {
  const InsideEngine inside{*this};
  TimerHandle self{&node};
  node.in_last_run.store(!node.repetition, std::memory_order_relaxed);
  node.state.store(TimerState::running, std::memory_order_release);
  const bool in_company = running_++ > 0;
  const std::int64_t number = started_runs_.load(std::memory_order_relaxed) + 1;
  started_runs_.store(number, std::memory_order_relaxed);
  lock.unlock();

  const auto began = in_company ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point{};
  const std::optional<Duration> next = take_turn(self, refusal);
  const auto took = in_company ? std::chrono::steady_clock::now() - began : std::chrono::nanoseconds{};
  if (!next) discard_contents(node);

  lock.lock();
  const bool cancelled = node.state.load(std::memory_order_relaxed) == TimerState::cancelled;
  if (next && !cancelled && !stopping_) {
    node.set_time(*next);
    node.state.store(TimerState::scheduled, std::memory_order_release);
    queue(node.base).push(*std::exchange(self.node_, nullptr));
  } else if (!cancelled) {
    node.state.store(next || refusal ? TimerState::cancelled : TimerState::done, std::memory_order_release);
    --size_;
  }
  if (next && self) {
    lock.unlock();
    discard_contents(node);
    lock.lock();
  }
  if (--running_ == 0 && stopping_) runs_ended_.notify_all();
  const std::int64_t started_meanwhile = started_runs_.load(std::memory_order_relaxed) - number;
  if (!in_company || running_ == 0 || started_meanwhile == 0) return false;
  return took < quick_task * std::max<std::int64_t>(started_meanwhile / running_, 1);
}

/// Runs the task unless its schedule or the executor says no. Returns when it is due again.
std::optional<Duration> TimerEngine::take_turn(const TimerHandle& self, const std::exception_ptr& refusal) {
  TimerNode& node = *self.node_;
  const auto attempt = [this](const auto& action) {
    try {
      action();
      return true;
    } catch (...) {
      report(std::current_exception());
      return false;
    }
  };
  auto verdict = Repetition::Verdict::run;
  if (node.repetition && !attempt([&] { verdict = node.repetition->begin(*clock_); })) return std::nullopt;
  if (verdict == Repetition::Verdict::run_last) node.in_last_run = true;
  if (refusal) {
    report(refusal);
  } else if (verdict != Repetition::Verdict::skip) {
    attempt([&] { node.task.run(self); });
  }
  std::optional<Duration> next;
  if (node.repetition) attempt([&] { next = node.repetition->next(*clock_); });
  return next;
}

void TimerEngine::report(const std::exception_ptr& error) const noexcept {
  try {
    on_error_(error);
  } catch (...) {
    log_timer_error(error);
  }
}

}  // namespace tickwork::detail
