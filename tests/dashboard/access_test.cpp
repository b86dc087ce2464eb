// Who may ask what, and the bounds on a client.

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "served.hpp"

namespace tickwork::test {
namespace {

using namespace std::chrono_literals;
using DashboardAccess = Served;

std::vector<int> listening_sockets() {
  std::vector<int> found;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    int listens = 0;
    socklen_t size = sizeof listens;
    if (::getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens)
      found.push_back(descriptor);
  }
  return found;
}

TEST_F(DashboardAccess, S32_NoPortIsOpenUnlessAskedAndThenOnlyOnLoopback) {
  const auto inherited = listening_sockets();
  run_shop(rig, 1h);
  EXPECT_EQ(listening_sockets(), inherited);

  serve();
  ASSERT_EQ(listening_sockets().size(), inherited.size() + 1);
  EXPECT_EQ(dashboard->url(), "http://127.0.0.1:" + std::to_string(port()) + '/');
  EXPECT_THROW(Client(port(), "127.0.0.2"), std::system_error) << "it listens on every address";
  for (const int descriptor : listening_sockets()) {
    EXPECT_TRUE(std::ranges::count(inherited, descriptor) != 0 || (::fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0);
  }

  Client idle{port()};
  dashboard.reset();
  EXPECT_EQ(idle.receive().status, 0);
  EXPECT_EQ(listening_sockets(), inherited);
}

TEST_F(DashboardAccess, S32_NeedsATokenEvenFromLoopback) {
  serve({.token = "right-token", .writable = true});
  for (const std::string& header : {std::string{}, bearer(""), bearer("right"), bearer("right-tokenright-token"),
                                    bearer("RIGHT-TOKEN"), std::string{"Authorization: Basic right-token\r\n"}}) {
    for (const char* path : question_paths) EXPECT_EQ(fetch(port(), "GET", path, header).status, 401) << path << header;
    for (const char* path : action_paths) EXPECT_EQ(fetch(port(), "POST", path, header).status, 401) << path << header;
  }
  EXPECT_EQ(fetch(port(), "GET", "/api/jobs?token=right-token").status, 401);
  EXPECT_EQ(fetch(port(), "GET", "/../CMakeLists.txt").status, 401);
  EXPECT_EQ(rig.watched->reads + rig.watched->writes, 0);
  EXPECT_EQ(fetch(port(), "GET", "/api/jobs", "authorization: bearer right-token\r\n").status, 200);
  for (const char* path : {"/", "/app.js", "/frame.css", "/icon.svg", "/healthz"}) {
    const Reply reply = fetch(port(), "GET", path);
    EXPECT_EQ(reply.status, 200) << path;
    EXPECT_TRUE(reply.headers.at("content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
    EXPECT_EQ(reply.headers.at("referrer-policy"), "no-referrer");
  }
}

TEST_F(DashboardAccess, S32_IsReadOnlyUntilToldOtherwise) {
  run_shop(rig, 1h);
  serve();
  for (const char* path : action_paths) EXPECT_EQ(ask("POST", path).status, 403) << path;
  EXPECT_EQ(rig.watched->writes, 0);
}

TEST_F(DashboardAccess, S32_AGetChangesNothingAndNothingCreatesOrEditsAJob) {
  run_shop(rig, 1h);
  serve({.writable = true});
  for (const char* path : question_paths) {
    EXPECT_EQ(ask("GET", path).status, 200) << path;
    for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) EXPECT_EQ(ask(method, path).status, 405) << path;
  }
  for (const char* path : action_paths) {
    for (const char* method : {"GET", "HEAD"}) EXPECT_EQ(ask(method, path).status, 405) << path;
  }
  EXPECT_EQ(ask("POST", "/api/job/run?name=poll-orders&data=x").status, 400);
  EXPECT_EQ(rig.watched->writes, 0);
}

TEST_F(DashboardAccess, RefusesOtherHostNamesAndOrigins) {
  serve({.hosts = {"Jobs.example.com"}});
  for (const std::string host : {"localhost:1", "[::1]:80", "127.0.0.1", "jobs.EXAMPLE.com:443"}) {
    std::string headers = "Host: " + host + "\r\n";
    headers += "Origin: https://" + host + "\r\n";
    EXPECT_EQ(ask("GET", "/api/jobs", headers).status, 200) << host;
  }
  for (const char* path : {"/", "/healthz", "/api/jobs"}) {
    for (const std::string host : {"other.example", "localhost.other.example", "localhost:x", ""}) {
      EXPECT_EQ(ask("GET", path, "Host: " + host + "\r\n").status, 403) << host;
    }
    for (const std::string origin : {"http://other.example", "null", "http://127.0.0.1:1", ""}) {
      EXPECT_EQ(ask("GET", path, "Origin: " + origin + "\r\n").status, 403) << origin;
    }
  }
}

TEST_F(DashboardAccess, TheLinkHoldsARandomTokenButNeverAChosenOne) {
  ::setenv("TICKWORK_TOKEN", "from-a-file\r\n", 1);
  serve();
  EXPECT_EQ(dashboard->token(), "from-a-file");
  EXPECT_EQ(dashboard->link(), dashboard->url());

  ::setenv("TICKWORK_TOKEN", "", 1);
  serve();
  const std::string first = dashboard->token();
  EXPECT_EQ(first.size(), 32U);
  EXPECT_EQ(dashboard->link(), dashboard->url() + "#token=" + first);
  serve();
  EXPECT_NE(dashboard->token(), first);
}

TEST_F(DashboardAccess, RefusesBadOptionsAndATakenPort) {
  EXPECT_THROW(serve({.address = "my-laptop"}), InvalidArgument);
  EXPECT_THROW(serve({.token = "two words"}), InvalidArgument);
  EXPECT_THROW(serve({.hosts = {"https://jobs.example.com"}}), InvalidArgument);
  EXPECT_THROW(serve({.max_connections = 0}), InvalidArgument);
  EXPECT_THROW(serve({.client_timeout = 0s}), InvalidArgument);
  serve();
  EXPECT_THROW(Dashboard(rig.onlooker, {.port = port()}), Error);
}

TEST_F(DashboardAccess, HidesJobDataUnlessEnabled) {
  run_shop(rig, 1h);
  run_awkward_jobs(rig);
  rig.worker.add_job({"next", "unknown"});
  rig.worker.schedule_job({.key = "first", .type = "ok", .follow_ups = {{"next"}}}, SimpleTrigger::after(0s));
  rig.clock->settle();
  const std::vector<std::string> with_data{"/api/job?name=fetch-rates", "/api/triggers?name=rebuild-search-index",
                                           "/api/failed", "/api/job?name=" + percent_encoded(awkward_keys()[1].name)};
  serve();
  for (const char* path : question_paths) EXPECT_EQ(ask("GET", path).body.find(secret), std::string::npos) << path;
  for (const auto& path : with_data) EXPECT_EQ(to_json(get(path)).find(secret), std::string::npos) << path;
  EXPECT_EQ(to_json(get("/api/triggers?name=next")).find("\"previous\""), std::string::npos);

  serve({.show_data = true});
  for (const auto& path : with_data) EXPECT_NE(to_json(get(path)).find(secret), std::string::npos) << path;
  EXPECT_NE(to_json(get("/api/triggers?name=next")).find("\"previous\""), std::string::npos);
}

TEST_F(DashboardAccess, BoundsTheSizeOfARequestAndRefusesWhatIsNotOne) {
  serve();
  EXPECT_EQ(ask("GET", "/", "Padding: " + std::string(40'000, 'x') + "\r\n").status, 431);
  EXPECT_EQ(fetch(port(), "POST", "/api/job/run", "", std::string(100'000, 'x')).status, 413);
  EXPECT_EQ(ask("GET", "/api/jobs?search=%zz").status, 400);
  Client client{port()};
  client.send("hello\r\n\r\n");
  EXPECT_EQ(client.receive().status, 400);
  EXPECT_EQ(client.receive().status, 0);
}

TEST_F(DashboardAccess, KeepsAConnectionForManyRequests) {
  serve();
  Client client{port()};
  client.send("HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\nGET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_NE(client.receive(false).headers.at("content-length"), "0");
  EXPECT_EQ(client.receive().body, "{\"ok\":true}\n");
}

TEST_F(DashboardAccess, DropsAClientThatTakesTooLong) {
  serve({.client_timeout = 50ms});
  Client client{port()};
  client.send("GET / HTTP/1.1\r\n");
  EXPECT_EQ(client.receive().status, 0);
}

TEST_F(DashboardAccess, SlowClientsDelayNoFiringAndLockNobodyOut) {
  rig.worker.schedule_job({"tick", "ok"}, SimpleTrigger::every(1min));
  rig.worker.start();
  serve({.max_connections = 4, .client_timeout = 24h});
  std::deque<Client> slow;
  for (int i = 0; i < 12; ++i) slow.emplace_back(port()).send("GET /api/jobs HTTP/1.1\r\n");
  EXPECT_EQ(slow.front().receive().status, 0);

  std::string unread;
  for (int i = 0; i < 1000; ++i) unread += "GET /views.css HTTP/1.1\r\nHost: localhost\r\n\r\n";
  slow.emplace_back(port()).send(unread);
  rig.clock->advance(9min);
  const auto total = get("/api/activity").get<JobData>("total");
  EXPECT_EQ(total.get<int>("runs"), 10);
  EXPECT_EQ(total.get<double>("max_lateness_seconds"), 0);
}

}  // namespace
}  // namespace tickwork::test
