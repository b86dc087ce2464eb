#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <latch>
#include <tickwork/asio.hpp>

#include "timer_fixture.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;
using TimerOnExecutor = TimerFixture;

TEST_F(TimerOnExecutor, TasksRunOnTheStrandWhileAManualClockWaitsForThem) {
  boost::asio::thread_pool pool{2};
  const auto strand = boost::asio::make_strand(pool);
  Timer timer{{.clock = clock_, .executor = asio_executor(strand)}};
  timer.fixed_delay(1s, [&] {
    EXPECT_TRUE(strand.running_in_this_thread());
    note();
  });
  clock_->advance(2s);
  EXPECT_EQ(runs_, (Times{0s, 1s, 2s}));
}

TEST_F(TimerOnExecutor, AHandlerOfAnIoContextMayShutDown) {
  boost::asio::io_context io;
  auto guard = boost::asio::make_work_guard(io);
  Timer timer{{.executor = asio_executor(io)}};
  const TimerHandle handle = timer.after(1ms, [&] {
    boost::asio::post(io, [&] {
      timer.shutdown();
      guard.reset();
    });
  });
  io.run();
  EXPECT_EQ(handle.state(), TimerState::done);
}

TEST_F(TimerOnExecutor, PostedTasksCanBeCancelledAndShutdownNeedsNoExecutor) {
  boost::asio::io_context io;
  std::latch posted{2};
  {
    Timer timer{{.clock = clock_, .executor = [&](std::function<void()> call) {
                   asio_executor(io)(std::move(call));
                   posted.count_down();
                 }}};
    const TimerHandle first = timer.after(0s, noting());
    const TimerHandle second = timer.after(0s, noting());
    posted.wait();
    EXPECT_TRUE(first.cancel());
    timer.shutdown();
    EXPECT_EQ(second.state(), TimerState::cancelled);
  }
  clock_->settle();
  EXPECT_EQ(io.run(), 2U);
  EXPECT_EQ(runs_, Times{});
}

TEST_F(TimerOnExecutor, ARefusalIsReportedAndCostsThatRunAlone) {
  boost::asio::thread_pool pool{1};
  TimerOptions refusing = options();
  refusing.executor = [&](std::function<void()> call) {
    if (clock_->now() == start + 1s) throw std::runtime_error{"full"};
    boost::asio::post(pool, std::move(call));
  };
  Timer timer{refusing};
  timer.every(1s, noting());
  const TimerHandle once = timer.after(1s, noting());
  clock_->advance(2s);
  EXPECT_EQ(runs_, (Times{0s, 2s}));
  EXPECT_EQ(errors_, Texts(2, "full"));
  EXPECT_EQ(once.state(), TimerState::cancelled);
}

}  // namespace
}  // namespace tickwork
