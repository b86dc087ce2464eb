#include <sys/prctl.h>

#include <condition_variable>
#include <thread>
#include <tickwork/quartz_scheduler_thread.hpp>

#include "engine/engine.hpp"
#include "engine/node.hpp"
#include "engine/own_thread.hpp"

namespace tickwork {

class QuartzSchedulerThread::Loop {
 public:
  explicit Loop(detail::Engine& engine) : engine_{engine} {}
  ~Loop() {
    if (thread_.joinable()) thread_.join();
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  void start(std::optional<Duration> delay) {
    std::unique_lock lock{mutex_};
    if (state_ >= State::stopping) throw Error{"the scheduler was shut down, and cannot start again"};
    if (state_ == State::unstarted) launch();
    if (state_ == State::active) return;
    if (!delay) return activate(lock);
    start_at_ = engine_.clock.steady_now() + *delay;
    engine_.waker.wake();
  }

  void standby() {
    const std::lock_guard lock{mutex_};
    start_at_.reset();
    activating_ = false;
    if (state_ != State::active) return;
    enter(State::standby);
    parts_->notifier.post(detail::Milestone::standby);
  }

  void stop(std::optional<Duration> grace) {
    const std::lock_guard lock{mutex_};
    if (state_ == State::unstarted) state_ = State::stopped;
    if (state_ == State::stopped) return stopped_.notify_all();
    if (grace) grace_ends_ = std::min(grace_ends_.value_or(SteadyTime::max()), engine_.clock.steady_now() + *grace);
    if (state_ != State::stopping) parts_->notifier.post(detail::Milestone::shutting_down);
    enter(State::stopping);
  }

  void wait_until_stopped() {
    std::unique_lock lock{mutex_};
    stopped_.wait(lock, [this] { return state_ == State::stopped; });
  }

  State state() const {
    const std::lock_guard lock{mutex_};
    return state_;
  }

  std::size_t busy_threads() const {
    const std::lock_guard lock{mutex_};
    return parts_ ? parts_->pool.load().running : 0;
  }

 private:
  /// What only a started scheduler has.
  struct Parts {
    explicit Parts(detail::Engine& engine) : notifier{engine}, pool{engine}, node{engine, pool, notifier} {
      hints = engine.store->watch([&engine](const Hint& hint) {
        if (hint.origin != engine.origin) engine.waker.hint(hint.due);
      });
    }
    detail::Notifier notifier;
    detail::WorkerPool pool;
    detail::Node node;
    std::unique_ptr<Registration> hints;
  };

  /// What the thread is told to do, and the first deadline that goes with it.
  struct Orders {
    State state;
    std::optional<SteadyTime> deadline;
  };

  static void bring_forward(std::optional<SteadyTime>& deadline, std::optional<SteadyTime> other) {
    if (other) deadline = std::min(deadline.value_or(*other), *other);
  }

  // These three need the lock.

  void launch() {
    parts_ = std::make_unique<Parts>(engine_);
    engine_.waker.open(engine_.clock);
    thread_ = std::thread{[this] { run(); }};
    state_ = State::standby;
  }

  void enter(State state) {
    state_ = state;
    parts_->pool.set_open(state == State::active);
    engine_.waker.hint(earliest_time);
    engine_.waker.wake();
  }

  void activate(std::unique_lock<std::mutex>& lock) {
    start_at_.reset();
    if (std::exchange(activating_, true)) return;
    lock.unlock();
    engine_.announce_start();
    lock.lock();
    // A listener may have called standby() or shutdown().
    if (std::exchange(activating_, false) && state_ == State::standby) enter(State::active);
  }

  // The rest runs on the thread.

  void run() {
    const detail::OwnThread own{engine_};
    // By default the kernel may oversleep by 50 microseconds.
    prctl(PR_SET_TIMERSLACK, 1UL);
    for (;;) {
      Orders orders = take_orders();
      if (orders.state == State::stopping && parts_->node.pool_is_idle()) break;
      std::optional<Duration> poll;
      if (engine_.clock.steady_now() >= retry_at_) poll = take_turn(orders);
      if (engine_.clock.steady_now() < retry_at_ || !poll) bring_forward(orders.deadline, retry_at_);
      bring_forward(orders.deadline, supervise());
      engine_.waker.sleep(orders.deadline, poll);
    }
    wind_down();
  }

  Orders take_orders() {
    std::unique_lock lock{mutex_};
    if (start_at_ && state_ == State::standby && *start_at_ <= engine_.clock.steady_now()) activate(lock);
    Orders orders{state_, state_ == State::standby ? start_at_ : grace_ends_};
    if (!grace_ends_ || *grace_ends_ > engine_.clock.steady_now()) return orders;
    grace_ends_.reset();
    lock.unlock();
    parts_->pool.stop_all(detail::StopReason::shutdown);
    return {orders.state, std::nullopt};
  }

  /// Brings the deadline forward to when the next turn is needed, and gives the time until the next poll; or nothing,
  /// if the store failed.
  std::optional<Duration> take_turn(Orders& orders) {
    try {
      const auto next = parts_->node.take_turn(orders.state == State::active, engine_.waker.forget_hints());
      if (!parts_->node.has_failed()) note_success();
      const auto due = engine_.waker.plan(next.due, next.can_claim);
      const TimePoint wall = engine_.clock_guard.now();
      const SteadyTime now = engine_.clock.steady_now();
      bring_forward(orders.deadline, next.deadline);
      if (due) bring_forward(orders.deadline, now + (*due - wall));
      return std::max(next.poll - now, Duration::zero());
    } catch (...) {
      note_failure(describe_exception(std::current_exception()));
      return std::nullopt;
    }
  }

  std::optional<SteadyTime> supervise() {
    auto found = parts_->pool.supervise();
    if (found.stalled) parts_->node.note_stall();
    for (std::string& message : found.ignoring_stop) report(Problem::Kind::stop_ignored, std::move(message));
    return found.next;
  }

  void note_failure(const std::string& error) {
    constexpr Duration first_backoff = std::chrono::milliseconds{50};
    const Duration longest_backoff = std::min<Duration>(std::chrono::seconds{2}, engine_.options.heartbeat.get());
    if (backoff_ == Duration::zero()) report(Problem::Kind::store_failed, error + "; trying again until it works");
    backoff_ = std::min(std::max(2 * backoff_, first_backoff), longest_backoff);
    retry_at_ = engine_.clock.steady_now() + backoff_;
    const std::lock_guard lock{engine_.metrics_mutex};
    ++engine_.metrics.store_errors;
    engine_.outage = error;
  }

  void note_success() {
    if (std::exchange(backoff_, {}) == Duration::zero()) return;
    report(Problem::Kind::store_recovered, engine_.store->name() + " works again");
    const std::lock_guard lock{engine_.metrics_mutex};
    engine_.outage.reset();
  }

  void report(Problem::Kind kind, std::string message) {
    parts_->notifier.post(Problem{kind, std::move(message), engine_.clock_guard.now()});
  }

  /// Stores the last outcomes, and leaves. What cannot be stored within a lease runs again, as after a crash.
  void store_and_leave() {
    // No one may be left to advance a manual clock, so this goes by the real one, and has no patience with a manual.
    const bool patient = engine_.clock.yields_to_store();
    const auto give_up_at = system_clock()->steady_now() + (patient ? engine_.options.lease.get() : Duration::zero());
    for (;;) {
      try {
        while (parts_->node.pool_is_idle() && parts_->node.has_unstored_endings()) parts_->node.take_turn(false, false);
        return parts_->node.leave();
      } catch (...) {
        const std::string error = describe_exception(std::current_exception());
        if (!parts_->node.has_unstored_endings()) return;
        if (system_clock()->steady_now() >= give_up_at) {
          return report(Problem::Kind::store_failed,
                        error + "; the last runs are not stored, and count as interrupted");
        }
        note_failure(error);
        std::this_thread::sleep_for(backoff_);
      }
    }
  }

  void wind_down() {
    parts_->hints.reset();
    store_and_leave();
    parts_->node.vanish();
    parts_->pool.join();
    parts_->notifier.post(detail::Milestone::shutdown);
    engine_.waker.close();
    parts_->notifier.finish();
    const std::lock_guard lock{mutex_};
    state_ = State::stopped;
    stopped_.notify_all();
  }

  detail::Engine& engine_;
  mutable std::mutex mutex_;
  std::condition_variable stopped_;
  State state_ = State::unstarted;
  bool activating_ = false;
  std::optional<SteadyTime> start_at_;
  std::optional<SteadyTime> grace_ends_;
  std::unique_ptr<Parts> parts_;
  std::thread thread_;

  // The thread's own.
  Duration backoff_{};
  SteadyTime retry_at_;
};

QuartzSchedulerThread::QuartzSchedulerThread(detail::Engine& engine) : loop_{std::make_unique<Loop>(engine)} {}
QuartzSchedulerThread::~QuartzSchedulerThread() = default;
void QuartzSchedulerThread::start(std::optional<Duration> delay) { loop_->start(delay); }
void QuartzSchedulerThread::standby() { loop_->standby(); }
void QuartzSchedulerThread::stop(std::optional<Duration> grace) { loop_->stop(grace); }
void QuartzSchedulerThread::wait_until_stopped() { loop_->wait_until_stopped(); }
QuartzSchedulerThread::State QuartzSchedulerThread::state() const { return loop_->state(); }
std::size_t QuartzSchedulerThread::busy_threads() const { return loop_->busy_threads(); }

}  // namespace tickwork
