#include <fmt/core.h>

#include <tickwork/redis_job_store.hpp>
#include <tickwork/text.hpp>

#include "expiry_bridge.hpp"
#include "layout.hpp"
#include "scripts.hpp"
#include "subscriber.hpp"
#include "transaction.hpp"

namespace tickwork {
namespace redis {
namespace {

/// Throws for a server that could drop the store's keys, and returns warnings about the rest.
std::vector<std::string> inspect_server(Session& session, const Address& address, OpenMode mode) {
  std::vector<std::string> warnings;
  const auto warn = [&](std::string_view what) { warnings.push_back(fmt::format("{}: {}", address.name, what)); };
  const Reply info = session.try_call({"INFO"});
  const std::string_view policy = info_field(info.text(), "maxmemory_policy");
  if (policy.empty()) {
    warn("the server does not answer INFO, so see for yourself that maxmemory-policy is noeviction and appendonly yes");
  } else if (policy != "noeviction" && !policy.starts_with("volatile-")) {
    warn(fmt::format("the server's maxmemory-policy is {}, which could drop scheduled work. Set it to noeviction",
                     printable(policy)));
    // What is there can still be looked at and exported.
    if (mode != OpenMode::read_only) throw StoreError{warnings.back()};
  }
  if (info_field(info.text(), "aof_enabled") == "0") {
    warn("the server does not persist each change: a restart loses all since its last snapshot. Set appendonly to yes");
  }
  const Reply inbox = session.call({"TYPE", address.key("inbox")});
  if (inbox.text() != "stream" && inbox.text() != "none") {
    warn(fmt::format("{} is a {}, so it is not read. Delete it, and enqueue with XADD", address.key("inbox"),
                     inbox.text()));
  }
  return warnings;
}

void check_format(const Address& address, std::string_view stored) {
  const auto format = parse_number<int>(stored);
  if (!format || *format < 1) {
    throw StoreError{
        fmt::format("{}: the key {} is not Tickwork's. Choose another prefix", address.name, address.key("format"))};
  }
  if (*format > format_version) {
    throw StoreError{fmt::format("{}: the store is in format {}, which is newer than this Tickwork's, {}", address.name,
                                 *format, format_version)};
  }
}

}  // namespace
}  // namespace redis

struct RedisJobStore::State {
  State(std::string_view url, OpenMode open_mode) : pool{redis::Address{url}}, mode{open_mode} {}

  void require_writable() const {
    if (mode == OpenMode::read_only) throw StoreError{pool.address().name + ": the store was opened read-only"};
  }

  redis::Pool pool;
  OpenMode mode;
  std::vector<std::string> warnings;
};

RedisJobStore::RedisJobStore(std::string_view url, OpenMode mode) : state_{std::make_unique<State>(url, mode)} {
  const redis::Address& address = state_->pool.address();
  state_->pool.once([&](redis::Session& session) {
    const redis::Reply type = session.call({"TYPE", address.key("format")});
    if (type.text() != "string" && type.text() != "none") redis::check_format(address, {});
    redis::Reply format = session.call({"GET", address.key("format")});
    state_->warnings = redis::inspect_server(session, address, mode);
    if (format.is_nil()) {
      if (mode != OpenMode::create) throw StoreError{address.name + ": there is no store with this prefix"};
      format = session.run(redis::create_script(), redis::Words{}.add(format_version));
    }
    redis::check_format(address, format.text());
  });
}

RedisJobStore::~RedisJobStore() = default;

std::string RedisJobStore::name() const { return state_->pool.address().name; }

std::unique_ptr<Transaction> RedisJobStore::begin(Access access) {
  if (access == Access::write) state_->require_writable();
  return redis::begin_transaction(state_->pool, access);
}

std::unique_ptr<Transaction> RedisJobStore::begin_guessing(Guess most) {
  state_->require_writable();
  return redis::begin_transaction(state_->pool, Access::write, most);
}

std::unique_ptr<Registration> RedisJobStore::watch(const std::function<void(const Hint&)>& on_hint) {
  const redis::Address& address = state_->pool.address();
  return std::make_unique<redis::Subscriber>(
      address, address.hint_channel(),
      redis::Subscriber::Handlers{
          .on_resumed = [on_hint] { on_hint({}); },
          .on_message = [on_hint](std::string_view text) { on_hint(redis::parse_hint(text)); }});
}

std::vector<std::string> RedisJobStore::warnings() { return state_->warnings; }

std::unique_ptr<Registration> RedisJobStore::bridge(ExpiryBridge bridge) {
  state_->require_writable();
  return redis::start_bridge(state_->pool.address(), std::move(bridge));
}

}  // namespace tickwork
