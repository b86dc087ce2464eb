#include "http_client.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <sstream>
#include <system_error>

namespace tickwork::test {

Client::Client(std::uint16_t port, const char* address) : socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  sockaddr_in peer{};
  peer.sin_family = AF_INET;
  peer.sin_port = htons(port);
  ::inet_pton(AF_INET, address, &peer.sin_addr);
  if (::connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0) return;
  const int error = errno;
  ::close(socket_);
  throw std::system_error{error, std::generic_category(), "connect"};
}

Client::~Client() { ::close(socket_); }

void Client::send(std::string_view bytes) const { ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

bool Client::read_more() {
  std::array<char, 16384> bytes{};
  const auto size = ::read(socket_, bytes.data(), bytes.size());
  if (size > 0) input_.append(bytes.data(), static_cast<std::size_t>(size));
  return size > 0;
}

Reply Client::receive(bool has_body) {
  while (input_.find("\r\n\r\n") == std::string::npos) {
    if (!read_more()) return {};
  }
  const std::size_t body_start = input_.find("\r\n\r\n") + 4;
  std::istringstream head{input_.substr(0, body_start - 2)};
  Reply reply;
  std::string name;
  std::string value;
  head >> name >> reply.status;
  std::getline(head, value);
  while (std::getline(head, name, ':') && std::getline(head >> std::ws, value)) {
    for (char& c : name) c = static_cast<char>(std::tolower(c));
    reply.headers[name] = value.substr(0, value.size() - 1);
  }
  const std::size_t size = has_body ? std::stoul(reply.headers.at("content-length")) : 0;
  while (input_.size() < body_start + size) {
    if (!read_more()) return {};
  }
  reply.body = input_.substr(body_start, size);
  input_.erase(0, body_start + size);
  return reply;
}

Reply fetch(std::uint16_t port, const std::string& method, const std::string& target, const std::string& headers,
            const std::string& body) {
  const bool has_host = headers.find("Host:") != std::string::npos;
  const std::string host = has_host ? "" : "Host: 127.0.0.1:" + std::to_string(port) + "\r\n";
  Client client{port};
  client.send(method + ' ' + target + " HTTP/1.1\r\n" + host + headers +
              "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  return client.receive(method != "HEAD");
}

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    encoded += {'%', digits[byte / 16U], digits[byte % 16U]};
  }
  return encoded;
}

}  // namespace tickwork::test
