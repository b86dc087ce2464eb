// Nodes that are killed or frozen.

#include <sys/wait.h>

#include <csignal>

#include "cluster/cluster.hpp"

namespace tickwork::cluster {
namespace {

TEST_F(Cluster, AKilledNodesWorkMovesWithinALeaseAndAHeartbeat) {
  Process& a = start("a", {"lease=2000"});
  schedule_now({.key = "job", .type = "work", .data = {{"hold", 1}}});
  const Event first = await({"start", "a"});
  const TimePoint joined = real_time();
  start("b");
  a.kill();
  const TimePoint killed = real_time();
  const Event second = await({"start", "b"});
  await({"node_died", "b"});
  await_no_work();

  EXPECT_EQ(second.fire_id, first.fire_id);
  EXPECT_GT(second.fencing_number, first.fencing_number);
  EXPECT_EQ(attempts_at("job"), "1 interrupted, 2 succeeded");
  // The lease that counts is the dead node's: that of the living one is ten minutes.
  constexpr Duration slow_machine = 15s;
  EXPECT_LE(second.time, killed + 2s + 100ms + slow_machine);
  EXPECT_GE(second.time, server ? joined + 2s : joined);
}

class KilledInTheFirstRun : public Cluster, public testing::WithParamInterface<bool> {};

TEST_P(KilledInTheFirstRun, S02_ANonConcurrentJobIsNotLeftBlocked) {
  const bool at_most_once = GetParam();
  client.add_job({.key = "job",
                  .type = "work",
                  .data = {{"hold", 1}, {"takes", 5}},
                  .non_concurrent = true,
                  .at_most_once = at_most_once});
  for (int i = 0; i < 5; ++i) client.add_trigger("job", SimpleTrigger::after(0s).with_key(std::to_string(i)));
  Process& first = start("first", {"lease=300"});
  const std::string interrupted = await({"start"}).fire_id;
  first.kill();
  release();
  start("second");
  await_no_work();

  EXPECT_EQ(await({"interrupted"}).fire_id, interrupted);
  std::string order;
  for (const Event& event : events({.node = "second"})) {
    if (event.kind == "start" || event.kind == "end") order += event.kind.front();
  }
  EXPECT_EQ(order, at_most_once ? "sesesese" : "sesesesese");
  EXPECT_EQ(std::ranges::count(events({"start"}), interrupted, &Event::fire_id), at_most_once ? 1 : 2);
  EXPECT_EQ(client.status().failed_firings, at_most_once ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Cluster, KilledInTheFirstRun, testing::Bool(),
                         [](const auto& test) { return test.param ? "AtMostOnce" : "AtLeastOnce"; });

TEST_F(Cluster, S05_ARerunIsTheSameFiring) {
  const TimePoint due = client
                            .schedule_job({.key = "report", .type = "work", .data = {{"hold", 2}}},
                                          SimpleTrigger::every(24h).with_key("daily").with_data({{"note", "eu"}}))
                            .value();
  for (const char* name : {"first", "second"}) {
    Process& node = start(name, {"lease=300"});
    await({"start", name});
    node.kill();
  }
  start("third");
  await({"succeeded"});

  const std::vector<Event> starts = events({"start"});
  ASSERT_EQ(starts.size(), 3);
  for (int attempt = 0; const Event& start : starts) {
    EXPECT_EQ(start.attempt, ++attempt);
    EXPECT_EQ(start.fire_id, starts.front().fire_id);
    EXPECT_EQ(start.trigger, "daily");
    EXPECT_EQ(start.scheduled_time, due);
    EXPECT_EQ(start.text, "eu");
  }
  EXPECT_EQ(client.get_trigger("daily")->next_fire_time, due + 24h);
}

TEST_F(Cluster, S06_AJobThatAbortsIsAbandonedAndItsNeighbourGoesOn) {
  client.schedule_job({.key = "healthy", .type = "work", .data = {{"takes", 30}}}, SimpleTrigger::every(20ms));
  client.schedule_job({.key = "poison", .type = "work", .data = {{"abort", true}}}, SimpleTrigger::every(1h));
  for (const char* name : {"first", "second", "third"}) {
    const int status = spawn(name, {"lease=300"}).await_status();
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT) << status;
  }
  Process& last = start("last");
  await({"abandoned", "last", "poison"});
  await({"succeeded", "last", "healthy"}, events({"succeeded", "last"}).size() + 3);
  shut_down(last);

  EXPECT_EQ(attempts_at("poison"), "1 interrupted, 2 interrupted, 3 abandoned");
  EXPECT_EQ(client.get_trigger_state("poison"), TriggerState::normal);
  EXPECT_EQ(client.status().failed_firings, 1);
}

const JobDetail counting_job{.key = "job",
                             .type = "work",
                             .data = {{"hold", 1}, {"finish", true}, {"count", true}},
                             .durable = true,
                             .saves_data = true};

TEST_F(ServerCluster, S04_AFrozenNodeIsFencedAndCarriesOn) {
  Process& a = start("a", {"lease=500"});
  schedule_now(counting_job);
  const Event first = await({"start", "a"});
  a.freeze();
  Process& b = start("b");
  EXPECT_EQ(await({"succeeded", "b"}).fire_id, first.fire_id);
  shut_down(b);
  a.thaw();

  await({"stopped", "a"});
  EXPECT_EQ(await({"lost", "a"}).fire_id, first.fire_id);
  await({"claim_lost", "a"});
  expect_at_work("a");
  EXPECT_EQ(attempts_at("job"), "1 interrupted, 2 succeeded");
  EXPECT_EQ(client.get_job("job")->saved_data, (JobData{{"node", "b"}, {"runs", 1}}));
}

TEST_F(ServerCluster, S04_ANodeFrozenWhileItStoresAnOutcomeIsFenced) {
  release();
  node_url += "&timeout=3s";
  Process& a = start("a", {"lease=500", "freeze=outcome"});
  schedule_now(counting_job);
  a.await_frozen();
  node_url = url;
  Process& b = start("b");
  await({"succeeded", "b"});
  shut_down(b);
  a.thaw();

  await({"lost", "a"});
  expect_at_work("a");
  EXPECT_EQ(attempts_at("job"), "1 interrupted, 2 succeeded");
  EXPECT_EQ(client.get_job("job")->saved_data, (JobData{{"node", "b"}, {"runs", 1}}));
}

TEST_F(ServerCluster, ANodeFrozenWhileItClaimsLosesTheClaim) {
  node_url += "&timeout=3s";
  Process& a = start("a", {"freeze=claim"});
  schedule_now({.key = "job", .type = "work", .at_most_once = true});
  a.await_frozen();
  node_url = url;
  start("b");
  await({"succeeded", "b"});
  a.thaw();

  expect_at_work("a");
  EXPECT_EQ(events({.kind = "start", .job = "job"}).size(), 1);
  EXPECT_EQ(attempts_at("job"), "1 succeeded");
}

TEST_F(SQLiteCluster, AFrozenNodeKeepsItsClaims) {
  Process& a = start("a", {"lease=300"});
  schedule_now(counting_job);
  await({"start", "a"});
  // A node that is frozen with the write lock holds up all others, which is not what this is about.
  {
    const auto write_lock = client.store()->begin(Access::write);
    write_lock->count(RecordKind::job);
    a.freeze();
  }
  start("b");
  client.schedule_job({.key = "leases later", .type = "b"}, SimpleTrigger::after(1s));
  await({"succeeded", "b"});
  release();
  a.thaw();
  await_no_work();
  EXPECT_EQ(attempts_at("job"), "1 succeeded");
  EXPECT_EQ(client.get_job("job")->saved_data, (JobData{{"node", "a"}, {"runs", 1}}));
}

TEST_F(SQLiteCluster, ANodeFrozenInMidTransactionHoldsUpTheOthersUntilItGoes) {
  Process& a = start("a", {"freeze=claim"});
  schedule_now({.key = "job", .type = "work", .at_most_once = true});
  a.await_frozen();
  spawn("b");
  await({"store_failed", "b"});
  a.kill();
  await({"succeeded", "b"});
  EXPECT_EQ(attempts_at("job"), "1 succeeded");
}

#ifdef TICKWORK_CLUSTER_SAMPLE
TEST_F(ServerCluster, TheSampleOutlivesTheLossOfANode) {
  EXPECT_EQ(Process({TICKWORK_CLUSTER_SAMPLE, url}, folder.path()).await_status(), 0);
  EXPECT_EQ(client.history({.outcome = Outcome::succeeded}).size(), 6);
  EXPECT_TRUE(attempts_at({"order-4", "cluster-sample"}).starts_with("1 interrupted, "));
}
#endif

}  // namespace
}  // namespace tickwork::cluster
