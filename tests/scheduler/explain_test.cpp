#include <tickwork/calendars.hpp>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Explain);

TEST_P(Explain, WhatTheTriggerItselfSays) {
  using Reason = Explanation::Reason;
  EXPECT_EQ(scheduler().explain("typo").reason, Reason::not_found);
  scheduler().add_calendar("holidays", HolidayCalendar{{2027y / 1 / 4}, "UTC"});
  scheduler().schedule_job(work("later"), SimpleTrigger::after(90min).with_key("its trigger"));
  scheduler().schedule_job(work("holiday"), cron("0 9 * * *").with_calendar("holidays"));
  scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::after(0s));
  scheduler().declare(work("done"), SimpleTrigger::after(0s));
  start();

  EXPECT_EQ(scheduler().explain("later").text, "It is not due until 2027-01-04T01:30:00Z, in 1h 30m.");
  const Explanation holiday = scheduler().explain("holiday");
  EXPECT_EQ(holiday.reason, Reason::excluded);
  EXPECT_EQ(holiday.calendar, "holidays");
  EXPECT_EQ(holiday.until, at("01-05 09:00"));
  EXPECT_EQ(scheduler().explain("bad").reason, Reason::retrying);
  EXPECT_EQ(scheduler().explain("done").reason, Reason::finished);
  scheduler().pause_job("later");
  EXPECT_EQ(scheduler().explain("its trigger").reason, Reason::paused);
}

TEST_P(Explain, WhatHoldsDueWorkBack) {
  using Reason = Explanation::Reason;
  options.threads = 1;
  JobDetail serial = work("serial", {{"seconds", 60}});
  serial.non_concurrent = true;
  scheduler().schedule_jobs({{serial, SimpleTrigger::after(0s)},
                             {serial, SimpleTrigger::after(1s).with_key("second")},
                             {work("plain"), SimpleTrigger::after(1s)},
                             {{.key = "foreign", .type = "foreign"}, SimpleTrigger::after(0s)}});
  EXPECT_EQ(scheduler().explain("serial").reason, Reason::no_live_node);
  start();
  clock->advance(2s);
  EXPECT_EQ(scheduler().explain("serial").reason, Reason::running);
  EXPECT_EQ(scheduler().explain("second").reason, Reason::blocked);
  EXPECT_EQ(scheduler().explain("second").fire_ids, starts.each(&Start::fire_id));
  EXPECT_EQ(scheduler().explain("plain").reason, Reason::pool_full);
  EXPECT_EQ(scheduler().explain("foreign").reason, Reason::unknown_type);
  crash();
  clock->advance(1min);
  EXPECT_EQ(scheduler().explain("second").reason, Reason::no_live_node);
  EXPECT_FALSE(scheduler().status().nodes.at(0).alive);
}

}  // namespace tickwork
