#include <csignal>

#include "program.hpp"

namespace tickwork {
namespace {

/// Says that it has started, and waits for the file "go", or for its folder to be removed.
constexpr const char* held_script =
    "echo $$ >>started; while [ ! -e go ] && [ -e started ]; do sleep 0.05; done; echo done";

TEST_F(Cli, RunsACommandAsGivenAndWithoutOurCredentials) {
  variables["TICKWORK_STORE"] = "sqlite:secret.db";
  variables["PGPASSWORD"] = "secret";
  const auto daemon = start_daemon();
  put_script(home / "job", R"(printf '<%s>' "$@" "$A"; env | grep -c secret; exit 0)");
  ok({"add", "a", "--in", "0s", "-e", "A=[1,2]", "--", "./job", "--help", "[a,b]", "", "--", "$HOME", "a b"});
  EXPECT_EQ(output_in(awaited_runs(1).at(0)), "<--help><[a,b]><><--><$HOME><a b><[1,2]>0\n");
}

TEST_F(Cli, AFailureIsKeptFollowedAndRetried) {
  ok({"add", "a", "--in", "0s", "--", "sh", "-c", "echo try $TICKWORK_ATTEMPT; test -e fixed"});
  Program follower{home, variables, {"history", "--follow", "--output"}};
  const auto daemon = start_daemon();
  follower.await_text("try 1");
  EXPECT_EQ(items("failures", {"list", "--failed"}).at(0).get<JobData>("result").get<int>("exit_status"), 1);
  put_text(home / "fixed", "");
  ok({"retry", "a"});
  follower.await_text("try 2");
  EXPECT_EQ(field(items("runs", {"history", "a"}).at(0), "outcome"), "succeeded");
}

TEST_F(Cli, ATimeOutOrAnInterruptEndsTheGroup) {
  const auto daemon = start_daemon();
  ok({"add", "a", "--in", "0s", "--", "sh", "-c", "sleep 1000 & echo $! >pid; wait"});
  const std::string grandchild = awaited_line(home / "pid");
  ok({"interrupt", "a"});
  EXPECT_EQ(field(awaited_runs(1).at(0), "outcome"), "cancelled");
  await([&] { return process_has_ended(grandchild); });
  ok({"add", "b", "--in", "0s", "--timeout", "200ms", "--", "sleep", "1000"});
  EXPECT_EQ(field(awaited_runs(2).at(0), "outcome"), "timed_out");
}

TEST_F(Cli, SigtermDrains) {
  ok({"add", "a", "--in", "0s", "--", "sh", "-c", held_script});
  const auto daemon = start_daemon();
  awaited_line(home / "started");
  daemon->signal(SIGTERM);
  daemon->await_text("waiting for the commands");
  put_text(home / "go", "");
  const Ended ended = daemon->wait();
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.out, "");
  EXPECT_EQ(output_in(items("runs", {"history"}).at(0)), "done\n");
}

TEST_F(Cli, ASecondSignalOrTheGraceStopsTheCommands) {
  for (const Words& options : {Words{}, {"--grace", "10ms"}}) {
    ok({"add", "a", "--in", "0s", "--", "sh", "-c", held_script});
    const auto daemon = start_daemon(options);
    const std::string pid = awaited_line(home / "started");
    daemon->signal(SIGTERM);
    daemon->await_text("waiting for the commands");
    if (options.empty()) daemon->signal(SIGINT);
    EXPECT_EQ(daemon->wait().status, 0);
    EXPECT_TRUE(process_has_ended(pid));
    EXPECT_EQ(field(items("runs", {"history"}).at(0), "outcome"), "interrupted");
    std::filesystem::remove(home / "started");
  }
}

TEST_F(Cli, AfterACrashOnlyWhatAskedForItRunsAgain) {
  ok({"add", "once", "--in", "0s", "--", "sh", "-c", held_script});
  ok({"add", "again", "--in", "0s", "--at-least-once", "--", "sh", "-c", held_script});
  auto daemon = start_daemon();
  await([&] { return std::ranges::count(text_of(home / "started"), '\n') == 2; });
  daemon.reset();
  daemon = start_daemon();
  put_text(home / "go", "");
  EXPECT_EQ(field(awaited_runs(3).at(0), "job"), "again");
  EXPECT_EQ(items("runs", {"history", "--outcome", "interrupted"}).size(), 2);
  EXPECT_EQ(json({"status"}).get<int>("firings"), 0);
}

TEST_F(Cli, LongCommandsDoNotStarveTheOthers) {
  std::string table = "HOME=" + home.native() + '\n';
  for (int i = 0; i < 40; ++i) table += "@reboot echo >>started; exec sleep 200\n";
  const auto daemon = start_daemon({"--crontab", put_text(home / "table", table), "--grace", "0s"});
  await([&] { return text_of(home / "started").size() == 40; });
  ok({"add", "quick", "--in", "0s", "--", "true"});
  EXPECT_EQ(field(awaited_runs(1).at(0), "job"), "quick");
  daemon->signal(SIGTERM);
  EXPECT_EQ(daemon->wait().status, 0);
}

TEST_F(Cli, ACommandsGroupDiesWithTheDaemon) {
  ok({"add", "a", "--in", "0s", "--", "sh", "-c", "trap '' TERM; sleep 200 & echo $! >child; echo $$ >leader; wait"});
  auto daemon = start_daemon();
  const std::string leader = awaited_line(home / "leader");
  const std::string child = awaited_line(home / "child");
  EXPECT_EQ(items("firings", {"list", "--running"}).size(), 1);
  EXPECT_FALSE(process_has_ended(child));
  daemon.reset();
  await([&] { return process_has_ended(leader) && process_has_ended(child); });
}

}  // namespace
}  // namespace tickwork
