#include <gtest/gtest.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sstream>
#include <tickwork/logging_listener.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

namespace tickwork {
namespace {

using namespace std::chrono_literals;

class Logging : public testing::Test {
 protected:
  Logging() {
    logger->set_pattern("%l: %v");
    scheduler.add_listener(std::make_shared<LoggingListener>(logger));
    scheduler.register_job("fine", [](JobExecutionContext& context) { context.set_result("secret"); });
    scheduler.register_job("faulty", [](JobExecutionContext& /*context*/) { throw std::runtime_error{"{}\n\x1b[2J"}; });
  }

  void expect_logged(const std::string& text) const {
    EXPECT_NE(log.str().find(text), std::string::npos) << text << " is not in:\n" << log.str();
  }

  std::ostringstream log;
  std::shared_ptr<spdlog::logger> logger =
      std::make_shared<spdlog::logger>("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(std::chrono::sys_days{2027y / 3 / 1});
  Scheduler scheduler{open_store("ram:"), {.clock = clock}};
};

TEST_F(Logging, TellsOfRunsMisfiresChangesAndTheLifeCycle) {
  scheduler.schedule_job({.key = "a", .type = "fine", .data = {{"token", "secret"}}}, SimpleTrigger::every(1h));
  clock->advance(90min);
  scheduler.start();
  clock->settle();
  scheduler.standby();
  scheduler.shutdown();

  expect_logged(R"(info: job_scheduled job "a" trigger "a": Every )");
  expect_logged("info: scheduler \"tickwork\" started as " + scheduler.node_id());
  expect_logged(R"(warning: trigger "a" of job "a" missed 2 slots from 2027-03-01T00:00:00Z to 2027-03-01T01:00:00Z)");
  expect_logged(R"(info: job "a" started: trigger "a", due 2027-03-01T01:00:00Z)");
  expect_logged(R"(info: job "a" succeeded after 0s)");
  expect_logged("info: scheduler in standby\ninfo: scheduler shutting down\ninfo: scheduler shut down\n");
  EXPECT_EQ(log.str().find("secret"), std::string::npos);
}

TEST_F(Logging, WarnsOfARetryAndKeepsUsersTextOnItsLine) {
  scheduler.schedule_job({.key = "a\nb", .type = "faulty", .retry = RetryPolicy::fixed(2, 5s)},
                         SimpleTrigger::after(0s));
  scheduler.start();
  clock->advance(1min);
  scheduler.shutdown();

  expect_logged(R"(warning: job "a\nb" failed)");
  expect_logged(R"(attempt 1, due again 2027-03-01T00:00:05Z: {}\n\x1b[2J)");
  expect_logged(R"(error: job "a\nb" failed)");
  EXPECT_EQ(log.str().find("a\nb"), std::string::npos);
}

}  // namespace
}  // namespace tickwork
