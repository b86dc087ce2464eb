#pragma once

#include <unistd.h>

#include <array>
#include <charconv>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/error.hpp>
#include <unordered_map>
#include <vector>

#include "address.hpp"

struct redisContext;
struct redisReply;

namespace tickwork::redis {

using Deadline = std::chrono::steady_clock::time_point;

/// A command, or part of one, already in the form in which it is sent.
class Words {
 public:
  Words() = default;
  Words(std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) add(word);
  }

  Words& add(std::string_view word);
  Words& add(std::integral auto number) {
    std::array<char, 24> digits;
    return add({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }
  Words& append(const Words& more);
  void clear() {
    size_ = 0;
    bytes_.clear();
  }

  std::size_t size() const { return size_; }
  std::string_view bytes() const { return bytes_; }

 private:
  std::size_t size_ = 0;
  std::string bytes_;
};

/// A reply or one of its elements. What is asked of the wrong type is empty or zero.
class ReplyView {
 public:
  explicit ReplyView(const redisReply* reply) : reply_{reply} {}

  bool is_nil() const;
  bool is_error() const;
  std::string_view text() const;
  std::int64_t integer() const;
  std::size_t size() const;
  /// Throws StoreError past the end.
  ReplyView operator[](std::size_t index) const;

 private:
  const redisReply* reply_;
};

class Reply : public ReplyView {
 public:
  explicit Reply(redisReply* reply);

 private:
  std::unique_ptr<redisReply, void (*)(void*)> owned_;
};

/// One value from the reply to INFO, which hosted servers allow where they block CONFIG.
std::string_view info_field(std::string_view info, std::string_view field);

/// A whole command was sent and no answer came, so it may have been carried out.
class NoAnswer : public StoreUnavailable {
 public:
  using StoreUnavailable::StoreUnavailable;
};

/// One logged-in connection. hiredis connects and parses; the waiting and sending are done here, because its own have
/// no overall deadline and raise SIGPIPE.
class Connection {
 public:
  /// `address` must outlive it.
  explicit Connection(const Address& address);

  /// Throws for an error reply: StoreUnavailable if it may pass, and otherwise StoreError.
  Reply call(const Words& command) { return checked(try_call(command)); }
  /// Returns an error reply like any other. `extra_time` is added to the address's timeout.
  Reply try_call(const Words& command, Duration extra_time = {});
  /// Runs one of scripts.hpp, which is loaded if the server does not have it.
  Reply try_run(const std::string& script, const Words& arguments, Duration extra_time = {});
  Reply run(const std::string& script, const Words& arguments) { return checked(try_run(script, arguments)); }
  Reply checked(Reply reply);

  /// Adds a command to the pipeline. It is sent by the next take() or flush() at the latest.
  void post(const Words& command, const Words& more_arguments = {});
  /// The same for one of scripts.hpp, whose text goes with it, so that it cannot be missing.
  void post_script(const std::string& script, const Words& arguments);
  /// The reply to the oldest command in the pipeline, error or not.
  Reply take(Duration extra_time = {});
  void flush();

  /// Puts a command in front of whatever comes next, to share its round trip. The pipeline must hold only such.
  void post_aside(const Words& command);
  /// The replies to those, in order.
  std::vector<Reply> take_asides();

  /// For subscribers, whose replies do not come in step with their commands.
  /// Nothing if the deadline passes first.
  std::optional<Reply> receive(Deadline deadline);
  /// From any thread: makes a wait on this connection fail at once.
  void interrupt();

  /// Makes it unusable from now on.
  void spoil() { is_spoilt_ = true; }
  /// Whether every command has had its reply, and the server has not closed it since. Never in a forked child.
  bool is_usable() const;

 private:
  void log_in();
  void write(std::string_view bytes);
  void send(std::string_view bytes);
  Reply next_reply(Duration extra_time);
  void receive_asides();
  bool wait_for(short events, Deadline deadline) const;
  std::string message(std::string_view what) const;

  const Address& address_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  pid_t process_ = ::getpid();
  bool is_spoilt_ = false;
  std::string unsent_;
  /// The commands that have had no reply yet, and how many of them were posted aside.
  std::size_t awaited_ = 0;
  std::size_t awaited_asides_ = 0;
  std::vector<Reply> asides_;
  std::unordered_map<const std::string*, std::string> digests_;
};

}  // namespace tickwork::redis
