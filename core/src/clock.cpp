#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <tickwork/clock.hpp>

namespace tickwork {
namespace {

class SystemAlarm final : public Alarm {
 public:
  void wait(std::optional<SteadyTime> deadline, std::optional<Duration> poll) override {
    // The standard library counts in nanoseconds, in which a deadline centuries ahead or behind would overflow.
    constexpr Duration longest_wait = std::chrono::years{100};
    const SteadyTime now = std::chrono::ceil<Duration>(std::chrono::steady_clock::now());
    const SteadyTime latest = now + std::clamp(poll.value_or(longest_wait), Duration::zero(), longest_wait);
    const SteadyTime until = std::clamp(deadline.value_or(latest), now, latest);
    std::unique_lock lock{mutex_};
    if (until > now) bell_.wait_until(lock, until, [this] { return rung_; });
    rung_ = false;
  }

  void ring() override {
    {
      const std::lock_guard lock{mutex_};
      rung_ = true;
    }
    bell_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable bell_;
  bool rung_ = false;
};

class SystemClock final : public Clock {
 public:
  TimePoint now() const override { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
  SteadyTime steady_now() const override { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

  Duration uptime() const override {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::floor<Duration>(std::chrono::nanoseconds{time.tv_nsec});
  }

  std::unique_ptr<Alarm> make_alarm() override { return std::make_unique<SystemAlarm>(); }
};

}  // namespace

std::shared_ptr<Clock> system_clock() {
  static const auto clock = std::make_shared<SystemClock>();
  return clock;
}

}  // namespace tickwork
