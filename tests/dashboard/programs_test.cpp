// The programs that serve the dashboard.

#include <gtest/gtest.h>

#include "child.hpp"
#include "http_client.hpp"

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

}  // namespace
}  // namespace tickwork::test
