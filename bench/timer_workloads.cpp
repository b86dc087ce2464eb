// Timer, with a map from key to handle as the peers' drivers have; and cron.

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

/// Like the peers' String, it works out its hash when first asked, and keeps it.
class TimerKey {
 public:
  explicit TimerKey(std::size_t index) { make_key(index).copy(text_.data(), text_.size()); }

  std::string_view text() const { return {text_.data(), text_.size()}; }
  std::size_t hash() {
    if (hash_ == 0) hash_ = std::hash<std::string_view>{}(text());
    return hash_;
  }

 private:
  std::array<char, 20> text_{};
  std::size_t hash_ = 0;
};

std::vector<TimerKey> make_timer_keys(std::size_t count) {
  std::vector<TimerKey> keys;
  keys.reserve(count);
  for (std::size_t i = 0; i < count; ++i) keys.emplace_back(i);
  return keys;
}

/// The peers' heaps are on huge pages.
template <class T>
struct OnHugePages : std::allocator<T> {
  OnHugePages() = default;
  template <class Other>
  explicit OnHugePages(const OnHugePages<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* memory = ::mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::munmap(memory, count * sizeof(T)); }
};

/// The layout of the peers' ConcurrentHashMap, since cache misses decide what a map costs: a table of 32-bit references
/// that doubles when it is three quarters full, to chains of nodes, which lie in the order in which they were made.
class Handles {
 public:
  explicit Handles(std::size_t most_puts) {
    nodes_.reserve(most_puts + 1);
    nodes_.emplace_back();
  }

  void put(TimerKey& key, TimerHandle handle) {
    const std::lock_guard lock{mutex_};
    link_to(key) = static_cast<Reference>(nodes_.size());
    nodes_.push_back({static_cast<std::uint32_t>(key.hash()), none, &key, std::move(handle)});
    if (++size_ > table_.size() / 4 * 3) grow();
  }
  TimerHandle take(TimerKey& key) {
    const std::lock_guard lock{mutex_};
    Reference& link = link_to(key);
    if (link == none) return {};
    Node& node = nodes_[link];
    link = node.next;
    --size_;
    return std::move(node.handle);
  }
  /// To be asked when nothing runs any more.
  bool empty() const { return size_ == 0; }

 private:
  using Reference = std::uint32_t;
  using Table = std::vector<Reference, OnHugePages<Reference>>;
  static constexpr Reference none = 0;

  struct Node {
    std::uint32_t hash = 0;
    Reference next = none;
    const TimerKey* key = nullptr;
    TimerHandle handle;
  };

  /// What refers to the key's node, or else ends its chain.
  Reference& link_to(TimerKey& key) {
    const auto hash = static_cast<std::uint32_t>(key.hash());
    const auto matches = [&](const Node& node) {
      return node.hash == hash && (node.key == &key || node.key->text() == key.text());
    };
    Reference* link = &table_[hash & (table_.size() - 1)];
    while (*link != none && !matches(nodes_[*link])) link = &nodes_[*link].next;
    return *link;
  }

  /// Splits each chain in two, and keeps its order.
  void grow() {
    const Table old = std::exchange(table_, Table(2 * table_.size()));
    for (std::size_t bin = 0; bin < old.size(); ++bin) {
      std::array ends{&table_[bin], &table_[bin + old.size()]};
      for (Reference moved = old[bin]; moved != none; moved = std::exchange(nodes_[moved].next, none)) {
        Reference*& end = ends[(nodes_[moved].hash & old.size()) == 0 ? 0 : 1];
        *std::exchange(end, &nodes_[moved].next) = moved;
      }
    }
  }

  std::mutex mutex_;
  std::vector<Node, OnHugePages<Node>> nodes_;
  Table table_ = Table(16);
  std::size_t size_ = 0;
};

JobData schedule_or_cancel(const Request& request) {
  auto keys = make_timer_keys(request.n);
  Handles handles{request.n};
  Timer timer;
  const double adding = seconds_of([&] {
    for (std::size_t i = 0; i < keys.size(); ++i)
      handles.put(keys[i], timer.after(far_future(i), [] { std::terminate(); }));
  });
  require(timer.size() == request.n, "timers were lost");
  if (request.workload == "schedule") return rate(request.n, adding, "ops/s");
  auto equal_keys = make_timer_keys(request.n);
  const double cancelling = seconds_of([&] {
    for (TimerKey& key : equal_keys) handles.take(key).cancel();
  });
  require(timer.size() == 0, "timers were left");
  return rate(request.n, cancelling, "ops/s");
}

JobData drain_timers(const Request& request) {
  auto keys = make_timer_keys(request.n);
  const bool keyed = request.number("keyed", 1) != 0;
  Handles handles{request.n};
  Countdown countdown{request.n};
  const auto finish = [&](TimerKey& key) {
    if (keyed) handles.take(key);
    countdown.count();
  };
  Timer timer;
  const auto ahead = 500ms + request.n * 1us;
  const auto due = std::chrono::steady_clock::now() + ahead;
  const TimePoint due_on_wall = wall_now() + ahead;
  for (TimerKey& key : keys) {
    TimerHandle handle = timer.at(due, [&finish, &key] { finish(key); });
    if (keyed) handles.put(key, std::move(handle));
  }
  require(wall_now() < due_on_wall, "the timers were due before all were added");
  const std::chrono::duration<double> elapsed = countdown.wait() - due_on_wall;
  timer.shutdown();
  require(countdown.is_exact() && handles.empty(), "a task ran twice");
  return rate(request.n, elapsed.count(), "executions/s");
}

/// Time-outs at random times in four seconds, which crowd a slot or two of the wheel. The worst lateness is the pause
/// in which a slot is sorted.
JobData crowded_timers(const Request& request) {
  const auto start = std::chrono::ceil<Duration>(std::chrono::steady_clock::now()) + 5s + request.n * 1us;
  const auto due = [&](std::size_t i) { return start + Duration{mix(i) % 4'000'000}; };
  std::vector<Duration> lateness(request.n, Duration::min());
  Countdown countdown{request.n};
  const auto note = [&](std::size_t i) {
    lateness[i] = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - due(i));
    countdown.count();
  };
  Timer timer;
  for (std::size_t i = 0; i < request.n; ++i) timer.at(due(i), [&note, i] { note(i); });
  countdown.wait();
  timer.shutdown();
  std::ranges::sort(lateness);
  require(countdown.is_exact() && lateness.front() >= Duration::zero(), "a task ran early, or twice");
  return {{"value", lateness.back().count()},
          {"unit", "us"},
          {"p50_us", lateness[request.n / 2].count()},
          {"p99_us", lateness[request.n * 99 / 100].count()}};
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
  if (request.workload == "crowd") return crowded_timers(request);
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
