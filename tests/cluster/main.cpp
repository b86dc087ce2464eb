// cluster_tests sqlite|postgres|redis [GoogleTest options]

#include "cluster/cluster.hpp"
#include "support/postgres_server.hpp"
#include "support/redis_server.hpp"

namespace tickwork::cluster {
namespace {

template <class Real>
class ServerOf final : public Server {
 public:
  template <class Options>
  explicit ServerOf(Options options) : real_{std::move(options)} {}

  std::string url() override { return real_.url(); }
  std::uint16_t port() const override { return static_cast<std::uint16_t>(real_.port()); }
  std::string password() const override { return std::string{Real::password}; }
  void start() override { real_.start(); }
  void stop() override { real_.stop(); }
  void kill() override { real_.kill(); }
  void set_read_only(bool read_only) override { real_.set_read_only(read_only); }

 private:
  Real real_;
};

std::string store_kind;
std::weak_ptr<Server> the_shared_server;

/// Null for a kind that has no server here.
std::shared_ptr<Server> new_server([[maybe_unused]] bool durable) {
#ifdef TICKWORK_TEST_POSTGRES
  if (store_kind == "postgres") return std::make_shared<ServerOf<PostgresServer>>(durable);
#endif
#ifdef TICKWORK_TEST_REDIS
  if (store_kind == "redis") return std::make_shared<ServerOf<RedisServer>>(RedisServer::Options{.durable = durable});
#endif
  return nullptr;
}

int run_tests_on(const std::string& kind) {
  if (kind != "sqlite" && kind != "postgres" && kind != "redis") {
    std::cerr << "usage: cluster_tests sqlite|postgres|redis [GoogleTest options]\n";
    return 2;
  }
  store_kind = kind;
  const std::shared_ptr<Server> server = new_server(false);
  the_shared_server = server;
  if (!server && kind != "sqlite") {
    std::cerr << "this build has no " << kind << " server to test\n";
    return 77;
  }
  const std::string filter = GTEST_FLAG_GET(filter);
  GTEST_FLAG_SET(filter, filter + (filter.find('-') == std::string::npos ? "-" : ":") +
                             (server ? "SQLiteCluster.*" : "ServerCluster.*:Outage.*"));
  return RUN_ALL_TESTS();
}

}  // namespace

std::shared_ptr<Server> shared_server() { return the_shared_server.lock(); }
std::shared_ptr<Server> new_durable_server() { return new_server(true); }

}  // namespace tickwork::cluster

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return tickwork::cluster::run_tests_on(argc == 2 ? argv[1] : "");
}
