// Measurements, which print and do not judge:
//
//   cluster_tests STORE --gtest_also_run_disabled_tests --gtest_filter='*Delays*'

#include <thread>

#include "cluster/cluster.hpp"

namespace tickwork::cluster {
namespace {

class DISABLED_Delays : public Cluster {
 protected:
  DISABLED_Delays() : Cluster{new_durable_server()} {}

  static void print(const char* what, std::vector<Duration> delays) {
    std::ranges::sort(delays);
    const auto at = [&](std::size_t percent) {
      return std::chrono::duration<double, std::milli>{delays.at((delays.size() - 1) * percent / 100)}.count();
    };
    std::cout << what << ", " << delays.size() << " times: median " << at(50) << " ms, 90% " << at(90) << " ms, most "
              << at(100) << " ms\n";
  }
};

TEST_F(DISABLED_Delays, FromSchedulingToTheStartOnAnIdleNode) {
  start("a", {"poll=900", "heartbeat=5000"});
  std::vector<Duration> delays;
  for (int i = 0; i < 200; ++i) {
    std::this_thread::sleep_for(20ms);
    const std::string job = std::to_string(i);
    const TimePoint called = real_time();
    schedule_now({.key = job, .type = "work"});
    delays.push_back(await({"start", "a", job}).time - called);
  }
  print("from the call of schedule_job to the start", delays);
}

TEST_F(DISABLED_Delays, FromAKillAndRestartToTheRerun) {
  if (server) GTEST_SKIP() << "on a server it is the lease";
  std::vector<Duration> delays;
  Process* node = &start("a", {"poll=900"});
  for (int i = 0; i < 50; ++i) {
    const std::string job = std::to_string(i);
    schedule_now({.key = job, .type = "work", .data = {{"hold", 1}}});
    await({"start", "a", job});
    const TimePoint killed = real_time();
    node->kill();
    node = &spawn("a", {"poll=900"});
    delays.push_back(await({"start", "a", job}, 2).time - killed);
    await({"succeeded", "a", job});
  }
  print("from kill -9 to the start of the next attempt", delays);
}

}  // namespace
}  // namespace tickwork::cluster
