#include "engine/worker_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/engine.hpp"
#include "engine/own_thread.hpp"

namespace tickwork::detail {
namespace {

constexpr Duration longest_wait_in_queue = std::chrono::milliseconds{50};
constexpr Duration time_to_heed_stop = std::chrono::seconds{10};

bool starts_before(const std::unique_ptr<Execution>& a, const std::unique_ptr<Execution>& b) {
  return a->claim.firing->priority > b->claim.firing->priority;
}

bool watches_overlap(const std::unique_ptr<Execution>& execution) {
  return execution->claim.if_running != IfRunning::wait;
}

/// Gathers stop requests under the pool's lock, and makes them after it, because they run the jobs' callbacks.
class StopRequests {
 public:
  StopRequests() = default;
  StopRequests(const StopRequests&) = delete;
  StopRequests& operator=(const StopRequests&) = delete;
  ~StopRequests() {
    for (std::stop_source& source : sources_) source.request_stop();
  }

  void add(Execution& execution, StopReason reason, SteadyTime now) {
    if (execution.stop_reason != StopReason::none) return;
    execution.stop_reason = reason;
    execution.since = now;
    sources_.push_back(execution.stop);
  }

 private:
  std::vector<std::stop_source> sources_;
};

}  // namespace

struct WorkerPool::State : std::enable_shared_from_this<State> {
  explicit State(Engine& owner)
      : engine{owner},
        clock{owner.options.clock},
        threads{owner.options.threads},
        shares_executor{static_cast<bool>(owner.options.executor)} {}

  /// Whether the caller should post a worker, once it has let go of the lock.
  bool enlist_worker() {
    if (queue.empty() || worker_is_posted || running.size() >= (collected_soon ? 1 : threads)) return false;
    worker_is_posted = true;
    clock->begin_work();
    return true;
  }

  void post_worker() {
    executor([self = shared_from_this()] {
      self->work();
      self->clock->end_work();
    });
  }

  void work() {
    std::unique_lock lock{mutex};
    worker_is_posted = false;
    while (!queue.empty() && running.size() < threads) {
      run_first(lock);
      // The application's other handlers get their turn between two jobs.
      if (shares_executor) {
        if (!enlist_worker()) return;
        lock.unlock();
        return post_worker();
      }
    }
  }

  void run_first(std::unique_lock<std::mutex>& lock) {
    std::unique_ptr<Execution> execution = std::move(queue.front());
    queue.pop_front();
    if (constexpr std::size_t lookahead = 3; queue.size() > lookahead) queue[lookahead]->prefetch();
    execution->stop = {};
    running.push_back(execution.get());
    const bool has_timeout = execution->claim.timeout.has_value();
    if (has_timeout) execution->since = clock->steady_now();
    const bool enlisted = enlist_worker();
    lock.unlock();
    if (enlisted) post_worker();
    if (has_timeout) engine.waker.wake();
    {
      const OwnThread own{engine};
      execution->run(engine);
    }
    lock.lock();
    std::erase(running, execution.get());
    execution->stop = std::stop_source{std::nostopstate};
    end(std::move(execution));
  }

  void end(std::unique_ptr<Execution> execution) {
    const bool can_wait =
        collected_soon && execution->ending.outcome == Outcome::succeeded && !execution->claim.is_awaited;
    if (watches_overlap(execution)) --watching_overlap;
    ended.push_back(std::move(execution));
    if (!can_wait && !std::exchange(has_told_of_endings, true)) engine.waker.wake();
  }

  /// Returns whether there were any.
  bool end_queued_if(const auto& chosen) {
    for (auto& execution : queue) {
      if (chosen(*execution)) end(std::move(execution));
    }
    return std::erase(queue, nullptr) > 0;
  }

  Load load() const { return {running.size(), queue.size(), watching_overlap > 0}; }

  /// Used only while something is queued or running, which the engine outlives.
  Engine& engine;
  const std::shared_ptr<Clock> clock;
  const std::size_t threads;
  const bool shares_executor;
  Executor executor;

  mutable std::mutex mutex;
  bool open = false;
  bool worker_is_posted = false;
  bool collected_soon = false;
  bool has_told_of_endings = false;
  std::deque<std::unique_ptr<Execution>> queue;
  std::vector<Execution*> running;
  /// Of those two.
  std::size_t watching_overlap = 0;
  Executions ended;
  SteadyTime next_queue_check;
};

WorkerPool::WorkerPool(Engine& engine) : state_{std::make_shared<State>(engine)} {
  state_->executor = engine.options.executor;
  if (state_->executor) return;
  own_threads_ = std::make_unique<AsioPool>(engine.options.threads);
  state_->executor = [threads = own_threads_.get()](std::function<void()> task) { threads->post(std::move(task)); };
}

WorkerPool::~WorkerPool() = default;

void WorkerPool::submit(Executions executions, bool collected_soon) {
  if (executions.empty()) return;
  State& state = *state_;
  std::unique_lock lock{state.mutex};
  state.collected_soon = collected_soon;
  state.watching_overlap += static_cast<std::size_t>(std::ranges::count_if(executions, watches_overlap));
  auto& queue = state.queue;
  if (queue.empty()) state.next_queue_check = executions.front()->since + longest_wait_in_queue;
  const auto old_size = std::ssize(queue);
  const bool jumps_queue = !queue.empty() && starts_before(executions.front(), queue.back());
  std::ranges::move(executions, std::back_inserter(queue));
  if (jumps_queue) std::inplace_merge(queue.begin(), queue.begin() + old_size, queue.end(), starts_before);
  if (!state.open) state.end_queued_if([](const Execution&) { return true; });
  if (!state.enlist_worker()) return;
  lock.unlock();
  state.post_worker();
}

WorkerPool::Load WorkerPool::collect(Executions& ended) {
  State& state = *state_;
  std::unique_lock lock{state.mutex};
  std::ranges::move(state.ended, std::back_inserter(ended));
  state.ended.clear();
  state.has_told_of_endings = false;
  const Load load = state.load();
  if (std::exchange(state.collected_soon, false) && state.enlist_worker()) {
    lock.unlock();
    state.post_worker();
  }
  return load;
}

WorkerPool::Load WorkerPool::load() const {
  const std::lock_guard lock{state_->mutex};
  return state_->load();
}

void WorkerPool::set_open(bool open) {
  const std::lock_guard lock{state_->mutex};
  state_->open = open;
  if (!open) state_->end_queued_if([](const Execution&) { return true; });
}

void WorkerPool::stop_all(StopReason reason) {
  StopRequests requests;
  const std::lock_guard lock{state_->mutex};
  state_->end_queued_if([](const Execution&) { return true; });
  for (Execution* execution : state_->running) requests.add(*execution, reason, state_->clock->steady_now());
}

void WorkerPool::cancel(std::span<const RecordKey> fire_ids) {
  if (fire_ids.empty()) return;
  std::vector<RecordKey> sorted{fire_ids.begin(), fire_ids.end()};
  std::ranges::sort(sorted);
  const auto is_named = [&](const Execution& run) {
    return std::ranges::binary_search(sorted, run.claim.firing->key());
  };
  StopRequests requests;
  const std::lock_guard lock{state_->mutex};
  state_->end_queued_if(is_named);
  for (Execution* execution : state_->running) {
    if (is_named(*execution)) requests.add(*execution, StopReason::cancelled, state_->clock->steady_now());
  }
}

WorkerPool::Supervision WorkerPool::supervise() {
  State& state = *state_;
  Supervision found;
  StopRequests requests;
  const std::lock_guard lock{state.mutex};
  const SteadyTime now = state.clock->steady_now();
  const auto has_come = [&](SteadyTime deadline) {
    if (deadline > now) found.next = std::min(found.next.value_or(deadline), deadline);
    return deadline <= now;
  };

  for (Execution* run : state.running) {
    const auto& timeout = run->claim.timeout;
    if (run->stop_reason == StopReason::none && timeout && has_come(run->since + timeout->get())) {
      requests.add(*run, StopReason::timed_out, now);
    }
    if (run->stop_reason != StopReason::none && !run->reported_as_ignoring_stop &&
        has_come(run->since + time_to_heed_stop)) {
      run->reported_as_ignoring_stop = true;
      found.ignoring_stop.push_back(fmt::format("{} (firing {}) still runs, {} after its stop token was set",
                                                label(RecordKind::job, run->claim.firing->job),
                                                run->claim.firing->key().name(), format_duration(time_to_heed_stop)));
    }
  }

  const std::size_t free_threads = state.threads - state.running.size();
  if (state.queue.size() > free_threads && has_come(state.next_queue_check)) {
    std::size_t position = 0;
    found.stalled = state.end_queued_if(
        [&](const Execution& run) { return ++position > free_threads && now - run.since >= longest_wait_in_queue; });
    state.next_queue_check = now + longest_wait_in_queue;
    if (state.queue.size() > free_threads) has_come(state.next_queue_check);
  }
  return found;
}

}  // namespace tickwork::detail
