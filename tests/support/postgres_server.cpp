#include "support/postgres_server.hpp"

#include <libpq-fe.h>

#include <csignal>
#include <fstream>
#include <memory>
#include <sstream>
#include <thread>

#include "postgres/server_process.hpp"

namespace tickwork {
namespace {

constexpr std::chrono::milliseconds probe_interval{10};
constexpr std::chrono::minutes patience{2};

std::string program(const char* name) { return std::filesystem::path{TICKWORK_POSTGRES_PROGRAMS} / name; }

/// Each backend leads a session of its own, so no signal to a group reaches them.
std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    std::string status;
    std::getline(std::ifstream{entry.path() / "stat"}, status);
    std::istringstream after_name{status.substr(status.rfind(')') + 1)};
    char state = 0;
    pid_t its_parent = 0;
    if (after_name >> state >> its_parent && its_parent == parent) children.push_back(std::stoi(status));
  }
  return children;
}

}  // namespace

PostgresServer::PostgresServer(bool durable) : durable_{durable} {
  const std::filesystem::path& folder = folder_.path();
  std::ofstream{folder / "password"} << password << '\n';
  give_to_server_user(folder);
  give_to_server_user(folder / "password");
  ServerProcess initdb =
      start_server_process({program("initdb"), "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256",
                            "--pgdata=data", "--pwfile=password", "--username=" + std::string{user}},
                           folder, SIGKILL);
  if (initdb.exit_status.get() != 0) fail("initdb failed");

  // Another process may take the port before the server does.
  for (int tries = 0; tries < 10; ++tries) {
    port_ = free_loopback_port();
    if (try_to_start()) return;
  }
  fail("PostgreSQL did not start");
}

PostgresServer::~PostgresServer() { end_with(SIGQUIT); }

std::string PostgresServer::database_url() const {
  return "postgresql://" + std::string{user} + ":" + std::string{password} + "@127.0.0.1:" + std::to_string(port_) +
         "/postgres";
}

std::string PostgresServer::url() { return database_url() + "?schema=test_" + std::to_string(++schemas_); }

bool PostgresServer::try_to_start() {
  ServerProcess server = start_server_process(
      {program("postgres"), "-D", "data", "--port=" + std::to_string(port_), "--listen_addresses=127.0.0.1",
       "--unix_socket_directories=", "--dynamic_shared_memory_type=mmap", durable_ ? "--fsync=on" : "--fsync=off"},
      folder_.path(), SIGQUIT);
  pid_ = server.pid;
  exit_status_ = std::move(server.exit_status);

  // The server's own file says when it is ready, where a ping might reach another that took the port.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (exit_status_.wait_for(probe_interval) == std::future_status::timeout) {
    std::string state;
    std::getline(std::ifstream{folder_.path() / "data/postmaster.pid"}, state, '\0');
    if (state.starts_with(std::to_string(pid_) + "\n") && state.find("\nready") != std::string::npos) return true;
    if (std::chrono::steady_clock::now() > deadline) end_with(SIGQUIT);
  }
  pid_ = 0;
  return false;
}

void PostgresServer::start() {
  // It refuses to start until the last process of a killed server has gone.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (pid_ == 0 && !try_to_start()) {
    if (std::chrono::steady_clock::now() > deadline) fail("PostgreSQL did not start again");
  }
}

void PostgresServer::end_with(int signal) {
  if (pid_ == 0) return;
  if (exit_status_.wait_for(std::chrono::seconds{0}) == std::future_status::timeout) ::kill(pid_, signal);
  exit_status_.wait();
  pid_ = 0;
}

void PostgresServer::stop() { end_with(SIGINT); }

void PostgresServer::kill() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGSTOP);
  for (const pid_t child : children_of(pid_)) ::kill(child, SIGKILL);
  end_with(SIGKILL);
}

void PostgresServer::set_read_only(bool read_only) {
  const std::string value = read_only ? "on" : "off";
  sql("ALTER SYSTEM SET default_transaction_read_only = " + value);
  sql("SELECT pg_reload_conf()");
  // The server signals its sessions before it accepts the next one.
  while (sql("SHOW default_transaction_read_only") != value) std::this_thread::sleep_for(probe_interval);
}

std::string PostgresServer::sql(const std::string& statements) const {
  const std::unique_ptr<PGconn, decltype(&PQfinish)> session{PQconnectdb(database_url().c_str()), PQfinish};
  const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(session.get(), statements.c_str()), PQclear};
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    throw std::runtime_error{statements + ": " + PQerrorMessage(session.get())};
  }
  return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

void PostgresServer::fail(const std::string& what) const {
  std::string log;
  std::getline(std::ifstream{folder_.path() / "log"}, log, '\0');
  throw std::runtime_error{what + ":\n" + log};
}

}  // namespace tickwork
