#include "subscriber.hpp"

namespace tickwork::redis {

Subscriber::Subscriber(Address address, std::string channel, Handlers handlers)
    : address_{std::move(address)}, channel_{std::move(channel)}, handlers_{std::move(handlers)} {
  try_to_subscribe();
  thread_ = std::thread{[this] { run(); }};
}

Subscriber::~Subscriber() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    if (connection_) connection_->interrupt();
  }
  stopped_.notify_one();
  thread_.join();
}

void Subscriber::try_to_subscribe() {
  try {
    auto connection = std::make_unique<Connection>(address_);
    if (handlers_.on_connected) handlers_.on_connected(*connection);
    connection->call({"SUBSCRIBE", channel_});
    const std::lock_guard lock{mutex_};
    if (!stopping_) connection_ = std::move(connection);
  } catch (const std::exception& error) {
    lose(error);
  }
}

void Subscriber::run() {
  constexpr Duration shortest_pause = std::chrono::milliseconds{20};
  constexpr Duration longest_pause = std::chrono::seconds{1};
  for (Duration pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
    if (connection_) {
      pause = shortest_pause;
      try {
        if (std::exchange(has_gap_, false) && handlers_.on_resumed) handlers_.on_resumed();
        listen();
      } catch (const std::exception& error) {
        lose(error);
      }
    }
    std::unique_lock lock{mutex_};
    connection_.reset();
    if (stopped_.wait_for(lock, pause, [&] { return stopping_; })) return;
    lock.unlock();
    try_to_subscribe();
  }
}

/// A pong queues behind the messages, so waiting for it also bounds how stale a message can be when it is handled.
void Subscriber::listen() {
  constexpr Duration between_pings = std::chrono::seconds{5};
  constexpr Duration longest_lag = std::chrono::seconds{30};
  const auto now = std::chrono::steady_clock::now;
  const Words ping{"PING"};
  Deadline last_pong = now();
  for (bool awaits_pong = false;;) {
    const std::optional<Reply> reply = connection_->receive(last_pong + (awaits_pong ? longest_lag : between_pings));
    if (now() >= last_pong + longest_lag) throw StoreUnavailable{address_.name + ": the subscription fell silent"};
    if (reply && reply->size() == 3) {
      handlers_.on_message((*reply)[2].text());
    } else if (reply) {
      last_pong = now();
      awaits_pong = false;
    }
    if (!awaits_pong && now() >= last_pong + between_pings) {
      connection_->post(ping);
      connection_->flush();
      awaits_pong = true;
    }
  }
}

void Subscriber::lose(const std::exception& error) {
  if (const std::lock_guard lock{mutex_}; stopping_) return;
  if (!std::exchange(has_gap_, true) && handlers_.on_lost) handlers_.on_lost(error.what());
}

}  // namespace tickwork::redis
