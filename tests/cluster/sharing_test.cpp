// Healthy nodes that share a store.

#include <set>

#include "cluster/cluster.hpp"

namespace tickwork::cluster {
namespace {

std::vector<std::pair<JobDetail, Trigger>> copies_of(const JobDetail& model, int count, const Trigger& trigger) {
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  for (int i = 0; i < count; ++i) pairs.emplace_back(model, trigger).first.key.name += "-" + std::to_string(i);
  return pairs;
}

void expect_each_once_and_none_early(const std::vector<Event>& starts, std::size_t count) {
  std::set<std::string> fire_ids;
  std::set<std::pair<std::string, TimePoint>> slots;
  for (const Event& start : starts) {
    EXPECT_TRUE(fire_ids.insert(start.fire_id).second) << start;
    EXPECT_TRUE(slots.emplace(start.trigger, start.scheduled_time).second) << start;
    EXPECT_GE(start.time, start.scheduled_time) << start;
  }
  EXPECT_EQ(starts.size(), count);
}

TEST_F(Cluster, EachFiringRunsOnOneNode) {
  for (const char* node : {"a", "b", "c"}) start(node, {"threads=2"});
  client.schedule_jobs(copies_of({.key = "one", .type = "work", .data = {{"hold", 1}}}, 200, SimpleTrigger::after(0s)));
  for (const char* node : {"a", "b", "c"}) await({"start", node}, 2);
  client.schedule_jobs(copies_of({.key = "many", .type = "work"}, 5, SimpleTrigger::every(20ms).times(10)));
  release();
  await_no_work();
  expect_each_once_and_none_early(events({"start"}), 250);
  EXPECT_EQ(client.history({.outcome = Outcome::succeeded, .limit = 1000}).size(), 250);
}

TEST_F(Cluster, S03_ANonConcurrentJobRunsAloneOnAllNodes) {
  for (const char* node : {"a", "b", "c"}) start(node);
  client.add_job({.key = "alone", .type = "work", .data = {{"hold", 1}, {"takes", 10}}, .non_concurrent = true});
  for (int i = 0; i < 9; ++i) client.add_trigger("alone", SimpleTrigger::after(0s).with_key(std::to_string(i)));
  await({"start"});
  for (const char* node : {"a", "b", "c"}) expect_at_work(node);
  release();
  await_no_work();
  const std::vector<Event> starts = events({.kind = "start", .job = "alone"});
  expect_each_once_and_none_early(starts, 9);
  EXPECT_EQ(most_at_once("alone"), 1);
  EXPECT_TRUE(std::ranges::is_sorted(starts, {}, &Event::fencing_number));
}

TEST_F(Cluster, ALimitHoldsOnAllNodesTogether) {
  for (const char* node : {"a", "b", "c"}) start(node, {"threads=1"});
  client.set_concurrency_limit("two", 2);
  client.schedule_jobs(
      copies_of({.key = "limited", .type = "work", .data = {{"hold", 1}, {"takes", 10}}, .limit = "two"}, 20,
                SimpleTrigger::after(0s)));
  await({"start"}, 2);
  schedule_now({.key = "free", .type = "work"});
  await({.kind = "succeeded", .job = "free"});
  release();
  await_no_work();
  expect_each_once_and_none_early(events({"start"}), 21);
  EXPECT_EQ(most_at_once("limited"), 2);
}

TEST_F(Cluster, APauseReachesEveryNode) {
  for (const char* node : {"a", "b"}) start(node);
  client.schedule_job({.key = "tick", .type = "work"}, SimpleTrigger::every(20ms));
  await({"start"}, 2);
  client.pause_job("tick");
  const TimePoint paused = real_time();
  for (const char* node : {"a", "b"}) {
    client.schedule_job({.key = node, .type = node}, SimpleTrigger::after(200ms));
  }
  for (const char* node : {"a", "b"}) await({"succeeded", node, node});
  const TimePoint resumed = real_time();
  client.resume_job("tick");
  const auto ticks = [&] { return events({.kind = "start", .job = "tick"}); };
  await_that("a run after the pause", [&] { return ticks().back().scheduled_time >= resumed; });
  for (const Event& tick : ticks())
    EXPECT_TRUE(tick.scheduled_time <= paused || tick.scheduled_time >= resumed) << tick;
}

TEST_F(Cluster, AnInterruptReachesTheNodeThatRunsTheJob) {
  for (const char* node : {"a", "b"}) {
    start(node);
    schedule_now({.key = node, .type = node, .data = {{"hold", 1}}});
  }
  await({"start"}, 2);
  EXPECT_EQ(client.interrupt("b"), 1);
  await({"cancelled", "b"});
  release();
  await_no_work();
  EXPECT_EQ(attempts_at("a"), "1 succeeded");
  EXPECT_EQ(attempts_at("b"), "1 cancelled");
  EXPECT_EQ(events({"stopped"}).size(), 1);
}

TEST_F(ServerCluster, S03_ADrainingNodeKeepsItsLeaseThroughALongRun) {
  Process& a = start("a", {"lease=4000"});
  schedule_now({.key = "long", .type = "work", .data = {{"hold", 1}}});
  await({"start"});
  a.terminate();
  await({"draining"});
  start("b");
  expect_at_work("b");
  client.schedule_job({.key = "a lease later", .type = "work"}, SimpleTrigger::after(4500ms));
  await({"succeeded", "b", "a lease later"});
  release();
  EXPECT_EQ(a.await_status(), 0);
  EXPECT_EQ(attempts_at("long"), "1 succeeded");
  EXPECT_EQ(client.status().nodes.size(), 1);
}

TEST_F(ServerCluster, NodesWhoseClocksDifferFireNothingEarlyOrTwice) {
  const TimePoint begin = real_time();
  // Five minutes is more than a lease and more than the misfire threshold.
  start("ahead", {"skew=300000", "lease=120000"});
  start("behind", {"skew=-300000", "lease=120000"});
  client.schedule_job({.key = "later", .type = "work"}, SimpleTrigger::after(4min));
  for (const char* type : {"ahead", "behind", "work"}) {
    client.schedule_job({.key = type, .type = type}, SimpleTrigger::every(50ms).starting_after(100ms).times(8));
  }
  await({"succeeded"}, 24);
  EXPECT_EQ(client.delete_job("later"), Removal::removed);
  await_no_work();
  expect_each_once_and_none_early(events({"start"}), 24);
  for (const JobRun& run : client.history()) {
    EXPECT_GE(run.start_time, begin);
    EXPECT_LE(run.end_time, real_time() + 1min);
  }
  EXPECT_TRUE(events({"node_died"}).empty());
}

}  // namespace
}  // namespace tickwork::cluster
