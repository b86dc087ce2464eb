#pragma once

#include <gtest/gtest.h>

#include <mutex>
#include <string>
#include <tickwork/timer.hpp>
#include <vector>

namespace tickwork {

/// A manual clock, and a log of when tasks ran and what they threw.
class TimerFixture : public testing::Test {
 protected:
  using Times = std::vector<Duration>;
  using Texts = std::vector<std::string>;
  static constexpr TimePoint start = std::chrono::sys_days{std::chrono::year{2027} / 1 / 1};

  TimerOptions options() {
    return {.clock = clock_, .on_error = [this](const std::exception_ptr& error) {
              const std::lock_guard lock{mutex_};
              errors_.push_back(describe_exception(error));
            }};
  }

  /// Logs the wall clock, as the time since `start`.
  void note() {
    const std::lock_guard lock{mutex_};
    runs_.push_back(clock_->now() - start);
  }
  TimerTask noting() {
    return [this] { note(); };
  }

  std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>(start);
  std::mutex mutex_;
  Times runs_;
  Texts errors_;
};

}  // namespace tickwork
