// Every public operation, on a store of n triggers in one of many shapes. Figures are microseconds a call, or for the
// calls that touch every trigger, microseconds a trigger.

#include <spdlog/logger.h>

#include <array>
#include <thread>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

using Pair = std::pair<JobDetail, Trigger>;

struct Silent final : JobListener, TriggerListener, SchedulerListener {};

/// Each shape bends pair `i` of a plain load in one way.
const std::map<std::string, void (*)(Pair&, std::size_t)>& shapes() {
  static constexpr std::array zones{"Europe/Berlin", "America/New_York", "Asia/Tokyo",   "Australia/Sydney",
                                    "Africa/Cairo",  "America/Santiago", "Asia/Kolkata", "Pacific/Chatham"};
  constexpr auto as_it_is = [](Pair&, std::size_t) {};
  constexpr auto on_one_job = [](Pair& pair, std::size_t) {
    pair.second = pair.second.with_key(std::exchange(pair.first.key, "one"));
  };
  static const std::map<std::string, void (*)(Pair&, std::size_t)> all{
      {"plain", as_it_is},
      {"listener", as_it_is},
      {"audit", as_it_is},
      {"mixed",
       [](Pair& pair, std::size_t i) {
         pair.first.data = i % 1000 == 0 ? JobData{{"slow", true}} : JobData{};
       }},
      {"one-job", on_one_job},
      {"groups", [](Pair& pair, std::size_t i) { pair.first.key.group = std::to_string(i % 10'000); }},
      {"types", [](Pair& pair, std::size_t i) { pair.first.type = std::to_string(i % 500); }},
      {"priorities",
       [](Pair& pair, std::size_t i) { pair.second = pair.second.with_priority(static_cast<int>(i % 1000)); }},
      {"data", [](Pair& pair, std::size_t) { pair.first.data.set("blob", std::string(10'000, 'x')); }},
      {"non-concurrent", [](Pair& pair, std::size_t) { pair.first.non_concurrent = true; }},
      {"limited", [](Pair& pair, std::size_t) { pair.first.limit = "limit"; }},
      {"cron", [](Pair& pair, std::size_t i) {
         if (*pair.second.start() <= wall_now()) return;
         const std::string text = std::to_string(i % 60) + ' ' + std::to_string(i % 24) + " 29 2 *";
         pair.second = CronTrigger{text, zones.at(i % zones.size())};
       }}};
  return all;
}

class Survey {
 public:
  explicit Survey(const Request& request)
      : n_{request.n},
        shape_{request.text("shape", "plain")},
        keys_{make_keys(2 * n_ + most_calls)},
        store_{request.subject},
        scheduler_{open_store(store_.url), {.logger = std::make_shared<spdlog::logger>("silent")}} {
    require(shapes().contains(shape_), "there is no shape \"" + shape_ + '"');
    if (shape_ == "listener") scheduler_.add_listener(std::make_shared<Silent>());
    if (shape_ == "audit")
      scheduler_.add_listener(std::make_shared<AuditListener>(store_.folder.path() / "audit.jsonl"));
    for (std::size_t type = 0; type < (shape_ == "types" ? 500 : 1); ++type) {
      scheduler_.register_job(std::to_string(type), [this](JobExecutionContext& context) {
        if (context.data().contains("slow")) std::this_thread::sleep_for(10ms);
        countdown_.load()->count();
      });
    }
    scheduler_.set_concurrency_limit("limit", 100);
  }

  JobData run() {
    const std::size_t memory_before = resident_bytes();
    time_per_trigger("schedule_jobs", n_, [&] { add(0, n_, false); });
    figures_.set("resident_mb", (resident_bytes() - memory_before) >> 20U);
    drain("drain");
    time_single_calls();
    time_queries();
    scheduler_.standby();
    time_per_trigger("pause_all", n_, [&] { scheduler_.pause_all(); });
    time_per_trigger("resume_all", n_, [&] { scheduler_.resume_all(); });
    time_calls("delete_job", 1, [&](std::size_t) { scheduler_.delete_job(pair(0, false).first.key); });
    drain_past_blocked_work();
    return figures_.set("value", figures_.get<double>("drain")).set("unit", "us");
  }

 private:
  static constexpr std::size_t most_calls = 200;

  Pair pair(std::size_t i, bool due) const {
    Pair made{{.key = keys_[i], .type = "0"}, SimpleTrigger::at(due ? started_ : started_ + far_future(i))};
    shapes().at(shape_)(made, i);
    return made;
  }
  Key trigger_key(std::size_t i) const {
    const Pair made = pair(i, false);
    return made.second.key().value_or(made.first.key);
  }

  void add(std::size_t first, std::size_t count, bool due) {
    std::vector<Pair> pairs;
    for (std::size_t i = 0; i < count; ++i) {
      pairs.push_back(pair(first + i, due));
      if (pairs.size() == 1000 || i + 1 == count) scheduler_.schedule_jobs(std::exchange(pairs, {}), IfExists::replace);
    }
  }

  /// Runs due jobs beside all that waits.
  void drain(const std::string& name) {
    const std::size_t count = std::min<std::size_t>(n_, 50'000);
    scheduler_.standby();
    add(n_, count, true);
    countdown_ = countdowns_.emplace_back(std::make_unique<Countdown>(count)).get();
    time_per_trigger(name, count, [&] {
      scheduler_.start();
      countdown_.load()->wait();
    });
    while (scheduler_.status().firings > held_) std::this_thread::sleep_for(10ms);
  }

  /// n triggers wait behind one run of a non-concurrent job, and must cost the others nothing.
  void drain_past_blocked_work() {
    if (shape_ != "plain") return;
    scheduler_.register_job("holder", [](JobExecutionContext& context) {
      while (!context.stop_token().stop_requested()) std::this_thread::sleep_for(10ms);
    });
    std::vector<Pair> pairs;
    for (std::size_t i = 0; i < n_; ++i) {
      pairs.emplace_back(JobDetail{.key = "holder", .type = "holder", .non_concurrent = true},
                         SimpleTrigger::at(started_).with_key({keys_[i], "blocked"}));
      if (pairs.size() == 1000 || i + 1 == n_) scheduler_.schedule_jobs(std::exchange(pairs, {}), IfExists::replace);
    }
    time_per_trigger("block", n_, [&] {
      scheduler_.start();
      while (!scheduler_.store()->begin(Access::read)->backlog(wall_now(), 1).empty()) std::this_thread::sleep_for(5ms);
    });
    held_ = 1;
    drain("drain_past_blocked");
    scheduler_.shutdown(0s);
  }

  void time_single_calls() {
    const std::size_t calls = std::min(most_calls, n_ / 2);
    const Trigger later = SimpleTrigger::after(1000h);
    time_calls("schedule_job", calls, [&](std::size_t i) {
      const Pair made = pair(2 * n_ + i, false);
      scheduler_.schedule_job(made.first, made.second, IfExists::replace);
    });
    time_calls("declare", calls,
               [&](std::size_t i) { scheduler_.declare({.key = std::to_string(i), .type = "0"}, later); });
    time_calls("pause_trigger", calls, [&](std::size_t i) { scheduler_.pause_trigger(trigger_key(i)); });
    time_calls("resume_trigger", calls, [&](std::size_t i) { scheduler_.resume_trigger(trigger_key(i)); });
    time_calls("reschedule_job", calls, [&](std::size_t i) { scheduler_.reschedule_job(trigger_key(i), later); });
    time_calls("unschedule_job", calls, [&](std::size_t i) { scheduler_.unschedule_job(trigger_key(n_ - 1 - i)); });
    time_calls("interrupt", calls, [&](std::size_t i) { scheduler_.interrupt(keys_[i]); });
    time_calls("prune", 3, [&](std::size_t) { scheduler_.prune(); });
  }

  void time_queries() {
    const std::size_t calls = std::min<std::size_t>(20, n_ / 2);
    time_calls("get_trigger", calls, [&](std::size_t i) { scheduler_.get_trigger(trigger_key(i)); });
    time_calls("first_listing", 1, [&](std::size_t) { scheduler_.get_triggers(); });
    time_calls("get_triggers", calls, [&](std::size_t i) { scheduler_.get_triggers({.after = trigger_key(i)}); });
    time_calls("search", 3, [&](std::size_t) { scheduler_.get_triggers({.name_contains = "no such name"}); });
    time_calls("history", calls, [&](std::size_t) { scheduler_.history(); });
    time_calls("history_of_job", 3, [&](std::size_t) { scheduler_.history({.job = "no such job"}); });
    time_calls("explain", calls, [&](std::size_t i) { scheduler_.explain(trigger_key(i)); });
    time_calls("status", 3, [&](std::size_t) { scheduler_.status(); });
    time_calls("health", 3, [&](std::size_t) { scheduler_.health(); });
  }

  void time_calls(const std::string& name, std::size_t calls, const std::function<void(std::size_t)>& call) {
    time_per_trigger(name, calls, [&] {
      for (std::size_t i = 0; i < calls; ++i) call(i);
    });
  }
  void time_per_trigger(const std::string& name, std::size_t count, const std::function<void()>& work) {
    figures_.set(name, std::round(seconds_of(work) * 1e8 / static_cast<double>(count)) / 100);
  }

  std::size_t n_;
  std::string shape_;
  std::vector<std::string> keys_;
  TimePoint started_ = wall_now();
  std::vector<std::unique_ptr<Countdown>> countdowns_;
  std::atomic<Countdown*> countdown_ = nullptr;
  std::uint64_t held_ = 0;
  JobData figures_;
  FreshStore store_;
  Scheduler scheduler_;
};

}  // namespace

JobData run_operations(const Request& request) { return Survey{request}.run(); }

}  // namespace tickwork::bench
