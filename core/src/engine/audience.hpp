#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <tickwork/listeners.hpp>
#include <tickwork/scheduler_options.hpp>
#include <vector>

#include "engine/clock_guard.hpp"
#include "rules/events.hpp"

namespace tickwork::detail {

/// The listeners and the log. It calls them on the caller's thread with no lock held, and lets nothing that they throw
/// out. Thread-safe.
class Audience {
 public:
  struct Member {
    const void* identity;
    std::shared_ptr<JobListener> job;
    std::shared_ptr<TriggerListener> trigger;
    std::shared_ptr<SchedulerListener> scheduler;
    Matcher matcher;
  };

  Audience(std::shared_ptr<spdlog::logger> logger, const ClockGuard& clock);

  /// A listener that is there already gets the new matcher.
  void add(Member member);
  bool remove(const void* identity);
  bool empty() const { return empty_.load(std::memory_order_acquire); }

  void tell(const Event& event) const;
  void tell_started(Scheduler& scheduler) const;
  /// Tells of a run that is about to start. Returns false if a listener vetoes it.
  bool admit(const JobExecutionContext& context) const;

 private:
  using Members = std::vector<Member>;

  std::shared_ptr<const Members> members() const;
  template <class Listener, class Call>
  std::size_t call_each(std::shared_ptr<Listener> Member::*role, const Key* key, const char* method,
                        const Call& call) const;
  void tell_of(const RunRecord& record) const;
  void tell_of(const MissedSlots& missed) const;
  void tell_of(const std::unique_ptr<ScheduleChange>& change) const;
  void tell_of(const Problem& problem) const;
  void tell_of(Milestone milestone) const;

  std::shared_ptr<spdlog::logger> logger_;
  const ClockGuard& clock_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Members> members_ = std::make_shared<Members>();
  std::atomic<bool> empty_ = true;
};

}  // namespace tickwork::detail
