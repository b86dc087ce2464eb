#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <tickwork/clock.hpp>
#include <tickwork/error.hpp>
#include <vector>

namespace tickwork {

struct ManualClock::State {
  /// A thread that waits for time to pass. Whoever wakes it also counts it as at work again, so that the clock cannot
  /// move on between the two.
  struct Sleeper {
    std::optional<SteadyTime> deadline;
    bool polls = false;
    bool asleep = false;
    bool rung = false;
    std::condition_variable woken;
  };

  class ManualAlarm final : public Alarm {
   public:
    explicit ManualAlarm(State& state) : state_{state} { state_.add_work(1); }
    ~ManualAlarm() override { state_.add_work(-1); }

    void wait(std::optional<SteadyTime> deadline, std::optional<Duration> poll) override {
      state_.sleep(sleeper_, deadline, poll.has_value());
    }
    void ring() override { state_.ring(sleeper_); }

   private:
    State& state_;
    Sleeper sleeper_;
  };

  void add_work(int count) {
    const std::lock_guard lock{mutex};
    working += count;
    if (working <= 0) idle.notify_all();
  }

  void sleep(Sleeper& sleeper, std::optional<SteadyTime> deadline, bool polls) {
    std::unique_lock lock{mutex};
    if (!sleeper.rung && (!deadline || *deadline > steady.load())) {
      sleeper.deadline = deadline;
      sleeper.polls = polls;
      sleeper.asleep = true;
      sleepers.push_back(&sleeper);
      if (--working <= 0) idle.notify_all();
      sleeper.woken.wait(lock, [&] { return !sleeper.asleep; });
    }
    sleeper.rung = false;
  }

  void ring(Sleeper& sleeper) {
    const std::lock_guard lock{mutex};
    sleeper.rung = true;
    wake_if([&](const Sleeper& other) { return &other == &sleeper; });
  }

  void wake_if(const auto& chosen) {
    std::erase_if(sleepers, [&](Sleeper* sleeper) {
      if (!chosen(*sleeper)) return false;
      sleeper->asleep = false;
      ++working;
      sleeper->woken.notify_one();
      return true;
    });
  }

  void wait_until_idle(std::unique_lock<std::mutex>& lock) {
    idle.wait(lock, [this] { return working <= 0; });
  }

  void poll(std::unique_lock<std::mutex>& lock) {
    wake_if([](const Sleeper& sleeper) { return sleeper.polls; });
    wait_until_idle(lock);
  }

  void move_wall_clock(Duration change, Duration asleep) {
    std::unique_lock lock{mutex};
    wait_until_idle(lock);
    wall = AnyTime{wall.load() + change}.get();
    uptime = uptime.load() + asleep;
    poll(lock);
  }

  std::mutex mutex;
  std::condition_variable idle;
  std::vector<Sleeper*> sleepers;
  int working = 0;
  std::atomic<TimePoint> wall;
  std::atomic<SteadyTime> steady;
  std::atomic<Duration> uptime;
};

ManualClock::ManualClock(AnyTime start) : state_{std::make_unique<State>()} { state_->wall = start.get(); }

ManualClock::~ManualClock() = default;

void ManualClock::advance(AnyDuration duration) {
  if (duration.get() < Duration::zero()) throw InvalidArgument{"a ManualClock cannot advance backwards: use step()"};
  State& state = *state_;
  std::unique_lock lock{state.mutex};
  state.wait_until_idle(lock);
  if (state.wall.load() + duration.get() > latest_time) detail::throw_time_out_of_range();
  // Polls run at both ends, so that what other processes stored is seen before time passes, and after.
  state.poll(lock);
  const SteadyTime target = state.steady.load() + duration.get();
  while (state.steady.load() < target) {
    SteadyTime stop = target;
    for (const auto* sleeper : state.sleepers) stop = std::min(stop, sleeper->deadline.value_or(target));
    const Duration passed = stop - state.steady.load();
    state.wall = state.wall.load() + passed;
    state.uptime = state.uptime.load() + passed;
    state.steady = stop;
    state.wake_if([&](const State::Sleeper& sleeper) {
      return (sleeper.deadline && *sleeper.deadline <= stop) || (sleeper.polls && stop == target);
    });
    state.wait_until_idle(lock);
  }
}

void ManualClock::advance_to(AnyTime time) { advance(time.get() - now()); }

void ManualClock::step(AnyDuration change) { state_->move_wall_clock(change.get(), Duration::zero()); }

void ManualClock::suspend(AnyDuration duration) {
  if (duration.get() < Duration::zero()) throw InvalidArgument{"a suspend cannot have a negative length"};
  state_->move_wall_clock(duration.get(), duration.get());
}

bool ManualClock::sleep_for(AnyDuration duration, const std::stop_token& stop) {
  State::Sleeper sleeper;
  const SteadyTime deadline = steady_now() + duration.get();
  const std::stop_callback on_stop{stop, [&] { state_->ring(sleeper); }};
  state_->sleep(sleeper, deadline, false);
  return !stop.stop_requested();
}

TimePoint ManualClock::now() const { return state_->wall; }
SteadyTime ManualClock::steady_now() const { return state_->steady; }
Duration ManualClock::uptime() const { return state_->uptime; }
std::unique_ptr<Alarm> ManualClock::make_alarm() { return std::make_unique<State::ManualAlarm>(*state_); }
void ManualClock::begin_work() { state_->add_work(1); }
void ManualClock::end_work() { state_->add_work(-1); }

}  // namespace tickwork
