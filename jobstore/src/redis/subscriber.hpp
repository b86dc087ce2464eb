#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <tickwork/job_store.hpp>

#include "connection.hpp"

namespace tickwork::redis {

/// Listens to one channel, on a connection and a thread of its own, and reconnects for as long as it lives.
class Subscriber final : public Registration {
 public:
  struct Handlers {
    /// Before each attempt to subscribe, while the connection still takes commands.
    std::function<void(Connection&)> on_connected{};
    /// When it listens again after a gap.
    std::function<void()> on_resumed{};
    std::function<void(std::string_view message)> on_message{};
    /// Once for each gap.
    std::function<void(const std::string& why)> on_lost{};
  };

  /// Makes its first attempt before it returns, so that nothing published afterwards is missed if the server is up.
  Subscriber(Address address, std::string channel, Handlers handlers);
  ~Subscriber() override;

 private:
  void try_to_subscribe();
  void listen();
  void run();
  void lose(const std::exception& error);

  const Address address_;
  const std::string channel_;
  const Handlers handlers_;
  bool has_gap_ = false;

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool stopping_ = false;
  /// Changed under the mutex, by the thread alone.
  std::unique_ptr<Connection> connection_;
  std::thread thread_;
};

}  // namespace tickwork::redis
