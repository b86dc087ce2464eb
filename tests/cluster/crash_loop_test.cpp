// kill -9 at random moments, under load. TICKWORK_KILLS says how many times.

#include <map>
#include <random>
#include <set>
#include <thread>

#include "cluster/cluster.hpp"

namespace tickwork::cluster {
namespace {

class CrashLoop : public Cluster {
 protected:
  CrashLoop() : Cluster{new_durable_server()} {}

  /// Three nodes schedule and run jobs. Every fourth kill is of the server, where there is one.
  void kill_at_random(int kills) {
    std::minstd_rand random{std::random_device{}()};
    std::array<std::optional<Process>, 3> nodes;
    int started = 0;
    const auto restart = [&](std::optional<Process>& node) {
      EXPECT_FALSE(node && node->has_ended()) << "a node ended by itself";
      node.emplace(
          std::vector<std::string>{TICKWORK_CLUSTER_NODE, "n" + std::to_string(++started), url, "load=1", "lease=400"},
          folder.path());
    };
    std::ranges::for_each(nodes, restart);
    for (int kill = 1; kill <= kills; ++kill) {
      await_next("acknowledged");
      await_next("start");
      std::this_thread::sleep_for(Duration{random() % 100'000});
      if (server && kill % 4 == 0) {
        server->kill();
        server->start();
      } else {
        restart(nodes.at(random() % nodes.size()));
      }
    }
  }

  void await_next(const std::string& kind) {
    const std::size_t known = journal().size();
    await_that(kind, [&] { return std::ranges::count(std::span{journal()}.subspan(known), kind, &Event::kind) > 0; });
  }

  /// A firing that was interrupted three times is kept as abandoned. Those are run again here.
  void finish_all_work() {
    Process& last = start("last", {"threads=16"});
    await({"succeeded", "last", "counter"});
    client.unschedule_job("counter");
    await_no_work(10min);
    for (const JobRun& run : whole_history()) {
      if (run.outcome == Outcome::abandoned) client.retry(run.fire_id);
    }
    await_no_work();
    await_that("the dead nodes to be cleared up", [&] { return client.status().nodes.size() == 1; });
    expect_whole_limit();
    shut_down(last);
  }

  /// No dead run has kept its place under the limit.
  void expect_whole_limit() {
    for (int i = 0; i < limit; ++i) {
      schedule_now({.key = "held-" + std::to_string(i), .type = "work", .data = {{"hold", 1}}, .limit = "shared"});
    }
    for (int i = 0; i < limit; ++i) await({.kind = "start", .job = "held-" + std::to_string(i)});
    release();
    await_no_work();
  }

  std::vector<JobRun> whole_history() const {
    std::vector<JobRun> all;
    for (HistoryQuery query{.limit = 1000};; query.after = all.back().id) {
      const std::vector<JobRun> page = client.history(query);
      if (page.empty()) return all;
      all.insert(all.end(), page.begin(), page.end());
    }
  }

  /// What the nodes and the store say of one job.
  struct Fate {
    std::optional<TimePoint> acknowledged_for;
    bool refused = false;
    std::vector<Event> starts;
    int ends = 0;
    int successes = 0;
    int interruptions = 0;
  };

  std::map<std::string, Fate> gather_fates() {
    std::map<std::string, Fate> fates;
    for (const Event& event : journal()) {
      EXPECT_NE(event.kind, "error") << event;
      if (event.job.empty()) continue;
      Fate& fate = fates[event.job];
      if (event.kind == "acknowledged") fate.acknowledged_for = event.scheduled_time;
      if (event.kind == "refused") fate.refused = true;
      if (event.kind == "start") fate.starts.push_back(event);
      if (event.kind == "end") ++fate.ends;
    }
    std::set<std::string> succeeded;
    for (const JobRun& run : whole_history()) {
      Fate& fate = fates[run.job.name];
      if (run.outcome == Outcome::interrupted) ++fate.interruptions;
      if (run.outcome != Outcome::succeeded) continue;
      ++fate.successes;
      EXPECT_TRUE(succeeded.insert(run.fire_id).second) << run.job << " succeeded twice";
    }
    return fates;
  }

  static void check_starts(const Fate& fate) {
    std::set<std::uint64_t> fencing_numbers;
    for (const Event& start : fate.starts) {
      EXPECT_GE(start.time, fate.acknowledged_for.value_or(start.scheduled_time)) << "early: " << start;
      EXPECT_TRUE(fencing_numbers.insert(start.fencing_number).second) << "one claim ran twice: " << start;
    }
    EXPECT_GE(fate.ends, fate.successes);
  }

  static void check_one_shot(const std::string& job, const Fate& fate) {
    if (fate.refused) {
      EXPECT_TRUE(fate.starts.empty()) << "it was refused, and ran";
    } else if (!fate.acknowledged_for && fate.starts.empty()) {
      EXPECT_EQ(fate.successes, 0);
    } else if (job.starts_with("once")) {
      EXPECT_LE(fate.starts.size(), 1);
      EXPECT_EQ(fate.successes + fate.interruptions, 1) << "it neither ran nor was reported";
    } else {
      EXPECT_EQ(fate.successes, 1);
    }
  }

  static constexpr int limit = 8;
};

TEST_F(CrashLoop, NothingIsLostEarlyRepeatedOrStuck) {
  const char* setting = std::getenv("TICKWORK_KILLS");
  const int kills = setting ? std::stoi(setting) : 12;
  client.set_concurrency_limit("shared", limit);
  client.schedule_job(
      {.key = "counter", .type = "work", .data = {{"count", true}}, .durable = true, .saves_data = true},
      SimpleTrigger::every(20ms));
  kill_at_random(kills);
  finish_all_work();

  const std::map<std::string, Fate> fates = gather_fates();
  int interruptions = 0;
  std::uint64_t given_up = 0;
  for (const auto& [job, fate] : fates) {
    SCOPED_TRACE(job);
    check_starts(fate);
    if (job != "counter") check_one_shot(job, fate);
    interruptions += fate.interruptions;
    if (job.starts_with("once")) given_up += static_cast<std::uint64_t>(fate.interruptions);
  }
  // Saved data and the outcome are one commit.
  EXPECT_EQ(client.get_job("counter")->saved_data.get<int>("runs"), fates.at("counter").successes);
  const Status status = client.status();
  EXPECT_EQ(status.jobs, 1);
  EXPECT_EQ(status.failed_firings, given_up);
  EXPECT_TRUE(status.nodes.empty());
  std::cout << kills << " kills, " << events({"acknowledged"}).size() << " jobs acknowledged, "
            << events({"start"}).size() << " runs started, " << interruptions << " interrupted, " << given_up
            << " of them at-most-once, " << events({"abandoned"}).size() << " abandoned and retried\n";
}

}  // namespace
}  // namespace tickwork::cluster
