// A server that goes away, and nodes that are left to themselves.

#include "cluster/cluster.hpp"
#include "postgres/proxy.hpp"

namespace tickwork::cluster {
namespace {

std::string replaced(std::string text, const std::string& part, const std::string& with) {
  return text.replace(text.find(part), part.size(), with);
}

std::string address(std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); }

class Outage : public Cluster {
 protected:
  /// A run ends during the outage, and slots pass.
  void ride_out(const std::function<void()>& fail, const std::function<void()>& mend) {
    const std::array nodes{"a", "b"};
    for (const char* node : nodes) {
      start(node);
      schedule_now({.key = node, .type = node, .data = {{"hold", 1}}});
    }
    await({"start"}, 2);
    client.schedule_job({.key = "tick", .type = "work"}, SimpleTrigger::every(50ms));
    await({.kind = "succeeded", .job = "tick"});

    fail();
    const TimePoint failed = real_time();
    release();
    for (const char* node : nodes) await({"end", node, node});
    for (const char* node : nodes) await({"store_failed", node});
    expect_refusal();
    await_that("slots to pass", [&] { return real_time() > failed + 500ms; });
    const TimePoint mended = real_time();
    mend();

    for (const char* node : nodes) {
      await({"store_recovered", node});
      expect_at_work(node);
      EXPECT_EQ(attempts_at(node), "1 succeeded");
      EXPECT_LE(events({"store_failed", node}).size(), 2) << "an outage is reported once, and not at each try";
    }
    expect_one_catch_up(failed, mended);
  }

  void expect_refusal() {
    try {
      schedule_now({.key = "refused", .type = "work"});
      ADD_FAILURE() << "a job was taken during the outage";
    } catch (const StoreError& error) {
      EXPECT_EQ(std::string{error.what()}.find(server->password()), std::string::npos) << error.what();
    }
  }

  void expect_one_catch_up(TimePoint failed, TimePoint mended) {
    const auto ticks = [&] { return events({.kind = "start", .job = "tick"}); };
    await_that("a run after the outage", [&] { return ticks().back().scheduled_time > mended; });
    const auto was_missed = [&](const Event& tick) {
      return tick.scheduled_time > failed && tick.scheduled_time <= mended;
    };
    // A claim that read the time while the server was read-only may commit after it is mended, and so needs a second.
    EXPECT_LE(std::ranges::count_if(ticks(), was_missed), 2);
    for (const Event& tick : ticks()) EXPECT_EQ(tick.attempt, 1) << tick;
  }

  /// The network fails just as a node is about to commit a claim.
  void fall_silent_in_mid_transaction(bool commit_arrives) {
    SilentProxy proxy{server->port()};
    node_url = replaced(url, address(server->port()), address(proxy.port())) + "&timeout=1500ms";
    Process& a = start("a", {"freeze=claim"});
    schedule_now({.key = "job", .type = "work", .at_most_once = true});
    a.await_frozen();
    proxy.to_client = 0;
    if (!commit_arrives) proxy.to_server = 0;
    a.thaw();
    await({"store_failed", "a"});
    proxy.to_client = proxy.to_server = INT64_MAX;

    await({"succeeded", "a", "job"});
    expect_at_work("a");
    EXPECT_EQ(events({.kind = "start", .job = "job"}).size(), 1);
    EXPECT_EQ(attempts_at("job"), "1 succeeded");
  }
};

TEST_F(Outage, S21_TheServerRestarts) {
  ride_out([&] { server->stop(); }, [&] { server->start(); });
}

TEST_F(Outage, S21_TheServerTurnsReadOnly) {
  ride_out([&] { server->set_read_only(true); }, [&] { server->set_read_only(false); });
}

TEST_F(Outage, TheServerFallsSilentBeforeACommit) { fall_silent_in_mid_transaction(false); }
TEST_F(Outage, TheServerFallsSilentAfterACommit) { fall_silent_in_mid_transaction(true); }

TEST_F(Outage, AWrongPasswordIsAnErrorThatDoesNotHoldIt) {
  node_url = replaced(url, server->password(), server->password() + "-mistyped");
  spawn("a");
  await_that("an error", [&] { return !journal().empty(); });
  const Event refusal = journal().front();
  EXPECT_NE(refusal.kind, "ready");
  EXPECT_NE(refusal.text.find("127.0.0.1"), std::string::npos) << refusal;
  EXPECT_EQ(refusal.text.find("mistyped"), std::string::npos) << refusal;
}

}  // namespace
}  // namespace tickwork::cluster
