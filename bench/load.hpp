#pragma once

#include <utility>

#include "bench.hpp"

namespace tickwork::bench {

using Pair = std::pair<JobDetail, Trigger>;

/// A fresh store and a scheduler on it, to be filled with n pending triggers in the shape that the request names.
class Load {
 public:
  explicit Load(const Request& request);

  std::size_t size() const { return size_; }
  const std::string& shape() const { return shape_; }
  const FreshStore& store() const { return store_; }
  Scheduler& scheduler() { return scheduler_; }

  /// Those below size() are the load; the others are for workloads to add.
  Pair pair(std::size_t index, bool due = false) const;
  Key job_key(std::size_t index) const { return pair(index).first.key; }
  Key trigger_key(std::size_t index) const;

  void fill();
  /// Stores `count` pairs, a thousand to a call.
  void add(std::size_t count, const std::function<Pair(std::size_t)>& make);
  /// Runs due jobs beside all that waits, and leaves the scheduler started. Returns the seconds for each.
  double drain();
  /// Leaves `count` failed firings.
  void fail(std::size_t count);

 private:
  const Request& request_;
  std::size_t size_;
  std::string shape_;
  TimePoint started_ = wall_now();
  std::vector<std::unique_ptr<Countdown>> countdowns_;
  std::atomic<Countdown*> countdown_ = nullptr;
  FreshStore store_;
  Scheduler scheduler_;
};

/// With default settings and no log.
SchedulerOptions silent_options();
void wait_until(const std::function<bool()>& holds);

}  // namespace tickwork::bench
