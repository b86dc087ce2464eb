#include <fstream>
#include <iomanip>
#include <tickwork/testing/store_conformance.hpp>

#include "postgres/fixture.hpp"
#include "postgres/server_process.hpp"

namespace tickwork::postgres_test {

TICKWORK_STORE_CONFORMANCE(Postgres, [] { return open_store(server().url()); });

#ifdef TICKWORK_PGBOUNCER
namespace {

/// A PgBouncer in front of the server, with a database for each of its modes.
class Bouncer {
 public:
  Bouncer() {
    std::ofstream settings{folder_.path() / "pgbouncer.ini"};
    settings << "[databases]\n";
    for (const char* mode : {"session", "transaction"}) {
      settings << mode << " = host=127.0.0.1 dbname=postgres port=" << server().port() << " pool_mode=" << mode << '\n';
    }
    settings << "[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = " << port_
             << "\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
             << std::flush;
    std::ofstream{folder_.path() / "users"} << std::quoted(PostgresServer::user) << ' '
                                            << std::quoted(PostgresServer::password) << '\n';
    for (const char* name : {".", "pgbouncer.ini", "users"}) give_to_server_user(folder_.path() / name);
    process_ = start_server_process({TICKWORK_PGBOUNCER, "pgbouncer.ini"}, folder_.path(), SIGKILL);
    EXPECT_TRUE(eventually(
        [&] { return Client{with_port(server().database_url(), port_) + "?dbname=session"}.run("SELECT 1"); }));
  }
  ~Bouncer() { ::kill(process_.pid, SIGKILL); }

  std::uint16_t port() const { return port_; }

 private:
  TempDir folder_;
  std::uint16_t port_ = free_loopback_port();
  ServerProcess process_{};
};

std::shared_ptr<JobStore> behind_bouncer(const std::string& parameters) {
  static const Bouncer bouncer;
  return open_store(with_port(server().url(), bouncer.port()) + parameters);
}

}  // namespace

TICKWORK_STORE_CONFORMANCE(PgBouncerSessions, [] { return behind_bouncer("&dbname=session"); });
TICKWORK_STORE_CONFORMANCE(PgBouncerTransactions, [] { return behind_bouncer("&dbname=transaction&listen=off"); });
#endif

}  // namespace tickwork::postgres_test
