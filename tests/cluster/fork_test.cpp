// What a child of fork() gets, and what it can do.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <tickwork/open_store.hpp>

#include "cluster/cluster.hpp"

namespace tickwork::cluster {
namespace {

TEST_F(Cluster, AChildThatExecsInheritsNoDescriptor) {
  start("a");
  schedule_now({.key = "job", .type = "fork", .data = {{"exec", true}}});
  const std::filesystem::path child = "/proc/" + await({"forked"}).text;
  // The loader has files of its own open for a moment.
  await_that("cat to have only its three standard descriptors", [&] {
    std::string program;
    std::ifstream{child / "comm"} >> program;
    return program == "cat" && std::distance(std::filesystem::directory_iterator{child / "fd"}, {}) == 3;
  });
}

class ParentIsKilled : public Cluster, public testing::WithParamInterface<bool> {};

TEST_P(ParentIsKilled, ItsChildDoesNotKeepItAlive) {
  Process& a = start("a", {"lease=300"});
  schedule_now({.key = "job", .type = "fork", .data = {{"exec", GetParam()}, {"hold", 1}}});
  const std::filesystem::path child = "/proc/" + await({"forked"}).text;
  a.kill();
  start("b");
  await({"succeeded", "b"});
  EXPECT_EQ(attempts_at("job"), "1 interrupted, 2 succeeded");
  EXPECT_TRUE(std::filesystem::exists(child / "fd/0"));
}

INSTANTIATE_TEST_SUITE_P(Cluster, ParentIsKilled, testing::Bool(),
                         [](const auto& test) { return test.param ? "Exec" : "NoExec"; });

TEST_F(Cluster, ASignalToAChildEndsTheChildAndNotTheScheduler) {
  Process& a = start("a");
  schedule_now({.key = "job", .type = "fork", .data = {{"terminate", true}}});
  ASSERT_EQ(await({"reaped"}).text, std::to_string(SIGTERM));
  expect_at_work("a");
  EXPECT_TRUE(events({"draining"}).empty());
  shut_down(a);
}

TEST_F(ServerCluster, AChildCanOpenTheSameStoreForItself) {
  start("a", {"twin=" + url});
  for (const char* node : {"twin", "a"}) expect_at_work(node);
  EXPECT_EQ(client.status().nodes.size(), 2);
}

TEST_F(SQLiteCluster, AChildCanOpenAnotherFile) {
  start("a", {"twin=" + url + "-other"});
  await({"ready", "twin"});
  expect_at_work("a");
}

// SQLite would take the parent's locks for the child's own, and the parent could then delete the log under it.
TEST_F(SQLiteCluster, AChildIsRefusedAFileThatItsParentHadOpen) {
  start("a", {"twin=" + url});
  await_that("the child", [&] { return !events({.node = "twin"}).empty(); });
  const Event refusal = events({.node = "twin"}).front();
  EXPECT_EQ(refusal.kind, "error");
  EXPECT_NE(refusal.text.find("fork"), std::string::npos) << refusal;
  expect_at_work("a");
}

TEST_F(SQLiteCluster, AChildIsRefusedTheStoreThatItInherited) {
  auto store = open_store(url + "-other");
  const pid_t child = ::fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    try {
      store->begin(Access::write);
      ::_exit(1);
    } catch (const StoreError&) {
      store.reset();
      ::_exit(0);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "jobs.db-other-wal"));
  EXPECT_NO_THROW(Scheduler{store}.add_job({.key = "job", .type = "work"}));
}

}  // namespace
}  // namespace tickwork::cluster
