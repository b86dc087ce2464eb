// Timer, with a map from key to handle as the peers' drivers have; and cron.

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

/// A map that tasks and the caller can share, like the peers' ConcurrentHashMap.
class Handles {
 public:
  void put(std::string_view key, TimerHandle handle) {
    const std::lock_guard lock{mutex_};
    map_.emplace(key, std::move(handle));
  }
  TimerHandle take(std::string_view key) {
    const std::lock_guard lock{mutex_};
    const auto found = map_.find(key);
    TimerHandle handle = std::move(found->second);
    map_.erase(found);
    return handle;
  }

 private:
  std::mutex mutex_;
  boost::unordered_flat_map<std::string_view, TimerHandle, std::hash<std::string_view>> map_;
};

JobData schedule_or_cancel(const Request& request) {
  const auto keys = make_keys(request.n);
  Handles handles;
  Timer timer;
  const double adding = seconds_of([&] {
    for (std::size_t i = 0; i < keys.size(); ++i)
      handles.put(keys[i], timer.after(far_future(i), [] { std::terminate(); }));
  });
  require(timer.size() == request.n, "timers were lost");
  if (request.workload == "schedule") return rate(request.n, adding, "ops/s");
  const double cancelling = seconds_of([&] {
    for (const std::string& key : keys) handles.take(key).cancel();
  });
  require(timer.size() == 0, "timers were left");
  return rate(request.n, cancelling, "ops/s");
}

JobData drain_timers(const Request& request) {
  const auto keys = make_keys(request.n);
  Handles handles;
  Countdown countdown{request.n};
  Timer timer;
  const auto ahead = 2s + request.n * 1us;
  const auto due = std::chrono::steady_clock::now() + ahead;
  const TimePoint due_on_wall = wall_now() + ahead;
  for (const std::string& key : keys) {
    handles.put(key, timer.at(due, [&] {
      handles.take(key);
      countdown.count();
    }));
  }
  require(wall_now() < due_on_wall, "the timers were due before all were added");
  const std::chrono::duration<double> elapsed = countdown.wait() - due_on_wall;
  timer.shutdown();
  require(countdown.is_exact(), "a task ran twice");
  return rate(request.n, elapsed.count(), "executions/s");
}

JobData steady_timers(const Request& request) {
  const TimePoint start = std::chrono::ceil<std::chrono::seconds>(wall_now()) + 1s;
  LatenessProbe probe{request, start};
  Timer timer;
  for (std::size_t i = 0; i < request.n; ++i) {
    const TimePoint first = start + std::chrono::milliseconds{1000 * i / request.n};
    timer.every(first - wall_now(), 1s, [&probe, scheduled = first]() mutable {
      probe.note(scheduled, wall_now() - scheduled);
      scheduled += 1s;
    });
  }
  probe.measure();
  timer.shutdown();
  return probe.figures();
}

constexpr std::array cron_expressions{
    "0/5 * * * * ?",           "0 * * * * ?", "0 0/15 * * * ?", "0 0 * * * ?",   "0 30 4 * * ?",   "0 0 9 ? * MON-FRI",
    "0 0/10 9-17 ? * MON-FRI", "0 0 0 1 * ?", "0 0 0 1 1 ?",    "0 15 10 L * ?", "0 0 12 15W * ?", "0 15 10 ? * FRI#3"};
constexpr std::size_t cron_instants = 1000;

double nanoseconds_each(std::size_t passes, const std::function<void()>& pass) {
  const double seconds = seconds_of([&] {
    for (std::size_t i = 0; i < passes; ++i) pass();
  });
  return seconds * 1e9 / static_cast<double>(passes * cron_expressions.size() * cron_instants);
}

double next_time_nanoseconds(std::size_t passes, const char* zone) {
  return nanoseconds_each(passes, [&] {
    for (const char* text : cron_expressions) {
      const CronTrigger trigger{text, zone, CronDialect::quartz};
      for (std::size_t i = 0; i < cron_instants; ++i) {
        const TimePoint after = std::chrono::sys_days{2026y / 1 / 1} + i * 31'531s;
        if (trigger.next_after(after) <= after) throw std::runtime_error{"a next time is not later"};
      }
    }
  });
}

}  // namespace

JobData run_timer_workload(const Request& request) {
  if (request.workload == "drain") return drain_timers(request);
  if (request.workload == "steady") return steady_timers(request);
  require(request.workload == "schedule" || request.workload == "cancel", "Timer has no such workload");
  return schedule_or_cancel(request);
}

JobData run_cron_workload(const Request& request) {
  const double parsing = nanoseconds_each(request.n, [] {
    for (const char* text : cron_expressions) {
      for (std::size_t i = 0; i < cron_instants; ++i) static_cast<void>(CronExpression{text, CronDialect::quartz});
    }
  });
  return {{"value", next_time_nanoseconds(request.n, "UTC")},
          {"unit", "ns"},
          {"new_york_ns", next_time_nanoseconds(request.n, "America/New_York")},
          {"parse_ns", parsing}};
}

}  // namespace tickwork::bench
