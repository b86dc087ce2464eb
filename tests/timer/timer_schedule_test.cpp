#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/simple_trigger.hpp>

#include "timer_fixture.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;

class TimerSchedules : public TimerFixture {
 protected:
  /// The runs of `trigger` when the machine sleeps from 0:30 to 3:30, up to 5:00.
  Times across_a_suspend(const Trigger& trigger) {
    Timer timer{options()};
    timer.schedule(trigger, noting());
    clock_->advance(30min);
    clock_->suspend(3h);
    clock_->advance(90min);
    return runs_;
  }

  const Trigger hourly_ = SimpleTrigger::every(1h);
};

TEST_F(TimerSchedules, AFixedRateKeepsItsGridAndMakesOneRunOfWhatItMissed) {
  Timer timer{options()};
  timer.every(5s, 10s, [&] {
    note();
    clock_->sleep_for(runs_.size() == 2 ? 34s : 1s);
  });
  clock_->advance(70s);
  EXPECT_EQ(runs_, (Times{5s, 15s, 49s, 55s, 65s}));
}

TEST_F(TimerSchedules, AFixedDelayCountsFromTheEndOfEachRun) {
  Timer timer{options()};
  timer.fixed_delay(10s, [&] {
    note();
    clock_->sleep_for(3s);
  });
  clock_->advance(30s);
  EXPECT_EQ(runs_, (Times{0s, 13s, 26s}));
}

TEST_F(TimerSchedules, ATriggerWithAFixedDelayAndACountFinishes) {
  Timer timer{options()};
  const TimerHandle handle = timer.schedule(SimpleTrigger::fixed_delay(10s).starting_after(1s).times(3), [&] {
    note();
    clock_->sleep_for(3s);
  });
  clock_->advance(28s);
  EXPECT_FALSE(handle.cancel());
  clock_->advance(1h);
  EXPECT_EQ(runs_, (Times{1s, 14s, 27s}));
  EXPECT_EQ(handle.state(), TimerState::done);
}

TEST_F(TimerSchedules, CronRunsInItsZoneUntilItsEnd) {
  Timer timer{options()};
  timer.schedule(CronTrigger{"30 9 * * *", "Europe/Berlin"}.ending_at(start + 48h), noting());
  clock_->advance(100h);
  EXPECT_EQ(runs_, (Times{8h + 30min, 32h + 30min}));
}

TEST_F(TimerSchedules, AStepMovesWallTimesAndLeavesDelaysAlone) {
  Timer timer{options()};
  const TimerHandle by_wall = timer.at(start + 1h, noting());
  const TimerHandle by_delay = timer.after(1h, noting());
  const TimerHandle by_steady = timer.at(clock_->steady_now() + 1h, noting());
  clock_->step(-2h);
  clock_->advance(1h);
  EXPECT_EQ(by_delay.state(), TimerState::done);
  EXPECT_EQ(by_steady.state(), TimerState::done);
  EXPECT_EQ(by_wall.state(), TimerState::scheduled);
  clock_->step(5h);
  EXPECT_EQ(runs_, (Times{-1h, -1h, 4h}));
}

TEST_F(TimerSchedules, ASmallStepBackRepeatsNothing) {
  Timer timer{options()};
  timer.schedule(hourly_, noting());
  clock_->advance(90min);
  clock_->step(-2h);
  clock_->advance(3h);
  EXPECT_EQ(runs_, (Times{0h, 1h, 2h}));
}

TEST_F(TimerSchedules, AfterACorrectionSchedulesArePlannedFromTheTrueTime) {
  Timer timer{options()};
  timer.schedule(CronTrigger{"30 * * * *", "UTC"}, noting());
  const TimerHandle far = timer.at(start + 2000h, noting());
  clock_->step(1000h);
  clock_->step(-1000h);
  clock_->advance(2h);
  EXPECT_EQ(runs_, (Times{1000h, 30min, 90min}));
  EXPECT_EQ(far.state(), TimerState::scheduled);
}

TEST_F(TimerSchedules, MissedSlotsBecomeOneRun) { EXPECT_EQ(across_a_suspend(hourly_), (Times{0h, 210min, 4h, 5h})); }

TEST_F(TimerSchedules, MissedSlotsCanBeSkipped) {
  EXPECT_EQ(across_a_suspend(hourly_.on_misfire(MisfirePolicy::skip)), (Times{0h, 4h, 5h}));
}

TEST_F(TimerSchedules, MissedSlotsCanAllRun) {
  EXPECT_EQ(across_a_suspend(hourly_.on_misfire(MisfirePolicy::run_all)), (Times{0h, 210min, 210min, 210min, 4h, 5h}));
}

TEST_F(TimerSchedules, MissedSlotsCanRestartTheGrid) {
  EXPECT_EQ(across_a_suspend(hourly_.on_misfire(MisfirePolicy::restart)), (Times{0h, 210min, 270min}));
}

TEST_F(TimerSchedules, SlotsPastTheMaximumLatenessAreDropped) {
  EXPECT_EQ(across_a_suspend(hourly_.on_misfire(MisfirePolicy::run_all).with_max_lateness(90min)),
            (Times{0h, 210min, 210min, 4h, 5h}));
}

TEST_F(TimerSchedules, TriggersThatATimerCannotFollowAreRefused) {
  Timer timer{options()};
  EXPECT_THROW(timer.schedule(hourly_.ending_at(start - 1s), noting()), InvalidArgument);
  EXPECT_THROW(timer.schedule(hourly_.with_calendar("holidays"), noting()), InvalidArgument);
  EXPECT_THROW(timer.schedule(hourly_.with_jitter(1min), noting()), InvalidArgument);
}

TEST_F(TimerSchedules, ACalendarThatIsPassedExcludesSlots) {
  Timer timer{options()};
  const std::vector weekend{std::chrono::Saturday, std::chrono::Sunday};
  timer.schedule(SimpleTrigger::every(24h).with_calendar("weekend"), noting(),
                 std::make_shared<WeeklyCalendar>(weekend, TimeZone{"UTC"}));
  clock_->advance(100h);
  EXPECT_EQ(runs_, (Times{0h, 72h, 96h}));
}

TEST_F(TimerSchedules, JitterIsWhatThePreviewShows) {
  Timer timer{options()};
  const Trigger trigger = hourly_.starting_at(start + 1h).with_key("sync").with_jitter(10min);
  timer.schedule(trigger, noting());
  clock_->advance(90min);
  EXPECT_EQ(runs_, Times{*trigger.next_after(start) - start});
}

}  // namespace
}  // namespace tickwork
