// The workloads that the peers run too, on a started Scheduler with default settings.

#include <iostream>
#include <set>
#include <thread>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

using Pairs = std::vector<std::pair<JobDetail, Trigger>>;

class Round {
 public:
  explicit Round(const Request& request)
      : request_{request}, keys_{make_keys(request.n)}, store_{request.subject}, scheduler_{open_store(store_.url)} {}

  JobData schedule() {
    start_idle();
    const std::size_t callers = request_.number("callers", 1);
    const double seconds = seconds_of([&] {
      std::vector<std::jthread> others;
      for (std::size_t caller = 1; caller < callers; ++caller)
        others.emplace_back([&, caller] { add_each(caller, callers); });
      add_each(0, callers);
    });
    expect_triggers(request_.n);
    return rate(request_.n, seconds, "ops/s");
  }

  JobData schedule_batch() {
    start_idle();
    const double seconds = seconds_of([&] { add_far_future(); });
    expect_triggers(request_.n);
    return rate(request_.n, seconds, "pairs/s");
  }

  JobData cancel() {
    start_idle();
    add_far_future();
    const double seconds = seconds_of([&] {
      for (const std::string& key : keys_) scheduler_.delete_job(key);
    });
    expect_triggers(0);
    return rate(request_.n, seconds, "ops/s");
  }

  JobData memory() {
    start_idle();
    const std::size_t before = resident_bytes();
    add_each(0, 1);
    return {{"value", (resident_bytes() - before) / request_.n}, {"unit", "bytes"}};
  }

  JobData drain() {
    Countdown countdown{request_.n};
    std::vector<std::unique_ptr<Scheduler>> others;
    std::vector<Scheduler*> nodes{&scheduler_};
    while (nodes.size() < request_.number("nodes", 1)) {
      auto store = request_.subject == "ram" ? scheduler_.store() : open_store(store_.url);
      nodes.push_back(others.emplace_back(std::make_unique<Scheduler>(store)).get());
    }
    for (Scheduler* node : nodes) node->register_job("bench", [&](JobExecutionContext&) { countdown.count(); });
    for (Scheduler* node : nodes) node->start();

    const std::map<std::string, Duration> time_to_add_one{
        {"ram", 3us}, {"sqlite", 30us}, {"postgres", 60us}, {"redis", 60us}};
    const TimePoint due = wall_now() + 500ms + request_.n * time_to_add_one.at(request_.subject);
    add_in_batches([&](std::size_t) { return SimpleTrigger::at(due); });
    if (wall_now() > due) std::cerr << "the jobs were due before all were stored, so the rate is too low\n";
    const std::chrono::duration<double> elapsed = countdown.wait() - due;
    for (Scheduler* node : nodes) node->shutdown();
    require(countdown.is_exact(), "a job ran twice");
    expect_triggers(0);
    std::set<Key> distinct;
    const auto history = scheduler_.history({.limit = limits::page_size});
    for (const JobRun& run : history) distinct.insert(run.job);
    require(distinct.size() == history.size() && history.size() >= std::min<std::size_t>(request_.n, 50'000),
            "the history does not show each job once");
    return rate(request_.n, elapsed.count(), "executions/s");
  }

  JobData steady() {
    const TimePoint start = std::chrono::ceil<std::chrono::seconds>(wall_now()) + 1s;
    LatenessProbe probe{request_, start};
    scheduler_.register_job("bench", [&](JobExecutionContext& context) {
      probe.note(context.scheduled_time(), wall_now() - context.scheduled_time());
    });
    scheduler_.start();
    add_in_batches([&](std::size_t i) {
      return SimpleTrigger::every(1s).starting_at(start + std::chrono::milliseconds{1000 * i / request_.n});
    });
    probe.measure();
    scheduler_.shutdown();
    return probe.figures();
  }

  JobData restart() {
    {
      Scheduler writer{open_store(store_.url)};
      writer.schedule_job({.key = "overdue", .type = "bench"}, SimpleTrigger::at(wall_now() - 1s));
    }
    add_far_future();
    const TimePoint spawned = wall_now();
    const TimePoint ran{Duration{std::stoll(output_of({own_program(), "first-job", store_.url}))}};
    return {{"value", std::chrono::duration<double, std::milli>{ran - spawned}.count()}, {"unit", "ms"}};
  }

 private:
  void start_idle() {
    scheduler_.register_job("bench", [](JobExecutionContext&) { std::terminate(); });
    scheduler_.start();
  }

  void add_each(std::size_t first, std::size_t stride) {
    const TimePoint now = wall_now();
    for (std::size_t i = first; i < keys_.size(); i += stride) {
      scheduler_.schedule_job({.key = keys_[i], .type = "bench"}, SimpleTrigger::at(now + far_future(i)));
    }
  }

  void add_in_batches(const auto& trigger_of) {
    Pairs pairs;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      pairs.emplace_back(JobDetail{.key = keys_[i], .type = "bench"}, trigger_of(i));
      if (pairs.size() < 1000 && i + 1 < keys_.size()) continue;
      scheduler_.schedule_jobs(pairs);
      pairs.clear();
    }
  }

  void add_far_future() {
    add_in_batches([now = wall_now()](std::size_t i) { return SimpleTrigger::at(now + far_future(i)); });
  }

  void expect_triggers(std::size_t count) const {
    const Status status = scheduler_.status();
    require(status.triggers == count && status.jobs == count, "the store holds the wrong number of pairs");
  }

  const Request& request_;
  std::vector<std::string> keys_;
  FreshStore store_;
  Scheduler scheduler_;
};

}  // namespace

JobData run_scheduler_workload(const Request& request) {
  const std::map<std::string, JobData (Round::*)()> workloads{
      {"schedule", &Round::schedule}, {"schedule-batch", &Round::schedule_batch},
      {"cancel", &Round::cancel},     {"memory", &Round::memory},
      {"drain", &Round::drain},       {"steady", &Round::steady},
      {"restart", &Round::restart}};
  require(workloads.contains(request.workload), "there is no workload \"" + request.workload + '"');
  Round round{request};
  return (round.*workloads.at(request.workload))();
}

void run_until_first_job(const std::string& url) {
  Countdown first{1};
  Scheduler scheduler{open_store(url)};
  scheduler.register_job("bench", [&](JobExecutionContext&) { first.count(); });
  scheduler.start();
  std::cout << first.wait().time_since_epoch().count() << '\n';
}

}  // namespace tickwork::bench
