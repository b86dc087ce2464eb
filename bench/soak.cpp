// A long run with failing jobs, which fails unless memory, descriptors and the store's size level off.

#include <fmt/core.h>
#include <spdlog/logger.h>

#include <algorithm>
#include <iostream>
#include <thread>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

/// In a shorter run the caches are still filling, so sizes are reported and not judged.
constexpr std::size_t seconds_to_judge_sizes = 300;

/// A quantity that must level off.
struct Gauge {
  std::string name;
  std::function<std::size_t()> read;
  /// How far the peak of the last third may pass that of the middle third, besides a tenth.
  std::size_t slack;
  std::array<std::size_t, 3> peaks{};

  bool is_level() const { return peaks[2] <= peaks[1] + peaks[1] / 10 + slack; }
};

std::size_t open_descriptors() {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}));
}

/// The defaults, but with bounds that even a short run reaches in its first third.
SchedulerOptions soak_options(std::size_t runs) {
  SchedulerOptions options{.logger = std::make_shared<spdlog::logger>("silent")};
  options.history_limit = std::clamp<std::size_t>(runs / 12, 1, options.history_limit);
  options.failure_limit = std::clamp<std::size_t>(runs / 120, 1, options.failure_limit);
  return options;
}

class Soak {
 public:
  explicit Soak(const Request& request)
      : triggers_{request.n},
        seconds_{request.number("seconds", 1200)},
        options_{soak_options(triggers_ * seconds_)},
        store_{request.subject},
        scheduler_{open_store(store_.url), options_} {
    scheduler_.register_job("soak", [this](JobExecutionContext& context) { work(context); });
  }

  JobData run() {
    add_repeating_jobs();
    scheduler_.start();
    constexpr std::size_t mebibyte = 1U << 20U;
    std::vector<Gauge> gauges{{"descriptors", open_descriptors, 4},
                              {"resident_bytes", resident_bytes, 2 * mebibyte},
                              {"store_bytes", store_.bytes, 2 * mebibyte}};
    const double seconds = seconds_of([&] { keep_busy(gauges); });
    JobData figures = rate(runs_, seconds, "runs/s");
    finish();

    for (const Gauge& gauge : gauges) figures.set(gauge.name, std::vector(gauge.peaks.begin(), gauge.peaks.end()));
    figures.set("failed_attempts", scheduler_.metrics().count(Outcome::failed));
    for (const Gauge& gauge : std::span{gauges}.first(seconds_ >= seconds_to_judge_sizes ? gauges.size() : 1)) {
      require(gauge.is_level(), fmt::format("{} did not level off: {}", gauge.name, to_json(figures)));
    }
    return figures;
  }

 private:
  void work(JobExecutionContext& context) {
    ++runs_;
    if (context.fire_time() < context.scheduled_time()) ++early_;
    if (context.data().empty()) return;
    if (context.attempt() <= context.data().get<int>("failures")) {
      throw std::runtime_error{"firing " + context.fire_id() + " failed"};
    }
    context.set_result(context.fire_id());
  }

  /// As in `steady`. Of each 20, one always throws, one succeeds when it is tried again, and one has a gate.
  void add_repeating_jobs() {
    const TimePoint start = wall_now() + 1s;
    std::vector<std::pair<JobDetail, Trigger>> pairs;
    for (const std::string& key : make_keys(triggers_)) {
      const std::size_t i = pairs.size();
      JobDetail job{.key = key, .type = "soak", .non_concurrent = i % 20 == 1 || i % 20 == 2};
      if (i % 20 < 2) job.data = {{"failures", 1}};
      if (i % 20 == 1) job.retry = RetryPolicy::fixed(2, 100ms);
      pairs.emplace_back(job,
                         SimpleTrigger::every(1s).starting_at(start + std::chrono::milliseconds{1000 * i / triggers_}));
    }
    scheduler_.schedule_jobs(pairs);
  }

  /// Each has a key and a definition of its own. A third fail for good, and the rest succeed at once or in the end.
  void add_one_shots() {
    std::vector<std::pair<JobDetail, Trigger>> pairs;
    while (pairs.size() <= triggers_ / 100) {
      const std::string name = fmt::format("once-{}", ++one_shots_);
      pairs.emplace_back(JobDetail{.key = name,
                                   .type = "soak",
                                   .data = {{"failures", one_shots_ % 3}},
                                   .description = name,
                                   .retry = RetryPolicy::fixed(2, 200ms)},
                         SimpleTrigger::after(500ms));
    }
    const Key never = fmt::format("cancelled-{}", one_shots_);
    pairs.emplace_back(JobDetail{.key = never, .type = "soak"}, SimpleTrigger::after(24h));
    scheduler_.schedule_jobs(pairs);
    scheduler_.delete_job(never);
  }

  void keep_busy(std::vector<Gauge>& gauges) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t seconds_per_report = std::max<std::size_t>(seconds_ / 20, 1);
    for (std::size_t second = 0; second < seconds_; ++second) {
      add_one_shots();
      std::this_thread::sleep_until(start + std::chrono::seconds{second + 1});
      std::string report = fmt::format("{} s, {} runs", second + 1, runs_.load());
      for (Gauge& gauge : gauges) {
        const std::size_t value = gauge.read();
        std::size_t& peak = gauge.peaks.at(3 * second / seconds_);
        peak = std::max(peak, value);
        report += fmt::format(", {} {}", value, gauge.name);
      }
      if ((second + 1) % seconds_per_report == 0) std::cerr << report + '\n';
    }
  }

  /// Lets what is owed come to its end, and checks that it left nothing behind.
  void finish() {
    const std::vector<std::string> keys = make_keys(triggers_);
    scheduler_.delete_jobs({keys.begin(), keys.end()});
    const auto count = [&](RecordKind kind) { return scheduler_.store()->begin(Access::read)->count(kind); };
    const auto deadline = std::chrono::steady_clock::now() + 2min;
    while (count(RecordKind::job) > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(100ms);
    scheduler_.shutdown();

    require(runs_ > 0 && early_ == 0, "a job ran early, or none ran");
    for (const RecordKind kind : {RecordKind::job, RecordKind::trigger, RecordKind::firing, RecordKind::gate}) {
      require(count(kind) == 0, fmt::format("a {} was left behind", to_string(kind)));
    }
    const auto history = scheduler_.store()->begin(Access::read)->history({.limit = 2 * options_.history_limit + 1000});
    require(history.size() < 2 * options_.history_limit + 1000, "the history passed its limit");
    require(count(RecordKind::failure) <= options_.failure_limit, "the failed firings passed their limit");
  }

  std::size_t triggers_;
  std::size_t seconds_;
  SchedulerOptions options_;
  std::atomic<std::size_t> runs_ = 0;
  std::atomic<std::size_t> early_ = 0;
  std::size_t one_shots_ = 0;
  FreshStore store_;
  Scheduler scheduler_;
};

}  // namespace

JobData run_soak(const Request& request) { return Soak{request}.run(); }

}  // namespace tickwork::bench
