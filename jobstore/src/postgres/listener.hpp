#pragma once

#include <condition_variable>
#include <thread>

#include "postgres/database.hpp"

namespace tickwork::postgres {

std::string to_payload(const Hint& hint);

/// Passes on the store's notifications, from a thread and a connection of its own. It reconnects for ever.
class Listener final : public Registration {
 public:
  /// If the server can be reached, it is listening when this returns.
  Listener(const Database& database, std::function<void(const Hint&)> on_hint);
  ~Listener() override;

 private:
  bool try_to_listen();
  void pass_on_hints(const std::stop_token& stop);
  void run(const std::stop_token& stop);

  const Database& database_;
  std::function<void(const Hint&)> on_hint_;
  std::optional<Connection> connection_;
  /// An eventfd that ends the wait for input.
  int interrupter_;
  std::jthread thread_;
};

}  // namespace tickwork::postgres
