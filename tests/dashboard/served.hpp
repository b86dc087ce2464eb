#pragma once

#include <gtest/gtest.h>

#include <tickwork/dashboard.hpp>

#include "http_client.hpp"
#include "shop.hpp"

namespace tickwork::test {

inline constexpr std::array question_paths{"/api/status",
                                           "/api/activity",
                                           "/api/running",
                                           "/api/upcoming",
                                           "/api/jobs",
                                           "/api/timeline",
                                           "/api/runs",
                                           "/api/failed",
                                           "/api/rejected",
                                           "/metrics",
                                           "/api/job?name=rebuild-search-index",
                                           "/api/triggers?name=rebuild-search-index"};

inline constexpr std::array action_paths{
    "/api/job/pause?name=poll-orders",      "/api/job/resume?name=poll-orders", "/api/job/run?name=poll-orders",
    "/api/job/interrupt?name=poll-orders",  "/api/job/delete?name=poll-orders", "/api/trigger/pause?name=poll-orders",
    "/api/trigger/resume?name=poll-orders", "/api/firing/interrupt?fire_id=1",  "/api/firing/retry?fire_id=1"};

/// A dashboard on a free port of loopback, for the rig's onlooker.
class Served : public testing::Test {
 protected:
  void serve(DashboardOptions options = {}) {
    options.port = 0;
    dashboard.emplace(rig.onlooker, options);
  }
  std::uint16_t port() const { return dashboard->port(); }
  Reply ask(const std::string& method, const std::string& target, const std::string& headers = {}) const {
    return fetch(port(), method, target, bearer(dashboard->token()) + headers);
  }
  JobData get(const std::string& target) const {
    const Reply reply = ask("GET", target);
    EXPECT_EQ(reply.status, 200) << target << ": " << reply.body;
    return reply.json();
  }

  Rig rig{{.threads = 4, .poll_interval = std::chrono::minutes{1}}};
  std::optional<Dashboard> dashboard;
};

}  // namespace tickwork::test
