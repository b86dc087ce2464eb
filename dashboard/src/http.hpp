#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tickwork/dashboard.hpp>
#include <utility>
#include <vector>

namespace tickwork::web {

struct Request {
  /// A HEAD comes as a GET.
  std::string method;
  /// Decoded, as is the query.
  std::string path;
  std::map<std::string, std::string, std::less<>> query;
  std::string host;
  std::optional<std::string> origin;
  std::string authorization;
  /// The address on which it arrived, as a URL writes it.
  std::string local_address;
};

struct Response {
  unsigned status = 200;
  std::string content_type{};
  std::string body{};
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// {"error": message}
Response error_response(unsigned status, std::string_view message);

/// Speaks HTTP/1.1 until it is destroyed, within bounds on size, time and connections. Only its own thread ever waits
/// for a client; the handler runs on others, several at once.
class HttpServer {
 public:
  using Handler = std::function<Response(const Request&)>;

  HttpServer(const DashboardOptions& options, Handler handler);
  ~HttpServer();

  std::uint16_t port() const;
  /// An address by which this machine reaches it, as a URL writes it.
  std::string address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tickwork::web
