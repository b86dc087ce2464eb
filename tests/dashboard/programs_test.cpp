// The programs that serve the dashboard.

#include <gtest/gtest.h>

#include <fstream>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>

#include "child.hpp"
#include "http_client.hpp"
#include "support/temp_dir.hpp"

namespace tickwork::test {
namespace {

/// What a program's start-up link says.
struct Link {
  explicit Link(Child& program) {
    const std::string rest = program.text_after("http://127.0.0.1:");
    port = static_cast<std::uint16_t>(std::stoi(rest));
    token = rest.substr(rest.find("#token=") + 7, 32);
  }

  Reply ask(const std::string& method, const std::string& target) const {
    return fetch(port, method, target, bearer(token));
  }

  std::uint16_t port = 0;
  std::string token;
};

#ifdef SAMPLE_PROGRAM
TEST(DashboardPrograms, TheSampleServesItsJobs) {
  ::unsetenv("TICKWORK_TOKEN");
  Child sample{{SAMPLE_PROGRAM}};
  EXPECT_NE(Link{sample}.ask("GET", "/api/jobs").body.find("poll-orders"), std::string::npos);
}
#endif

#ifdef CLI_PROGRAM
class DashboardCommand : public testing::Test {
 protected:
  DashboardCommand() {
    ::unsetenv("TICKWORK_TOKEN");
    Scheduler{open_store(store)}.add_job({"stored", "report"});
  }

  TempDir folder;
  std::string store = "sqlite:" + (folder.path() / "jobs.db").string();
};

TEST_F(DashboardCommand, S32_ServesAStoreReadOnlyBehindAToken) {
  Child command{{CLI_PROGRAM, "dashboard", "--store", store, "--port", "0"}};
  const Link link{command};
  EXPECT_EQ(fetch(link.port, "GET", "/api/jobs").status, 401);
  for (const char* path : {"/api/jobs", "/api/timeline", "/api/job?name=stored"}) {
    EXPECT_NE(link.ask("GET", path).body.find("stored"), std::string::npos) << path;
  }
  EXPECT_NE(link.ask("GET", "/metrics").body.find("tickwork_jobs 1\n"), std::string::npos);
  EXPECT_EQ(link.ask("POST", "/api/job/delete?name=stored").status, 403);
  EXPECT_EQ(command.stop(), 0);
}

TEST_F(DashboardCommand, ACrontabsCommandsAreJobData) {
  const std::string table = (folder.path() / "table").string();
  std::ofstream{table} << "0 3 * * * backup --password hunter2\n";
  ASSERT_EQ(Child({CLI_PROGRAM, "crontab", "--store", store, table}).wait(), 0);
  for (const bool is_shown : {false, true}) {
    Child command{{CLI_PROGRAM, "dashboard", "--store", store, "--port", "0", is_shown ? "--show-data" : "--writable"}};
    const Link link{command};
    for (const char* path : {"/api/jobs", "/api/timeline"}) {
      const std::string body = link.ask("GET", path).body;
      EXPECT_NE(body.find("backup-"), std::string::npos) << body;
      EXPECT_EQ(body.find("hunter2") != std::string::npos, is_shown) << body;
    }
  }
}

TEST_F(DashboardCommand, RunServesItTooAndKeepsAChosenTokenToItself) {
  ::setenv("TICKWORK_TOKEN", "chosen", 1);
  Child command{{CLI_PROGRAM, "run", "--quiet", "--store", store, "--dashboard", "--port", "0", "--writable"}};
  ::unsetenv("TICKWORK_TOKEN");
  const std::string rest = command.text_after("http://127.0.0.1:");
  const auto port = static_cast<std::uint16_t>(std::stoi(rest));
  EXPECT_EQ(rest, std::to_string(port) + '/');
  EXPECT_EQ(fetch(port, "POST", "/api/job/delete?name=stored", bearer("chosen")).status, 200);
  EXPECT_EQ(command.stop(), 0);
}
#endif

}  // namespace
}  // namespace tickwork::test
