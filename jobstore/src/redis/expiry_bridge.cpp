#include "expiry_bridge.hpp"

#include <fmt/core.h>

#include <tickwork/json.hpp>
#include <tickwork/text.hpp>

#include "layout.hpp"
#include "scripts.hpp"
#include "subscriber.hpp"
#include "transaction.hpp"

namespace tickwork::redis {
namespace {

std::string expiry_channel(const Address& address) { return fmt::format("__keyevent@{}__:expired", address.database); }

/// Hosted servers block CONFIG, so this lets a key expire and listens. Its event, if any, comes before the pong.
void require_notifications(Connection& connection, const Address& address) {
  const Deadline deadline = std::chrono::steady_clock::now() + address.timeout;
  Connection listener{address};
  listener.call({"SUBSCRIBE", expiry_channel(address)});
  const std::string probe = address.key("expired:" + make_token());
  connection.call({"SET", probe, "", "PX", "1"});
  while (connection.call({"EXISTS", probe}).integer() != 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  if (listener.call({"PING"}).size() == 3) return;
  throw StoreError{address.name +
                   ": the server does not announce expired keys. Add the flags Ex to its setting "
                   "notify-keyspace-events"};
}

class Bridge final : public Registration {
 public:
  Bridge(const Address& address, ExpiryBridge options) : pool_{address}, options_{std::move(options)} {
    pool_.once([&](Session& session) { require_notifications(session, address); });
    subscriber_.emplace(address, expiry_channel(address),
                        Subscriber::Handlers{.on_connected = [this](Connection& connection) { join(connection); },
                                             .on_message = [this](std::string_view key) { fire(key); },
                                             .on_lost = [this](const std::string& why) { report(why); }});
  }

 private:
  /// After a gap it counts as a new bridge, which has no part in what others fired meanwhile.
  void join(Connection& connection) {
    // A server that has restarted may have forgotten the setting.
    if (!token_.empty()) require_notifications(connection, pool_.address());
    token_ = make_token();
    since_ = server_time(connection);
  }

  void fire(std::string_view key) {
    const bool is_bridges_own = key.starts_with('{') && key.find("}:expired:") != std::string_view::npos;
    if (!key.starts_with(options_.key_prefix) || is_bridges_own) return;
    if (!is_utf8(key)) return report(fmt::format("the key \"{}\" is not UTF-8, as job data must be", printable(key)));

    const JobData job{{"name", options_.job.name}, {"group", options_.job.group}, {"data", JobData{{"key", key}}}};
    Words arguments{fmt::format("{}\t{}", key_text(RecordKey::of(options_.job)), key), token_};
    arguments.add(since_.time_since_epoch().count()).add(to_json(JobData{{"job", job}}));
    arguments.add(pool_.address().hint_channel()).add(hint_text({}));
    // A failure ends the subscription, so that this bridge starts afresh rather than one event behind.
    pool_.once([&](Session& session) { session.run(expiry_script(), arguments); });
  }

  void report(const std::string& why) const {
    if (!options_.on_error) return;
    try {
      options_.on_error(
          fmt::format("expiries of keys under \"{}\" may be missed: {}", printable(options_.key_prefix), why));
    } catch (...) {
      // There is nobody left to tell, and the bridge must go on.
    }
  }

  Pool pool_;
  const ExpiryBridge options_;
  std::string token_;
  TimePoint since_;
  std::optional<Subscriber> subscriber_;
};

}  // namespace

std::unique_ptr<Registration> start_bridge(const Address& address, ExpiryBridge bridge) {
  if (bridge.key_prefix.empty()) throw InvalidArgument{"the key_prefix of an expiry bridge is empty"};
  check_name("the job name of an expiry bridge", bridge.job.name);
  check_name("the job group of an expiry bridge", bridge.job.group);
  return std::make_unique<Bridge>(address, std::move(bridge));
}

}  // namespace tickwork::redis
