#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <thread>
#include <vector>

namespace tickwork {

/// Stands between clients and a server on loopback, and can fall silent as a broken network does: it then passes on
/// nothing, not even that a side has hung up.
class SilentProxy {
 public:
  explicit SilentProxy(std::uint16_t server_port) : server_port_{server_port} {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 16) != 0 ||
        ::getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error{"the proxy cannot listen"};
    }
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread{[this] { accept_all(); }};
  }
  ~SilentProxy() {
    ::shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    for (const int socket : sockets_) ::shutdown(socket, SHUT_RDWR);
    for (std::thread& pump : pumps_) pump.join();
    for (const int socket : sockets_) ::close(socket);
    ::close(listener_);
  }

  std::uint16_t port() const { return port_; }

  /// How many more bytes get through in each direction.
  std::atomic<std::int64_t> to_server = INT64_MAX;
  std::atomic<std::int64_t> to_client = INT64_MAX;

 private:
  static sockaddr_in loopback(std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
  }

  static void pump(int from, int to, std::atomic<std::int64_t>& allowance) {
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = ::read(from, buffer.data(), buffer.size())) > 0;) {
      if (allowance.fetch_sub(size) >= size) ::send(to, buffer.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL);
    }
    if (allowance > 0) ::shutdown(to, SHUT_WR);
  }

  void accept_all() {
    for (int client = 0; (client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const int server = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
      sockets_.insert(sockets_.end(), {client, server});
      const sockaddr_in address = loopback(server_port_);
      if (::connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) continue;
      pumps_.emplace_back(pump, client, server, std::ref(to_server));
      pumps_.emplace_back(pump, server, client, std::ref(to_client));
    }
  }

  std::uint16_t server_port_;
  std::uint16_t port_ = 0;
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::vector<int> sockets_;
  std::vector<std::thread> pumps_;
  std::thread acceptor_;
};

}  // namespace tickwork
