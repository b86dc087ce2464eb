#include "audit_fixture.hpp"

namespace tickwork {
namespace {

class AuditFormat : public AuditFixture {
 protected:
  void run_export(const AuditOptions& options) {
    scheduler.add_listener(audit(options));
    scheduler.register_job("export", [this](JobExecutionContext& context) {
      clock->sleep_for(2s);
      context.set_result("secret result");
    });
    scheduler.schedule_job({.key = {"daily", "shop"}, .type = "export", .data = {{"token", "secret job"}}},
                           SimpleTrigger::after(1min).with_key("soon").with_data({{"pin", "secret trigger"}}));
    scheduler.start();
    clock->advance(1h);
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(std::chrono::sys_days{2027y / 3 / 1});
  Scheduler scheduler{open_store("ram:"), {.clock = clock}};
};

TEST_F(AuditFormat, SaysWhoRanWhatWhenAndHowItEnded) {
  run_export({});
  const JobRun run = scheduler.history().at(0);
  const JobData common{{"node", scheduler.node_id()},
                       {"job", "daily"},
                       {"job_group", "shop"},
                       {"trigger", "soon"},
                       {"trigger_group", "DEFAULT"},
                       {"type", "export"},
                       {"fire_id", run.fire_id},
                       {"attempt", 1},
                       {"scheduled_time", "2027-03-01T00:01:00Z"},
                       {"fencing_number", std::to_string(run.fencing_number)}};
  EXPECT_EQ(to_json(events("run_started").at(0)),
            to_json(common.merged_with({{"event", "run_started"}, {"time", "2027-03-01T00:01:00Z"}})));
  EXPECT_EQ(to_json(events("run_ended").at(0)), to_json(common.merged_with({{"event", "run_ended"},
                                                                            {"start_time", "2027-03-01T00:01:00Z"},
                                                                            {"time", "2027-03-01T00:01:02Z"},
                                                                            {"outcome", "succeeded"}})));
  EXPECT_EQ(column("job_scheduled", "next_fire_time"), Words{"2027-03-01T00:01:00Z"});
  EXPECT_EQ(column("scheduler_started", "node"), Words{scheduler.node_id()});
}

TEST_F(AuditFormat, LeavesOutDataAndResults) {
  run_export({});
  ASSERT_EQ(events("run_ended").size(), 1);
  for (const std::string& line : lines()) EXPECT_EQ(line.find("secret"), std::string::npos) << line;
}

TEST_F(AuditFormat, HasDataAndResultsWhenAsked) {
  run_export({.include_data = true});
  EXPECT_EQ(events("run_started").at(0).get<JobData>("data"),
            (JobData{{"token", "secret job"}, {"pin", "secret trigger"}}));
  EXPECT_EQ(column("run_ended", "result"), Words{"secret result"});
  EXPECT_TRUE(events("job_scheduled").at(0).get<JobData>("trigger_detail").contains("data"));
}

TEST_F(AuditFormat, PairsEachAttemptOfARetriedFiring) {
  scheduler.add_listener(audit());
  scheduler.register_job("flaky", [](JobExecutionContext& context) {
    if (context.attempt() == 1) throw std::runtime_error{"no luck"};
  });
  scheduler.schedule_job({.key = "a", .type = "flaky", .retry = RetryPolicy::fixed(2, 10s)}, SimpleTrigger::after(0s));
  scheduler.start();
  clock->advance(1min);
  EXPECT_EQ(column("run_ended", "outcome"), (Words{"failed", "succeeded"}));
  EXPECT_EQ(events("run_ended").at(0).get<std::string>("error"), "no luck");
  EXPECT_EQ(events("run_ended").at(0).get<std::string>("retry_time"), "2027-03-01T00:00:10Z");
  expect_each_start_closed_once();
}

TEST_F(AuditFormat, ReportsAVetoWithoutStartOrEnd) {
  struct Veto : TriggerListener {
    bool veto_job_execution(const JobExecutionContext& /*context*/) override { return true; }
  };
  scheduler.add_listener(std::make_shared<Veto>());
  run_export({});
  EXPECT_EQ(column("run_reported", "outcome"), Words{"vetoed"});
  EXPECT_TRUE(events("run_started").empty());
  EXPECT_TRUE(events("run_ended").empty());
}

TEST_F(AuditFormat, RecordsChangesAndMisfires) {
  scheduler.add_listener(audit());
  scheduler.register_job("tick", [](JobExecutionContext& /*context*/) {});
  scheduler.schedule_job({.key = "a", .type = "tick"}, SimpleTrigger::every(1h));
  clock->advance(150min);
  scheduler.start();
  clock->settle();
  scheduler.pause_jobs("reports");
  scheduler.delete_job("a");
  EXPECT_EQ(events("misfire").at(0).get<int>("count"), 3);
  EXPECT_EQ(column("misfire", "last"), Words{"2027-03-01T02:00:00Z"});
  EXPECT_EQ(column("jobs_paused", "name"), Words{"reports"});
  EXPECT_EQ(column("job_deleted", "job"), Words{"a"});
  EXPECT_TRUE(scheduler.node_id().starts_with(column("job_deleted", "process").at(0) + ':'));
}

TEST_F(AuditFormat, KeepsAnyTextOnOneLineOfJson) {
  audit()->scheduler_error(problem("\"}\n{\"event\":\"forged\"}\\ \xff é"));
  EXPECT_EQ(lines().size(), 1);
  EXPECT_EQ(column("problem", "message"), Words{"\"}\n{\"event\":\"forged\"}\\ \uFFFD é"});
}

}  // namespace
}  // namespace tickwork
