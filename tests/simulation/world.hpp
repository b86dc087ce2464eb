#pragma once

/// Time, chance and threads for one history. Everything runs on the caller's thread, in an order drawn from the seed.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <string>
#include <tickwork/clock.hpp>
#include <vector>

#include "simulation/fiber.hpp"

namespace tickwork::simulation {

using namespace std::chrono_literals;

/// Gives the same numbers with every standard library, which the standard distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{seed * 0xD1342543DE82EF95U} {}

  /// SplitMix64.
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }
  std::size_t below(std::size_t bound) { return next() % bound; }
  int between(int low, int high) { return low + static_cast<int>(below(static_cast<std::size_t>(high - low) + 1)); }
  /// Never, for zero.
  bool one_in(std::size_t odds) { return odds != 0 && below(odds) == 0; }
  Duration up_to(Duration most) { return Duration{below(static_cast<std::size_t>(most.count()) + 1)}; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

class World;

/// A program on some machine, and its clock.
class Process final : public Clock {
 public:
  Process(World& world, std::string process_name, bool runs_jobs = false)
      : name{std::move(process_name)}, is_node{runs_jobs}, world_{world} {}

  TimePoint now() const override;
  SteadyTime steady_now() const override;
  Duration uptime() const override;
  std::unique_ptr<Alarm> make_alarm() override;

  const std::string name;
  const bool is_node;
  /// Nothing that a dead process does has any effect, and it no longer sleeps.
  bool dead = false;
  /// These two are in World::elapsed().
  Duration frozen_until{};
  Duration cut_off_until{};
  /// How far its wall clock is from the world's.
  Duration skew{};
  /// How long it has been suspended by itself.
  Duration suspended{};
  /// For a client: whether the call that it is in may remove triggers and firings.
  bool call_removes = false;

 private:
  World& world_;
};

class World {
 public:
  World(std::uint64_t seed, std::ostream* trace) : random{seed}, trace_{trace} {}

  /// True time, which no fault touches.
  Duration elapsed() const { return elapsed_; }
  Duration uptime() const { return elapsed_ + suspended_; }
  /// The clock that decides: the store's, or that of the one machine which all processes share.
  TimePoint wall() const { return origin + uptime() + stepped_; }
  /// The most that it has ever read.
  TimePoint highest_wall() const { return std::max(highest_wall_, wall()); }
  void step_clock(Duration change);
  /// Whether the clock was ever set back at all, and whether by so much that triggers are planned again.
  bool was_set_back() const { return was_set_back_; }
  bool was_corrected() const { return was_corrected_; }
  void suspend_everything(Duration duration) { suspended_ += duration; }

  /// Starts a thread of `process`.
  void spawn(Process& process, std::function<void()> work);
  /// Blocks the calling thread until `duration` has passed on its steady clock, or `woken` is set.
  void sleep(Duration duration, const bool* woken = nullptr);
  /// Runs the threads until all have ended. After stop() or fail(), each process is dead.
  void run(const std::function<void(Fiber&)>& resume);
  void stop() { stopped_ = true; }
  /// The process whose thread is running.
  Process& current() const { return *current_->process; }

  /// Ends the history. Only the first failure is kept.
  void fail(const std::string& why);
  const std::string& failure() const { return failure_; }
  /// `describe` gives a line for the trace, and is called only if there is one.
  void note(const auto& describe) {
    if (trace_ && !stopped_) *trace_ << format_duration(elapsed_) << ": " << describe() << '\n';
  }

  static constexpr TimePoint origin = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
  Random random;

 private:
  struct Thread {
    Process* process;
    std::unique_ptr<Fiber> fiber;
    SteadyTime wakes_at;
    const bool* woken = nullptr;
  };

  Duration ready_at(const Thread& thread) const;
  std::size_t choose_thread();

  std::ostream* trace_;
  Duration elapsed_{};
  Duration suspended_{};
  Duration stepped_{};
  TimePoint highest_wall_ = origin;
  bool was_set_back_ = false;
  bool was_corrected_ = false;
  std::vector<std::unique_ptr<Thread>> threads_;
  Thread* current_ = nullptr;
  bool stopped_ = false;
  std::string failure_;
};

}  // namespace tickwork::simulation
