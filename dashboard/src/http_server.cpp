// The only file that includes Beast.

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/parse.hpp>
#include <thread>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>

#include "http.hpp"

namespace tickwork::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

/// Room for the longest keys, percent-encoded. No request needs a body.
constexpr std::uint32_t most_header_bytes = 32 * 1024;
constexpr std::uint64_t most_body_bytes = 1024;
constexpr std::size_t handler_threads = 3;

std::string as_in_url(asio::ip::address address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    address = make_address_v4(asio::ip::v4_mapped, address.to_v6());
  return address.is_v6() ? '[' + address.to_string() + ']' : address.to_string();
}

/// What all connections share.
struct Service {
  HttpServer::Handler handler;
  Duration timeout;
  asio::io_context context{1};
  asio::thread_pool handlers{handler_threads};
};

/// Reads a request, has it answered, writes the response, and starts over. It lives while an operation holds it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Service& service, tcp::socket socket) : service_{service}, socket_{std::move(socket)} {}

  void read() {
    parser_.emplace();
    parser_->header_limit(most_header_bytes);
    parser_->body_limit(most_body_bytes);
    start_waiting();
    http::async_read(socket_, buffer_, *parser_,
                     [self = shared_from_this()](error_code error, std::size_t) { self->on_read(error); });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

  bool is_open() const { return socket_.is_open(); }
  /// When the client runs out of time: never, while the handler is at work.
  asio::steady_timer::time_point deadline() const { return timer_.expiry(); }

 private:
  void start_waiting() {
    timer_.expires_after(service_.timeout);
    timer_.async_wait([weak = weak_from_this()](error_code) {
      const auto self = weak.lock();
      if (self && self->deadline() <= asio::steady_timer::clock_type::now()) self->close();
    });
  }

  void on_read(error_code error) {
    if (error == http::error::end_of_stream || !is_open()) return;
    if (error == http::error::header_limit) return refuse(431, "the request's header is too large");
    if (error == http::error::body_limit) return refuse(413, "the request's body is too large");
    if (error) return refuse(400, "this is not an HTTP request: " + error.message());

    const auto& message = parser_->get();
    const auto target = boost::urls::parse_origin_form(message.target());
    if (!target) return refuse(400, "the path or the query is not percent-encoded");
    Request request{.method = message.method() == http::verb::head ? "GET" : std::string{message.method_string()},
                    .path = target->path(),
                    .query = {},
                    .host = message.count(http::field::host) == 1 ? std::string{message[http::field::host]} : "",
                    .origin = {},
                    .authorization = std::string{message[http::field::authorization]},
                    .local_address = as_in_url(socket_.local_endpoint(error).address())};
    if (message.count(http::field::origin) != 0) request.origin = std::string{message[http::field::origin]};
    for (const auto& parameter : target->encoded_params()) {
      const boost::urls::encoding_opts plus_is_space{true};
      if (!request.query.emplace(parameter.key.decode(plus_is_space), parameter.value.decode(plus_is_space)).second) {
        return refuse(400, "the query repeats a parameter");
      }
    }
    answer(std::move(request));
  }

  void answer(Request request) {
    timer_.expires_at(asio::steady_timer::time_point::max());
    post(service_.handlers, [self = shared_from_this(), request = std::move(request)]() mutable {
      Service& service = self->service_;
      post(service.context, [response = service.handler(request), self = std::move(self)]() mutable {
        self->write(std::move(response), self->parser_->get().keep_alive());
      });
    });
  }

  void refuse(unsigned status, std::string_view why) { write(error_response(status, why), false); }

  void write(Response response, bool keep_alive) {
    response_ = {};
    response_.version(parser_->get().version() == 10 ? 10 : 11);
    response_.result(response.status);
    response_.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(keep_alive);
    response_.content_length(response.body.size());
    if (parser_->get().method() != http::verb::head) response_.body() = std::move(response.body);
    start_waiting();
    http::async_write(socket_, response_, [self = shared_from_this(), keep_alive](error_code error, std::size_t) {
      self->response_ = {};
      if (error) return;
      if (keep_alive) return self->read();
      self->socket_.shutdown(tcp::socket::shutdown_send, error);
      self->drain();
    });
  }

  /// Closing with input unread would reset the connection, and the client might never see why it was refused.
  void drain() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(most_header_bytes),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              if (!error) self->drain();
                            });
  }

  Service& service_;
  tcp::socket socket_;
  asio::steady_timer timer_{service_.context};
  boost::beast::flat_buffer buffer_{std::size_t{2} * most_header_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

// Sockets are made by hand, since Asio's are not close-on-exec: a job's child process would hold the port.
struct HttpServer::State {
  State(const DashboardOptions& options, Handler handler)
      : service{std::move(handler), options.client_timeout.get()}, most_connections{options.max_connections} {
    error_code error;
    endpoint = {asio::ip::make_address(options.address, error), options.port};
    if (error) {
      throw InvalidArgument{
          fmt::format("the dashboard's address must be an IP address, such as 127.0.0.1, and not \"{}\"",
                      printable(options.address))};
    }
    const int descriptor = ::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) error.assign(errno, boost::system::system_category());
    if (!error) acceptor.assign(endpoint.protocol(), descriptor, error);
    if (!error) acceptor.set_option(tcp::acceptor::reuse_address{true}, error);
    if (!error) acceptor.bind(endpoint, error);
    if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
    if (error) {
      throw Error{fmt::format("the dashboard cannot listen on {}:{}: {}", as_in_url(endpoint.address()), options.port,
                              std::generic_category().message(error.value()))};
    }
    endpoint = acceptor.local_endpoint();
    accept();
    thread = std::thread{[this] { service.context.run(); }};
  }

  ~State() {
    service.context.stop();
    thread.join();
    service.handlers.stop();
    service.handlers.join();
  }

  void accept() {
    const int descriptor = ::accept4(acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
    if (descriptor >= 0) {
      admit(descriptor);
      post(service.context, [this] { accept(); });
    } else if (errno == EAGAIN) {
      acceptor.async_wait(tcp::acceptor::wait_read, [this](error_code) { accept(); });
    } else {
      // Such as too many open files, which trying again at once would not cure.
      pause.expires_after(std::chrono::milliseconds{100});
      pause.async_wait([this](error_code) { accept(); });
    }
  }

  void admit(int descriptor) {
    tcp::socket socket{service.context};
    error_code error;
    socket.assign(endpoint.protocol(), descriptor, error);
    if (error) return static_cast<void>(::close(descriptor));
    socket.set_option(tcp::no_delay{true}, error);

    std::vector<std::shared_ptr<Connection>> open;
    for (const auto& weak : connections) {
      if (auto connection = weak.lock(); connection && connection->is_open()) open.push_back(std::move(connection));
    }
    if (open.size() >= most_connections) {
      Connection& slowest = **std::ranges::min_element(open, {}, &Connection::deadline);
      if (slowest.deadline() == asio::steady_timer::time_point::max()) return;
      slowest.close();
    }
    open.emplace_back(std::make_shared<Connection>(service, std::move(socket)))->read();
    connections.assign(open.begin(), open.end());
  }

  Service service;
  std::size_t most_connections;
  tcp::endpoint endpoint;
  tcp::acceptor acceptor{service.context};
  asio::steady_timer pause{service.context};
  std::vector<std::weak_ptr<Connection>> connections;
  std::thread thread;
};

HttpServer::HttpServer(const DashboardOptions& options, Handler handler)
    : state_{std::make_unique<State>(options, std::move(handler))} {}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return state_->endpoint.port(); }

std::string HttpServer::address() const {
  const auto bound = state_->endpoint.address();
  if (!bound.is_unspecified()) return as_in_url(bound);
  return bound.is_v4() ? "127.0.0.1" : "[::1]";
}

}  // namespace tickwork::web
