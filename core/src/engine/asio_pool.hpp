#pragma once

#include <functional>
#include <memory>

namespace tickwork::detail {

/// A boost::asio::thread_pool, behind a header that compiles quickly.
class AsioPool {
 public:
  explicit AsioPool(std::size_t threads);
  /// Waits for what was posted.
  ~AsioPool();
  AsioPool(const AsioPool&) = delete;
  AsioPool& operator=(const AsioPool&) = delete;

  void post(std::function<void()> task);

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

/// Handles SIGINT and SIGTERM for as long as it lives.
class StopSignals {
 public:
  /// `on_signal` is called on a thread of its own, with the count of signals so far.
  explicit StopSignals(std::function<void(int)> on_signal);
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

 private:
  struct Handler;
  std::unique_ptr<Handler> handler_;
};

}  // namespace tickwork::detail
