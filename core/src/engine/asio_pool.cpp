#include "engine/asio_pool.hpp"

#include <pthread.h>

#include <atomic>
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

/// Asio's handler writes to a pipe that a child of fork() shares, so a signal to the child would stop the parent. While
/// one of these lives, a child starts out with the default actions instead.
class DefaultSignalsInChildren {
 public:
  DefaultSignalsInChildren() {
    [[maybe_unused]] static const int installed = pthread_atfork(hold_back, let_through, reset_and_let_through);
    ++living;
  }
  ~DefaultSignalsInChildren() { --living; }
  DefaultSignalsInChildren(const DefaultSignalsInChildren&) = delete;
  DefaultSignalsInChildren& operator=(const DefaultSignalsInChildren&) = delete;

 private:
  /// The child can be sent a signal before it has run at all.
  static void hold_back() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, &mask_before);
  }
  static void let_through() { pthread_sigmask(SIG_SETMASK, &mask_before, nullptr); }
  static void reset_and_let_through() {
    if (living.exchange(0) > 0) {
      std::signal(SIGINT, SIG_DFL);
      std::signal(SIGTERM, SIG_DFL);
    }
    let_through();
  }

  static inline std::atomic<int> living = 0;
  static inline thread_local sigset_t mask_before;
};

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
  DefaultSignalsInChildren in_children;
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
