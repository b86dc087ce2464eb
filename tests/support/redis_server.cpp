#include "support/redis_server.hpp"

#include <hiredis.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <memory>
#include <sstream>
#include <system_error>

namespace tickwork {
namespace {

constexpr std::chrono::seconds redis_patience{60};

std::string text_of_reply(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  std::string text = reply.str ? std::string{reply.str, reply.len} : "";
  if (reply.type == REDIS_REPLY_ERROR) throw std::runtime_error{"redis-server: " + text};
  for (std::size_t i = 0; i < reply.elements; ++i) text += (i > 0 ? "\n" : "") + text_of_reply(*reply.element[i]);
  return text;
}

std::string ask_redis(redisContext& context, const std::vector<std::string>& words) {
  std::vector<const char*> texts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    texts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, void (*)(void*)> reply{
      redisCommandArgv(&context, static_cast<int>(words.size()), texts.data(), sizes.data()), freeReplyObject};
  if (!reply) throw std::runtime_error{std::string{"redis-server: "} + context.errstr};
  return text_of_reply(*static_cast<const redisReply*>(reply.get()));
}

}  // namespace

RedisServer::Port::Port() : socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int on = 1;
  if (::bind(socket, generic, size) != 0 || ::getsockname(socket, generic, &size) != 0 ||
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot reserve a port"};
  }
  number = ntohs(address.sin_port);
}

RedisServer::Port::~Port() { ::close(socket); }

RedisServer::RedisServer(Options options) : options_{std::move(options)} { start(); }

RedisServer::~RedisServer() { kill(); }

std::string RedisServer::url() {
  return std::string{"redis://:"} + password + "@127.0.0.1:" + std::to_string(port()) + "?prefix=test" +
         std::to_string(++namespaces_);
}

void RedisServer::spawn() {
  std::vector<std::string> words{"redis-server"};
  const auto set = [&](const std::string& name, const std::string& value) {
    words.insert(words.end(), {"--" + name, value});
  };
  set("bind", "127.0.0.1");
  set("port", std::to_string(port()));
  set("requirepass", password);
  set("dir", folder_.path());
  set("logfile", "log");
  set("save", "");
  set("appendonly", "yes");
  set("appendfsync", options_.durable ? "always" : "no");
  // A rewrite is a process of its own, which would outlive a killed server.
  set("auto-aof-rewrite-percentage", "0");
  words.insert(words.end(), options_.arguments.begin(), options_.arguments.end());
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  // The kernel kills the server when the thread that forked it ends, so that thread lasts as long as the server.
  std::promise<pid_t> promise;
  auto forked = promise.get_future();
  has_exited_ = false;
  parent_ = std::thread{[this, &argv, promise = std::move(promise)]() mutable {
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    if (child == 0) {
      sigset_t none;
      ::sigemptyset(&none);
      ::sigprocmask(SIG_SETMASK, &none, nullptr);
      if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent) ::execvp(argv[0], argv.data());
      ::_exit(127);
    }
    promise.set_value(child);
    // The child is left to be reaped by end(), so that its id cannot pass to another process before that.
    siginfo_t info;
    while (child > 0 && ::waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    has_exited_ = true;
  }};
  pid_ = forked.get();
}

void RedisServer::start() {
  if (parent_.joinable()) return;
  spawn();
  const auto deadline = std::chrono::steady_clock::now() + redis_patience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{5})) {
    try {
      command({"DBSIZE"});
      return;
    } catch (const std::runtime_error& error) {
      if (!has_exited_ && std::chrono::steady_clock::now() < deadline) continue;
      kill();
      std::ostringstream log;
      log << std::ifstream{folder_.path() / "log"}.rdbuf();
      throw std::runtime_error{std::string{error.what()} + "; is it installed? Its log:\n" + log.str()};
    }
  }
}

void RedisServer::end(int signal) {
  if (!parent_.joinable()) return;
  if (pid_ > 0) ::kill(pid_, signal);
  set_frozen(false);
  parent_.join();
  if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
  pid_ = 0;
}

void RedisServer::stop() { end(SIGTERM); }

void RedisServer::kill() { end(SIGKILL); }

void RedisServer::set_read_only(bool read_only) {
  command({"REPLICAOF", read_only ? "127.0.0.1" : "NO", read_only ? std::to_string(absent_primary_.number) : "ONE"});
}

void RedisServer::set_frozen(bool frozen) {
  if (pid_ <= 0) return;
  ::kill(pid_, frozen ? SIGSTOP : SIGCONT);
  siginfo_t info;
  if (frozen) ::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT);
}

std::string RedisServer::command(const std::vector<std::string>& words) const {
  const timeval timeout{redis_patience.count(), 0};
  const std::unique_ptr<redisContext, void (*)(redisContext*)> context{
      redisConnectWithTimeout("127.0.0.1", port(), timeout), redisFree};
  if (context->err != 0) throw std::runtime_error{std::string{"redis-server: "} + context->errstr};
  redisSetTimeout(context.get(), timeout);
  ask_redis(*context, {"AUTH", password});
  return ask_redis(*context, words);
}

}  // namespace tickwork
