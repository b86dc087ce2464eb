#include <csignal>

#include "program.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

namespace tickwork {
namespace {

class CliOnAServer : public Cli {
 protected:
  /// Returns all that was printed on the way.
  std::string move_to(const std::string& url) {
    ok({"add", "a", "--in", "0s", "--keep", "--", "echo", "hello"});
    ok({"crontab", put_text(home / "table", "@yearly b\n")});
    auto daemon = start_daemon();
    awaited_runs(1);
    daemon.reset();
    ok({"export", "backup"});

    variables["TICKWORK_STORE"] = url;
    const Ended missing = run({"list"});
    EXPECT_EQ(missing.status, 1);
    ok({"import", "backup"});
    if (HasFailure()) return {};
    EXPECT_EQ(ok({"export"}), text_of(home / "backup"));
    daemon = start_daemon();
    ok({"trigger", "a"});
    EXPECT_EQ(output_in(awaited_runs(2).at(0)), "hello\n");
    daemon->signal(SIGTERM);
    return missing.err + daemon->wait().err + ok({"status"}) + run({"import", "backup"}).err;
  }
};

#if WITH_POSTGRES
TEST_F(CliOnAServer, MovesAScheduleToPostgres) {
  PostgresServer server;
  EXPECT_FALSE(mentions(move_to(server.url()), std::string{PostgresServer::password}));
}
#endif

#if WITH_REDIS
TEST_F(CliOnAServer, MovesAScheduleToRedis) {
  RedisServer server;
  EXPECT_TRUE(mentions(move_to(server.url()), "already exists"));
}
#endif

}  // namespace
}  // namespace tickwork
