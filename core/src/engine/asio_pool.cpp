#include "engine/asio_pool.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>

namespace tickwork::detail {

struct AsioPool::Threads {
  explicit Threads(std::size_t count) : pool{count} {}
  boost::asio::thread_pool pool;
};

AsioPool::AsioPool(std::size_t threads) : threads_{std::make_unique<Threads>(threads)} {}

AsioPool::~AsioPool() { threads_->pool.join(); }

void AsioPool::post(std::function<void()> task) { boost::asio::post(threads_->pool, std::move(task)); }

struct StopSignals::Handler {
  explicit Handler(std::function<void(int)> callback) : on_signal{std::move(callback)} { await(1); }

  void await(int count) {
    signals.async_wait([this, count](const boost::system::error_code& error, int /*signal*/) {
      if (error) return;
      await(count + 1);
      on_signal(count);
    });
  }

  std::function<void(int)> on_signal;
  boost::asio::thread_pool thread{1};
  boost::asio::signal_set signals{thread, SIGINT, SIGTERM};
};

StopSignals::StopSignals(std::function<void(int)> on_signal)
    : handler_{std::make_unique<Handler>(std::move(on_signal))} {}

StopSignals::~StopSignals() {
  handler_->thread.stop();
  handler_->thread.join();
}

}  // namespace tickwork::detail
