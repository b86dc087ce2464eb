#include <fstream>
#include <iomanip>
#include <tickwork/testing/store_conformance.hpp>

#include "postgres/fixture.hpp"
#include "postgres/server_process.hpp"

namespace tickwork::postgres_test {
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

conformance::Subject subject_at(std::uint16_t port, const std::string& parameters) {
  const std::string direct = server().url();
  const std::string schema = direct.substr(direct.rfind('=') + 1);
  const auto open = [url = with_port(direct, port) + parameters] { return open_store(url); };
  const auto enqueue = [schema](std::string_view text) {
    std::string hex;
    for (const unsigned char byte : std::vector<unsigned char>(text.begin(), text.end())) {
      hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    server().sql("SELECT " + schema + ".enqueue_bytes('\\x" + hex + "')");
  };
  return {open(), open, enqueue};
}

conformance::Subject behind_bouncer(const std::string& parameters) {
  if (!std::filesystem::exists(TICKWORK_PGBOUNCER)) return {};
  static const Bouncer bouncer;
  return subject_at(bouncer.port(), parameters);
}

}  // namespace

TICKWORK_STORE_CONFORMANCE(Postgres, [] { return subject_at(server().port(), ""); });
TICKWORK_STORE_CONFORMANCE(PgBouncerSessions, [] { return behind_bouncer("&dbname=session"); });
TICKWORK_STORE_CONFORMANCE(PgBouncerTransactions, [] { return behind_bouncer("&dbname=transaction&listen=off"); });

}  // namespace tickwork::postgres_test
