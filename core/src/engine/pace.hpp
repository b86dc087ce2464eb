#pragma once

#include <algorithm>
#include <tickwork/clock.hpp>

namespace tickwork::detail {

/// How much to claim beyond the free threads: what the pool will start in the next few tens of milliseconds, going by
/// the runs that have just ended. It grows only as fast as runs end, and lapses when they stop ending.
class Pace {
 public:
  Pace(std::size_t threads, std::size_t most_ahead) : threads_{threads}, most_ahead_{most_ahead} {}

  void note(std::size_t runs, Duration total_run_time, SteadyTime now) {
    if (runs == 0) return;
    const auto mean = std::max<std::size_t>(static_cast<std::size_t>(total_run_time.count()) / runs, 1);
    const std::size_t startable = threads_ * static_cast<std::size_t>(horizon.count()) / mean;
    ahead_ = std::min({std::max(ahead(now), growth * runs), startable, most_ahead_});
    last_ending_ = now;
    if (total_run_time > brief) last_slow_ending_ = now;
  }
  void reset() { ahead_ = 0; }

  std::size_t ahead(SteadyTime now) const { return now - last_ending_ <= memory ? ahead_ : 0; }
  /// Whether the runs of each recent turn took so little together that a second thread would not have helped.
  bool is_brisk(SteadyTime now) const { return now - last_ending_ <= memory && now - last_slow_ending_ > memory; }

 private:
  static constexpr Duration horizon = std::chrono::milliseconds{20};
  static constexpr Duration memory = std::chrono::milliseconds{250};
  static constexpr Duration brief{100};
  static constexpr std::size_t growth = 4;

  std::size_t threads_;
  std::size_t most_ahead_;
  std::size_t ahead_ = 0;
  SteadyTime last_ending_;
  SteadyTime last_slow_ending_;
};

}  // namespace tickwork::detail
