#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tickwork/json.hpp>

namespace tickwork::test {

struct Reply {
  /// Zero if the connection was closed first.
  int status = 0;
  /// With names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;

  JobData json() const { return parse_json(body).as<JobData>(); }
};

/// A connection to a port on loopback, which sends exactly the bytes that it is given.
class Client {
 public:
  /// Throws if nothing listens there.
  explicit Client(std::uint16_t port, const char* address = "127.0.0.1");
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  void send(std::string_view bytes) const;
  Reply receive(bool has_body = true);

 private:
  bool read_more();

  int socket_;
  std::string input_;
};

/// One request on a connection of its own. `headers` are whole lines; a Host is added unless they have one.
Reply fetch(std::uint16_t port, const std::string& method, const std::string& target, const std::string& headers = {},
            const std::string& body = {});

std::string percent_encoded(std::string_view text);

inline std::string bearer(const std::string& token) { return "Authorization: Bearer " + token + "\r\n"; }

}  // namespace tickwork::test
