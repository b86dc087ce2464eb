#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork {

class Scheduler;

struct DashboardOptions {
  static constexpr std::uint16_t default_port = 8425;

  /// An IP address of this machine. It speaks plain HTTP, so beyond loopback put a TLS proxy in front.
  std::string address = "127.0.0.1";
  /// Zero takes any free port.
  std::uint16_t port = default_port;
  /// What clients must present. Empty means the variable TICKWORK_TOKEN, or failing that a random one.
  std::string token{};
  /// Allows pause, resume, run now, interrupt, retry and delete. Nothing allows creating or editing a job.
  bool writable = false;
  /// Shows the data of jobs, triggers and failed firings, which may hold secrets.
  bool show_data = false;
  /// The host names by which it may be asked for, besides "localhost" and its own address.
  std::vector<std::string> hosts{};

  /// With this many open, a new connection replaces the one that has kept the server waiting longest.
  std::size_t max_connections = 64;
  /// How long a client has to send a request, and to take the response.
  AnyDuration client_timeout = std::chrono::seconds{10};
};

/// Serves the web page, the JSON API, /metrics and /healthz for a scheduler, on threads of its own, for as long as it
/// exists. The scheduler must outlive it, and need not be started. Link to tickwork::dashboard.
///
///     tickwork::Dashboard dashboard{scheduler};
///     std::cout << dashboard.link() << std::endl;
class Dashboard {
 public:
  /// Listens at once. Throws InvalidArgument for a bad option, and Error if the port cannot be had.
  explicit Dashboard(Scheduler& scheduler, const DashboardOptions& options = {});
  /// Closes the port and every connection, and waits for the requests that are being answered.
  ~Dashboard();
  Dashboard(const Dashboard&) = delete;
  Dashboard& operator=(const Dashboard&) = delete;

  /// "http://127.0.0.1:8425/".
  std::string url() const;
  /// What to print at start: url(), with the token if it is a random one. A token that you chose is left out.
  std::string link() const;
  std::uint16_t port() const;
  const std::string& token() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tickwork
