#include "connection.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <hiredis.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <system_error>
#include <tickwork/text.hpp>
#include <utility>

namespace tickwork::redis {
namespace {

bool may_pass(std::string_view error) {
  // Before Redis 7, an error inside a script has its code in the middle of the text.
  constexpr std::array codes{"LOADING ",    "BUSY ",     "READONLY ",    "OOM ",       "MISCONF ",
                             "MASTERDOWN ", "TRYAGAIN ", "CLUSTERDOWN ", "NOREPLICAS", "max number of clients"};
  return std::ranges::any_of(codes, [&](const char* code) { return error.find(code) != std::string_view::npos; });
}

std::string last_socket_error() { return "the connection was lost: " + std::generic_category().message(errno); }

}  // namespace

Words& Words::add(std::string_view word) {
  std::array<char, 24> head{'$'};
  char* end = std::to_chars(head.data() + 1, head.data() + head.size() - 2, word.size()).ptr;
  *end++ = '\r';
  *end++ = '\n';
  bytes_.append(head.data(), static_cast<std::size_t>(end - head.data())).append(word);
  bytes_ += '\r';
  bytes_ += '\n';
  ++size_;
  return *this;
}

Words& Words::append(const Words& more) {
  bytes_ += more.bytes_;
  size_ += more.size_;
  return *this;
}

bool ReplyView::is_nil() const { return reply_->type == REDIS_REPLY_NIL; }
bool ReplyView::is_error() const { return reply_->type == REDIS_REPLY_ERROR; }
std::string_view ReplyView::text() const { return reply_->str ? std::string_view{reply_->str, reply_->len} : ""; }
std::int64_t ReplyView::integer() const { return reply_->integer; }
std::size_t ReplyView::size() const { return reply_->elements; }

ReplyView ReplyView::operator[](std::size_t index) const {
  if (index >= size()) throw StoreError{"a reply from Redis is shorter than it should be"};
  return ReplyView{reply_->element[index]};
}

Reply::Reply(redisReply* reply) : ReplyView{reply}, owned_{reply, freeReplyObject} {}

std::string_view info_field(std::string_view info, std::string_view field) {
  const std::string label = fmt::format("\n{}:", field);
  const std::size_t at = info.find(label);
  if (at == std::string_view::npos) return {};
  info.remove_prefix(at + label.size());
  return info.substr(0, info.find('\r'));
}

Connection::Connection(const Address& address) : address_{address}, context_{nullptr, redisFree} {
  const auto [seconds, micros] = std::div(address.timeout.count(), Duration::rep{Duration::period::den});
  context_.reset(redisConnectWithTimeout(address.host.c_str(), address.port, {seconds, micros}));
  if (!context_) throw std::bad_alloc{};
  if (context_->err != 0) throw StoreUnavailable{message(fmt::format("cannot connect: {}", context_->errstr))};
  ::fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  redisEnableKeepAlive(context_.get());
  log_in();
  if (address.database != 0) call(Words{"SELECT"}.add(address.database));
}

void Connection::log_in() {
  if (!address_.password) return;
  Words command{"AUTH"};
  if (!address_.user.empty()) command.add(address_.user);
  const Reply reply = try_call(command.add(*address_.password));
  if (!reply.is_error()) return;
  // The server's own words are left out, because some of its errors quote the command.
  if (may_pass(reply.text())) throw StoreUnavailable{message("the server takes no more clients for now")};
  throw StoreError{message(reply.text().find("without any password") != std::string_view::npos
                               ? "the URL has a password, but the server has none"
                               : "the server refused the user name or password")};
}

Reply Connection::try_call(const Words& command, Duration extra_time) {
  post(command);
  return take(extra_time);
}

Reply Connection::try_run(const std::string& script, const Words& arguments, Duration extra_time) {
  const auto evaluate = [&](std::string_view command, std::string_view body) {
    post({command, body, "1", address_.key("")}, arguments);
    return take(extra_time);
  };
  std::string& digest = digests_[&script];
  if (digest.empty()) {
    try {
      digest = call({"SCRIPT", "LOAD", script}).text();
    } catch (const NoAnswer& error) {
      throw StoreUnavailable{error.what()};  // The script itself has not run.
    }
  }
  Reply reply = evaluate("EVALSHA", digest);
  if (reply.is_error() && reply.text().starts_with("NOSCRIPT")) return evaluate("EVAL", script);
  return reply;
}

Reply Connection::checked(Reply reply) {
  if (!reply.is_error()) return reply;
  const std::string_view error = reply.text();
  if (error.starts_with("NOAUTH")) throw StoreError{message("the server needs a password, and the URL has none")};
  if (!may_pass(error)) throw StoreError{message(printable(error))};
  // After a failover, a new connection to the same name may reach the new primary.
  if (error.find("READONLY ") != std::string_view::npos) spoil();
  throw StoreUnavailable{message(printable(error.substr(0, error.find(" script: "))))};
}

void Connection::post(const Words& command, const Words& more_arguments) {
  ++awaited_;
  write(fmt::format("*{}\r\n", command.size() + more_arguments.size()));
  write(command.bytes());
  write(more_arguments.bytes());
}

void Connection::post_script(const std::string& script, const Words& arguments) {
  post({"EVAL", script, "1", address_.key("")}, arguments);
}

void Connection::post_aside(const Words& command) {
  post(command);
  ++awaited_asides_;
}

Reply Connection::take(Duration extra_time) {
  receive_asides();
  return next_reply(extra_time);
}

std::vector<Reply> Connection::take_asides() {
  receive_asides();
  return std::exchange(asides_, {});
}

void Connection::receive_asides() {
  for (; awaited_asides_ > 0; --awaited_asides_) asides_.push_back(next_reply({}));
}

Reply Connection::next_reply(Duration extra_time) {
  flush();
  std::optional<Reply> reply = receive(std::chrono::steady_clock::now() + address_.timeout + extra_time);
  if (!reply) throw NoAnswer{message("no answer within " + format_duration(address_.timeout + extra_time))};
  --awaited_;
  return std::move(*reply);
}

void Connection::write(std::string_view bytes) {
  constexpr std::size_t most_unsent = std::size_t{32} * 1024;
  if (unsent_.size() + bytes.size() > most_unsent) flush();
  if (bytes.size() > most_unsent) return send(bytes);
  unsent_ += bytes;
}

void Connection::flush() {
  send(unsent_);
  unsent_.clear();
}

void Connection::send(std::string_view bytes) {
  // A megabyte takes the server some milliseconds to read.
  const Deadline deadline = std::chrono::steady_clock::now() + address_.timeout + Duration{bytes.size() / 4};
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN && errno != EINTR) {
      throw StoreUnavailable{message(last_socket_error())};
    } else if (!wait_for(POLLOUT, deadline)) {
      throw StoreUnavailable{message("the server did not take a command within " + format_duration(address_.timeout))};
    }
  }
}

std::optional<Reply> Connection::receive(Deadline deadline) {
  std::array<char, std::size_t{64} * 1024> buffer;
  for (;;) {
    void* reply = nullptr;
    if (redisGetReplyFromReader(context_.get(), &reply) != REDIS_OK) {
      throw NoAnswer{message("the answer is not in Redis's protocol")};
    }
    if (reply) return Reply{static_cast<redisReply*>(reply)};
    if (!wait_for(POLLIN, deadline)) return std::nullopt;
    const ssize_t size = ::recv(context_->fd, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size == 0) throw NoAnswer{message("the server closed the connection")};
    if (size < 0 && errno != EAGAIN && errno != EINTR) throw NoAnswer{message(last_socket_error())};
    if (size > 0) redisReaderFeed(context_->reader, buffer.data(), static_cast<std::size_t>(size));
  }
}

void Connection::interrupt() { ::shutdown(context_->fd, SHUT_RDWR); }

bool Connection::is_usable() const {
  return !is_spoilt_ && awaited_ == 0 && process_ == ::getpid() && !wait_for(POLLIN, {});
}

bool Connection::wait_for(short events, Deadline deadline) const {
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd socket{context_->fd, events, 0};
    const int ready = ::poll(&socket, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

std::string Connection::message(std::string_view what) const { return fmt::format("{}: {}", address_.name, what); }

}  // namespace tickwork::redis
