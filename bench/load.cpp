#include "load.hpp"

#include <spdlog/logger.h>

#include <array>
#include <thread>

namespace tickwork::bench {
namespace {

struct Silent final : JobListener, TriggerListener, SchedulerListener {};

constexpr std::size_t many_types = 500;

bool is_pending(const Pair& pair) { return *pair.second.start() > wall_now(); }

/// Each shape bends pair `i` of a plain load in one way, or else the scheduler.
const std::map<std::string, void (*)(Pair&, std::size_t)>& shapes() {
  static constexpr std::array zones{"Europe/Berlin", "America/New_York", "Asia/Tokyo",   "Australia/Sydney",
                                    "Africa/Cairo",  "America/Santiago", "Asia/Kolkata", "Pacific/Chatham"};
  constexpr auto as_it_is = [](Pair&, std::size_t) {};
  constexpr auto on_one_job = [](Pair& pair, std::size_t) {
    pair.second = pair.second.with_key(std::exchange(pair.first.key, "one"));
  };
  constexpr auto overdue_and_paused = [](Pair& pair, std::size_t) {
    if (!is_pending(pair)) return;
    pair.first.key.group = "paused";
    pair.second = SimpleTrigger::every(24h).starting_at(wall_now() - 1s);
  };
  constexpr auto on_cron = [](Pair& pair, std::size_t i) {
    if (!is_pending(pair)) return;
    const std::string text = std::to_string(i % 60) + ' ' + std::to_string(i % 24) + " 29 2 *";
    pair.second = CronTrigger{text, zones.at(i % zones.size())};
  };
  constexpr auto a_few_slow = [](Pair& pair, std::size_t i) {
    if (i % 1000 == 0) pair.first.data.set("slow", true);
  };
  static const std::map<std::string, void (*)(Pair&, std::size_t)> all{
      {"plain", as_it_is},
      {"listener", as_it_is},
      {"audit", as_it_is},
      {"history", as_it_is},
      {"mixed", a_few_slow},
      {"one-job", on_one_job},
      {"paused", overdue_and_paused},
      {"cron", on_cron},
      {"groups", [](Pair& pair, std::size_t i) { pair.first.key.group = std::to_string(i % 10'000); }},
      {"types", [](Pair& pair, std::size_t i) { pair.first.type = std::to_string(i % many_types); }},
      {"priorities",
       [](Pair& pair, std::size_t i) { pair.second = pair.second.with_priority(static_cast<int>(i % 1000)); }},
      {"calendar", [](Pair& pair, std::size_t) { pair.second = pair.second.with_calendar("calendar"); }},
      {"data", [](Pair& pair, std::size_t) { pair.first.data.set("blob", std::string(10'000, 'x')); }},
      {"non-concurrent", [](Pair& pair, std::size_t) { pair.first.non_concurrent = true; }},
      {"limited", [](Pair& pair, std::size_t) { pair.first.limit = "limit"; }}};
  return all;
}

SchedulerOptions options_for(const std::string& shape, std::size_t size) {
  SchedulerOptions options = silent_options();
  if (shape == "history") options.history_limit = std::max(options.history_limit, size);
  return options;
}

}  // namespace

SchedulerOptions silent_options() { return {.logger = std::make_shared<spdlog::logger>("silent")}; }

void wait_until(const std::function<bool()>& holds) {
  const TimePoint deadline = wall_now() + 20min;
  for (Duration pause = 100us; !holds(); pause = std::min<Duration>(2 * pause, 20ms)) {
    require(wall_now() < deadline, "the scheduler is stuck");
    std::this_thread::sleep_for(pause);
  }
}

Load::Load(const Request& request)
    : request_{request},
      size_{request.n},
      shape_{request.text("shape", "plain")},
      store_{request.subject},
      scheduler_{open_store(store_.url), options_for(shape_, size_)} {
  require(shapes().contains(shape_), "there is no shape \"" + shape_ + '"');
  require(size_ >= 100, "this workload needs 100 triggers or more");
  if (shape_ == "listener") scheduler_.add_listener(std::make_shared<Silent>());
  if (shape_ == "audit") scheduler_.add_listener(std::make_shared<AuditListener>(store_.folder.path() / "audit.jsonl"));
  if (shape_ == "paused") scheduler_.pause_triggers("paused");
  for (std::size_t type = 0; type < (shape_ == "types" ? many_types : 1); ++type) {
    scheduler_.register_job(std::to_string(type), [this](JobExecutionContext& context) {
      if (context.data().contains("slow")) std::this_thread::sleep_for(10ms);
      countdown_.load()->count();
    });
  }
  scheduler_.register_job("failing", [](JobExecutionContext&) { throw std::runtime_error{"as intended"}; });
  scheduler_.set_concurrency_limit("limit", 100);
  scheduler_.add_calendar("calendar", HolidayCalendar{{2020y / 1 / 1}, "UTC"});
}

Pair Load::pair(std::size_t index, bool due) const {
  Pair made{{.key = make_key(index), .type = "0"}, SimpleTrigger::at(due ? started_ : started_ + far_future(index))};
  shapes().at(shape_)(made, index);
  return made;
}

Key Load::trigger_key(std::size_t index) const {
  const Pair made = pair(index);
  return made.second.key().value_or(made.first.key);
}

void Load::fill() {
  add(size_, [&](std::size_t i) { return pair(i); });
}

void Load::add(std::size_t count, const std::function<Pair(std::size_t)>& make) {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < count; ++i) {
    pairs.push_back(make(i));
    if (pairs.size() < 1000 && i + 1 < count) continue;
    scheduler_.schedule_jobs(pairs, IfExists::replace);
    pairs.clear();
  }
}

double Load::drain() {
  const std::size_t count = shape_ == "history" ? size_ : std::min<std::size_t>(size_, 50'000);
  scheduler_.standby();
  const std::uint64_t held = scheduler_.status().firings;
  add(count, [&](std::size_t i) { return pair(size_ + i, true); });
  Countdown& countdown = *countdowns_.emplace_back(std::make_unique<Countdown>(count));
  countdown_ = &countdown;
  const double seconds = seconds_of(request_, [&] {
    scheduler_.start();
    countdown.wait();
  });
  wait_until([&] { return scheduler_.status().firings <= held; });
  require(countdown.is_exact(), "a job ran twice");
  return seconds / static_cast<double>(count);
}

void Load::fail(std::size_t count) {
  add(count, [&](std::size_t i) {
    return Pair{{.key = {make_key(i), "failing"}, .type = "failing", .retry = RetryPolicy::none()},
                SimpleTrigger::at(started_)};
  });
  scheduler_.start();
  wait_until([&] { return scheduler_.status().failed_firings >= count; });
}

}  // namespace tickwork::bench
