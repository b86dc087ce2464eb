#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "engine/asio_pool.hpp"
#include "engine/execution.hpp"

namespace tickwork::detail {

/// Runs claimed attempts in order, `threads` at a time, on a pool of its own or the application's executor. A worker
/// takes one attempt after another, and wakes a second only when more wait: quick jobs cost no hand-over each.
/// Thread-safe.
class WorkerPool {
 public:
  struct Load {
    std::size_t running = 0;
    std::size_t queued = 0;
    /// Whether a job runs, or is about to, that a later firing would stop, or be skipped for.
    bool watches_overlap = false;
  };

  /// What supervise() found.
  struct Supervision {
    std::optional<SteadyTime> next;
    /// Claims were given up because the pool is slower than it was.
    bool stalled = false;
    std::vector<std::string> ignoring_stop;
  };

  explicit WorkerPool(Engine& engine);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// `executions` are in the order in which they should start. With `collected_soon`, the caller promises to collect()
  /// in a moment anyway. Until then the pool spares wake-ups: one worker runs them all, and tells only of endings that
  /// something may be waiting for.
  void submit(Executions executions, bool collected_soon);
  /// Appends those that have ended, or will not start, to `ended`.
  Load collect(Executions& ended);
  Load load() const;
  /// While it is closed, nothing starts, and all that is queued or submitted ends unstarted. It starts out closed.
  void set_open(bool open);

  /// These set stop tokens, and so run the jobs' stop callbacks.
  void stop_all(StopReason reason);
  void cancel(std::span<const RecordKey> fire_ids);
  /// Applies time-outs, and gives up claims that have waited too long for a thread.
  Supervision supervise();

  /// Ends the threads of its own. Nothing may be running.
  void join() { own_threads_.reset(); }

 private:
  /// Shared with the posted workers, which an application's executor may run after the pool has gone.
  struct State;
  std::shared_ptr<State> state_;
  std::unique_ptr<AsioPool> own_threads_;
};

}  // namespace tickwork::detail
