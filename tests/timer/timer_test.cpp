#include <array>
#include <atomic>
#include <cstdlib>
#include <latch>
#include <map>
#include <random>
#include <thread>

#include "timer_fixture.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;
using TimerTasks = TimerFixture;

TEST_F(TimerTasks, AHandleFollowsItsTaskWhichRunsAtTheExactTime) {
  Timer timer{options()};
  const TimerHandle handle = timer.after(1s, [&] { clock_->sleep_for(1s); });
  clock_->advance(1s - 1us);
  EXPECT_EQ(handle.state(), TimerState::scheduled);
  clock_->advance(1us);
  EXPECT_EQ(handle.state(), TimerState::running);
  EXPECT_FALSE(handle.cancel());
  EXPECT_EQ(timer.size(), 1U);
  clock_->advance(1s);
  EXPECT_EQ(handle.state(), TimerState::done);
  EXPECT_FALSE(handle.cancel());
  EXPECT_EQ(timer.size(), 0U);
}

TEST_F(TimerTasks, CancellingFreesTheCallableAndDroppingAHandleDoesNotCancel) {
  Timer timer{options()};
  const auto held = std::make_shared<int>();
  const TimerHandle handle = timer.after(1s, [this, held] { note(); });
  timer.after(2s, noting());
  EXPECT_TRUE(handle.cancel());
  EXPECT_FALSE(handle.cancel());
  EXPECT_EQ(handle.state(), TimerState::cancelled);
  EXPECT_EQ(held.use_count(), 1);
  clock_->advance(1h);
  EXPECT_EQ(runs_, Times{2s});
}

TEST_F(TimerTasks, MoveOnlyCallablesOfAnySizeRun) {
  Timer timer{options()};
  int sum = 0;
  timer.after(1s, [&sum, value = std::make_unique<int>(1)] { sum += *value; });
  timer.after(2s, [&sum, value = std::make_unique<int>(2), more = std::array<int, 50>{4}]() mutable {
    return sum += *value + more[0]++;
  });
  clock_->advance(2s);
  EXPECT_EQ(sum, 7);
}

TEST_F(TimerTasks, AFutureGetsTheResultTheExceptionOrTheCancellation) {
  Timer timer{options()};
  auto value = timer.future_after(1s, [] { return std::make_unique<int>(7); });
  auto failure = timer.future_at(start + 1s, [] { throw NotFound{"gone"}; });
  auto cancelled = timer.future_after(1s, [] { return 1; });
  cancelled.handle.cancel();
  clock_->advance(1s);
  EXPECT_EQ(*value.result.get(), 7);
  EXPECT_THROW(failure.result.get(), NotFound);
  EXPECT_THROW(cancelled.result.get(), std::future_error);
  EXPECT_EQ(errors_, Texts{});
}

TEST_F(TimerTasks, SlowTasksDelayNoOther) {
  Timer timer{options()};
  for (int i = 1; i < 10; ++i) timer.after(i / 3 * 1s, [&] { clock_->sleep_for(1h); });
  timer.after(3s, noting());
  timer.after(5s, noting());
  clock_->advance(2h);
  EXPECT_EQ(runs_, (Times{3s, 5s}));
}

TEST_F(TimerTasks, ARepeatingTaskGoesOnAfterAThrowAndCanCancelItself) {
  Timer timer{options()};
  const TimerHandle handle = timer.every(1s, [&](const TimerHandle& self) {
    note();
    if (runs_.size() == 3) self.cancel();
    throw std::runtime_error{"oops"};
  });
  clock_->advance(1min);
  EXPECT_EQ(runs_, (Times{0s, 1s, 2s}));
  EXPECT_EQ(errors_, Texts(3, "oops"));
  EXPECT_EQ(handle.state(), TimerState::cancelled);
  EXPECT_EQ(timer.size(), 0U);
}

TEST_F(TimerTasks, AnErrorIsLoggedWhenThereIsNoHandlerOrItThrows) {
  testing::internal::CaptureStderr();
  Timer plain{{.clock = clock_}};
  Timer rethrowing{{.clock = clock_, .on_error = [](const auto& error) { std::rethrow_exception(error); }}};
  plain.after(1s, [] { throw std::runtime_error{"first\nline"}; });
  rethrowing.after(2s, [] { throw std::runtime_error{"second"}; });
  clock_->advance(2s);
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_NE(log.find("failed: first\\nline"), std::string::npos) << log;
  EXPECT_NE(log.find("failed: second"), std::string::npos) << log;
}

TEST_F(TimerTasks, ShutdownCancelsWhatWaitsAndHandlesOutliveTheTimer) {
  TimerHandle once;
  TimerHandle repeating;
  {
    Timer timer{options()};
    once = timer.at(start + 1h, noting());
    repeating = timer.every(1h, 1h, noting());
    timer.shutdown();
    EXPECT_EQ(timer.size(), 0U);
    EXPECT_THROW(timer.after(1s, noting()), Error);
  }
  clock_->advance(2h);
  EXPECT_EQ(once.state(), TimerState::cancelled);
  EXPECT_FALSE(repeating.cancel());
  EXPECT_EQ(runs_, Times{});
}

TEST_F(TimerTasks, ATaskMayScheduleAndMayDestroyItsTimer) {
  auto timer = std::make_unique<Timer>(options());
  const TimerHandle later = timer->after(1h, noting());
  timer->after(1s, [&] {
    timer->after(1s, [&] {
      timer->shutdown();
      EXPECT_EQ(timer->after(0s, noting()).state(), TimerState::cancelled);
      timer.reset();
      note();
    });
  });
  clock_->advance(2h);
  EXPECT_EQ(runs_, Times{2s});
  EXPECT_EQ(later.state(), TimerState::cancelled);
}

TEST_F(TimerTasks, BadArgumentsAreRefused) {
  EXPECT_THROW(Timer{{.threads = 0}}, InvalidArgument);
  Timer timer{options()};
  EXPECT_THROW(timer.every(0s, noting()), InvalidArgument);
  EXPECT_THROW(timer.fixed_delay(-1s, noting()), InvalidArgument);
  EXPECT_THROW(timer.every(std::chrono::months{1}, noting()), InvalidArgument);
  EXPECT_THROW(timer.after(std::chrono::hours::max(), noting()), InvalidArgument);
  EXPECT_THROW(timer.after(1s, TimerTask{}), InvalidArgument);
  EXPECT_THROW(timer.after(1s, static_cast<void (*)()>(nullptr)), InvalidArgument);
  EXPECT_EQ(timer.size(), 0U);
}

class TimerModel : public TimerFixture, public testing::WithParamInterface<unsigned> {};

TEST_P(TimerModel, RunsWhatASortedListWouldInItsOrderAndAtItsTimes) {
  using Log = std::vector<std::pair<TimePoint, std::size_t>>;
  std::mt19937_64 random{GetParam()};
  const auto any_delay = [&] {
    const std::uint64_t bound = std::uint64_t{1} << random() % 44;
    return Duration{static_cast<Duration::rep>(random() % bound)};
  };
  Log actual;
  Log expected;
  Timer timer{{.threads = 1, .clock = clock_}};
  std::vector<TimerHandle> handles;
  std::multimap<TimePoint, std::size_t> model;
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 20; ++i) {
      const Duration delay = any_delay() + 1us;
      const auto task = [&, id = handles.size()] { actual.emplace_back(clock_->now(), id); };
      model.emplace(clock_->now() + delay, handles.size());
      handles.push_back(GetParam() % 2 == 0 ? timer.after(delay, task) : timer.at(clock_->now() + delay, task));
    }
    for (int i = 0; i < 6; ++i) {
      const std::size_t id = random() % handles.size();
      ASSERT_EQ(handles[id].cancel(), std::erase_if(model, [&](const auto& entry) { return entry.second == id; }) == 1);
    }
    clock_->advance(any_delay());
    const auto due_end = model.upper_bound(clock_->now());
    expected.insert(expected.end(), model.begin(), due_end);
    model.erase(model.begin(), due_end);
    ASSERT_EQ(actual, expected);
    ASSERT_EQ(timer.size(), model.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, TimerModel, testing::Range(0U, 6U));

TEST(TimerOnSystemClock, EachTaskRunsOnceAndNeverEarlyOrElseIsCancelled) {
  constexpr int per_thread = 3000;
  std::latch settled{std::ptrdiff_t{3} * per_thread};
  std::atomic<int> runs = 0;
  std::atomic<int> cancels = 0;
  Timer timer;
  const auto client = [&] {
    for (int i = 0; i < per_thread; ++i) {
      const auto delay = i % 500 * 1us;
      const TimerHandle handle = timer.after(delay, [&, due = std::chrono::steady_clock::now() + delay] {
        EXPECT_GE(std::chrono::steady_clock::now(), due);
        ++runs;
        settled.count_down();
      });
      if (i % 3 != 0 || !handle.cancel()) continue;
      ++cancels;
      settled.count_down();
    }
  };
  const std::array clients{std::jthread{client}, std::jthread{client}, std::jthread{client}};
  settled.wait();
  timer.shutdown();
  EXPECT_EQ(runs + cancels, 3 * per_thread);
}

TEST(TimerOnSystemClock, TasksThatBlockInABurstOfQuickOnesHoldUpNoOther) {
  constexpr int quick_between = 10'000;
  constexpr int blockers = 9;
  std::latch quick_ones{std::ptrdiff_t{quick_between} * (blockers + 1)};
  Timer timer;
  const auto due = std::chrono::steady_clock::now() + 100ms;
  TimerHandle blocker;
  for (int round = 0; round <= blockers; ++round) {
    if (round > 0) blocker = timer.at(due, [&] { quick_ones.wait(); });
    for (int i = 0; i < quick_between; ++i) timer.at(due, [&] { quick_ones.count_down(); });
  }
  quick_ones.wait();
  timer.shutdown();
  EXPECT_EQ(blocker.state(), TimerState::done);
}

TEST(TimerOnSystemClock, ShutdownWaitsForARunWhichMayItselfWaitForACancelledFuture) {
  Timer timer;
  auto never = timer.future_after(24h, [] {});
  std::latch began{1};
  bool ended = false;
  const TimerHandle handle = timer.every(1ms, [&] {
    began.count_down();
    never.result.wait();
    ended = true;
  });
  began.wait();
  timer.shutdown();
  EXPECT_TRUE(ended);
  EXPECT_EQ(handle.state(), TimerState::cancelled);
}

/// Spreads `count` timers over a thousand instants of 30 days, cancels a tenth, and runs the rest.
void hold_and_run(std::size_t count) {
  const auto clock = std::make_shared<ManualClock>(TimePoint{});
  std::atomic<std::size_t> on_time = 0;
  const auto check = [&](TimePoint due) { on_time += clock->now() == due ? 1 : 0; };
  Timer timer{{.clock = clock}};
  std::mt19937 random{1};
  std::vector<TimerHandle> doomed;
  for (std::size_t i = 0; i < count; ++i) {
    const Duration delay = (1 + static_cast<int>(random() % 1000)) * 2'592'001ms;
    const TimerHandle handle = timer.after(delay, [&check, delay] { check(TimePoint{delay}); });
    if (i % 10 == 0) doomed.push_back(handle);
  }
  EXPECT_EQ(timer.size(), count);
  for (const TimerHandle& handle : doomed) handle.cancel();
  clock->advance(std::chrono::days{31});
  EXPECT_EQ(on_time, count - doomed.size());
  EXPECT_EQ(timer.size(), 0U);
}

TEST(TimerCapacity, HoldsAHundredThousandTimers) { hold_and_run(100'000); }

TEST(TimerCapacity, HoldsTenMillionTimers) {
  if (!std::getenv("TICKWORK_LARGE_TESTS")) GTEST_SKIP() << "needs about 1 GB: set TICKWORK_LARGE_TESTS=1";
  hold_and_run(10'000'000);
}

}  // namespace
}  // namespace tickwork
