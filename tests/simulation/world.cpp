#include "simulation/world.hpp"

#include <algorithm>

namespace tickwork::simulation {
namespace {

/// Stacks are costly to make, so they serve one history after another.
thread_local std::vector<std::unique_ptr<Fiber>> spare_fibers;

class SimulatedAlarm final : public Alarm {
 public:
  SimulatedAlarm(World& world, const Process& process) : world_{world}, process_{process} {}

  void wait(std::optional<SteadyTime> deadline, std::optional<Duration> poll) override {
    Duration duration = poll.value_or(24h);
    if (deadline) duration = std::min(duration, *deadline - process_.steady_now());
    world_.sleep(duration, &rung_);
    rung_ = false;
  }
  void ring() override { rung_ = true; }

 private:
  World& world_;
  const Process& process_;
  bool rung_ = false;
};

}  // namespace

TimePoint Process::now() const { return world_.wall() + skew; }
SteadyTime Process::steady_now() const { return SteadyTime{1h + world_.elapsed() - suspended}; }
Duration Process::uptime() const { return world_.uptime(); }
std::unique_ptr<Alarm> Process::make_alarm() { return std::make_unique<SimulatedAlarm>(world_, *this); }

void World::step_clock(Duration change) {
  note([&] { return "the clock is stepped by " + format_duration(change); });
  highest_wall_ = highest_wall();
  stepped_ += change;
  was_set_back_ = was_set_back_ || change < 0s;
  was_corrected_ = was_corrected_ || (wall() > origin - std::chrono::years{10} && highest_wall_ - wall() > 3h);
}

void World::spawn(Process& process, std::function<void()> work) {
  if (spare_fibers.empty()) spare_fibers.push_back(std::make_unique<Fiber>());
  auto thread = std::make_unique<Thread>(Thread{&process, std::move(spare_fibers.back()), process.steady_now()});
  spare_fibers.pop_back();
  thread->fiber->assign(std::move(work));
  threads_.push_back(std::move(thread));
}

void World::sleep(Duration duration, const bool* woken) {
  Thread& thread = *current_;
  if (thread.process->dead) return;
  thread.wakes_at = thread.process->steady_now() + std::max(duration, Duration::zero());
  thread.woken = woken;
  thread.fiber->suspend();
  thread.woken = nullptr;
}

Duration World::ready_at(const Thread& thread) const {
  const Process& process = *thread.process;
  if (process.dead) return elapsed_;
  const Duration wait = thread.woken && *thread.woken ? 0s : thread.wakes_at - process.steady_now();
  return std::max({elapsed_, elapsed_ + wait, process.frozen_until});
}

/// One of those that are ready first, with the time moved on to then.
std::size_t World::choose_thread() {
  std::size_t chosen = 0;
  std::size_t ties = 0;
  Duration first = Duration::max();
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    const Duration ready = ready_at(*threads_[i]);
    if (ready < first) ties = 0;
    if (ready > first) continue;
    first = ready;
    if (++ties == 1 || random.one_in(ties)) chosen = i;
  }
  elapsed_ = first;
  return chosen;
}

void World::run(const std::function<void(Fiber&)>& resume) {
  constexpr int most_steps = 200'000;
  for (int steps = 0; !threads_.empty(); ++steps) {
    if (steps == most_steps) fail("some thread spins");
    if (stopped_) {
      for (const auto& thread : threads_) thread->process->dead = true;
    }
    const std::size_t index = choose_thread();
    current_ = threads_[index].get();
    resume(*current_->fiber);
    if (!current_->fiber->is_idle()) continue;
    spare_fibers.push_back(std::move(current_->fiber));
    threads_.erase(threads_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void World::fail(const std::string& why) {
  if (stopped_) return;
  note([&] { return "FAILED: " + why; });
  failure_ = why;
  stop();
}

}  // namespace tickwork::simulation
