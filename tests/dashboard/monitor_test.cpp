#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "rig.hpp"
#include "support/temp_dir.hpp"

namespace tickwork::test {
namespace {

using namespace std::chrono_literals;

class MonitorOn : public testing::TestWithParam<std::string> {
 protected:
  std::string url() const { return GetParam() == "ram" ? "ram:" : "sqlite:" + (folder.path() / "jobs.db").string(); }

  std::vector<std::string> names(const JobFilter& filter) const {
    std::vector<std::string> found;
    for (JobFilter next = filter;;) {
      const auto page = monitor.find_jobs(next);
      for (const JobSummary& job : page.items) found.push_back(job.job.detail.key.name);
      if (!page.next) return found;
      next.list.after = page.next;
    }
  }

  TempDir folder;
  Rig rig{{.threads = 2, .history_limit = 3000, .poll_interval = 1min}, url()};
  Monitor monitor{rig.onlooker};
};

using Names = std::vector<std::string>;

TEST_P(MonitorOn, AnEmptyStoreHasEmptyAnswers) {
  EXPECT_EQ(monitor.activity(1min, 60).total.count(), 0U);
  EXPECT_FALSE(monitor.activity(1min, 60).history_start);
  EXPECT_TRUE(monitor.upcoming(10).empty());
  EXPECT_TRUE(monitor.timeline().rows.items.empty());
  EXPECT_TRUE(monitor.latest_failures(10).items.empty());
  EXPECT_FALSE(monitor.find_job("none"));
}

TEST_P(MonitorOn, CountsRunsFailuresAndLatenessByWhenTheyEnded) {
  for (const char* name : {"a", "b"})
    rig.worker.schedule_job({name, "slow", {{"minutes", 7}}}, SimpleTrigger::after(0s));
  rig.worker.schedule_job({"waits", "bad"}, SimpleTrigger::after(1min));
  rig.worker.start();
  rig.clock->advance(12min);

  const Activity activity = monitor.activity(5min, 3);
  EXPECT_EQ(activity.from, Rig::start);
  EXPECT_EQ(activity.history_start, Rig::start + 7min);
  EXPECT_EQ(activity.steps[0].count() + activity.steps[2].count(), 0U);
  EXPECT_EQ(activity.steps[1].count(), 3U);
  EXPECT_EQ(activity.total.failures(), 1U);
  EXPECT_EQ(activity.total.total_run_time, 14min);
  EXPECT_EQ(activity.total.max_lateness, 6min);
  EXPECT_EQ(activity.total.mean_lateness(), 2min);
  EXPECT_EQ(monitor.totals().runs, rig.worker.metrics().runs);
  EXPECT_EQ(monitor.totals().lateness_counts, rig.worker.metrics().lateness_counts);
}

TEST_P(MonitorOn, FollowsTheHistoryWithoutReadingItAgain) {
  rig.worker.start();
  for (int round = 0; round < 3; ++round) {
    std::vector<std::pair<JobDetail, Trigger>> jobs;
    jobs.reserve(2500);
    for (int i = 0; i < 2500; ++i) jobs.emplace_back(JobDetail{std::to_string(i), "ok"}, SimpleTrigger::after(1min));
    rig.worker.schedule_jobs(jobs);
    rig.clock->advance(1min);
    EXPECT_EQ(monitor.activity(1h, 1).total.count(), rig.worker.history({.limit = 10'000}).size());
  }
  EXPECT_EQ(monitor.totals().count(), 7500U);
  EXPECT_GT(monitor.activity(1h, 1).history_start, Rig::start + 1min);
  rig.watched->reads = 0;
  monitor.activity(1h, 1);
  EXPECT_EQ(rig.watched->reads, 2);

  rig.clock->advance(1s);
  const Monitor later{rig.onlooker};
  EXPECT_EQ(later.totals().count(), 0U) << "a counter that starts above zero would read as a burst of runs";
  EXPECT_EQ(later.activity(1h, 1).total.count(), monitor.activity(1h, 1).total.count());
}

TEST_P(MonitorOn, UpcomingIsTheEarliestWhateverThePriorityOrType) {
  std::mt19937 random{7};
  std::vector<std::pair<JobDetail, Trigger>> jobs;
  std::vector<TimePoint> times;
  for (int i = 0; i < 400; ++i) {
    times.push_back(Rig::start + 1h + std::chrono::seconds{random() % 1'000'000} * 3);
    jobs.emplace_back(JobDetail{std::to_string(i), "type" + std::to_string(i % 7)},
                      SimpleTrigger::at(times.back()).with_priority(i % 10));
  }
  rig.worker.schedule_jobs(jobs);
  rig.worker.schedule_job({"paused", "ok"}, SimpleTrigger::after(1s));
  rig.worker.pause_job("paused");
  std::ranges::sort(times);

  for (const Duration wait : {Duration{}, Duration{240h}}) {
    rig.clock->advance(wait);
    for (const std::size_t count : {1U, 10U, 100U}) {
      const auto upcoming = monitor.upcoming(count);
      EXPECT_TRUE(std::ranges::equal(upcoming, std::span{times}.first(count), {}, &UpcomingRun::time)) << count;
    }
  }
}

TEST_P(MonitorOn, ACrowdAtOneInstantHidesNothingBeforeItAndLookingFiresNothingEarly) {
  std::vector<std::pair<JobDetail, Trigger>> jobs{{{"first", "ok"}, SimpleTrigger::after(50min).with_priority(1)}};
  for (int i = 0; i < 200; ++i) jobs.emplace_back(JobDetail{std::to_string(i), "ok"}, SimpleTrigger::after(1h));
  rig.worker.schedule_jobs(jobs);
  rig.worker.start();
  const auto upcoming = monitor.upcoming(5);
  ASSERT_EQ(upcoming.size(), 5U);
  EXPECT_EQ(upcoming[0].job, Key{"first"});
  EXPECT_EQ(upcoming[4].time, Rig::start + 1h);
  rig.clock->advance(49min);
  EXPECT_EQ(monitor.totals().count(), 0U);
  rig.clock->advance(11min);
  EXPECT_EQ(monitor.totals().count(), 201U);
  EXPECT_EQ(monitor.totals().max_lateness, 0s);
}

TEST_P(MonitorOn, FindsJobsByStateTypeGroupAndName) {
  rig.worker.register_job("flaky", [](JobExecutionContext&) { throw RetryAfter{1h}; });
  rig.worker.set_concurrency_limit("one", 1);
  rig.worker.schedule_job({.key = "running", .type = "slow", .data = {{"minutes", 60}}, .limit = "one"},
                          SimpleTrigger::after(0s));
  rig.worker.schedule_job({.key = "blocked", .type = "ok", .limit = "one"}, SimpleTrigger::after(1s));
  rig.worker.schedule_job({"retrying", "flaky"}, SimpleTrigger::after(0s));
  rig.worker.schedule_job({"late", "unknown"}, SimpleTrigger::after(0s));
  rig.worker.schedule_job({"paused", "ok"}, SimpleTrigger::every(1h));
  rig.worker.schedule_job({{"scheduled", "other"}, "bad"}, SimpleTrigger::every(1h).with_key("its own key"));
  rig.worker.add_job({"idle", "ok"});
  rig.worker.pause_trigger("paused");
  rig.worker.start();
  rig.clock->advance(1min);

  for (const char* state : {"running", "paused", "retrying", "blocked", "late", "scheduled", "idle"}) {
    EXPECT_EQ(names({.state = job_state_named(state).value()}), Names{state});
  }
  EXPECT_EQ(names({.list = {.limit = 1}, .type = "ok"}), (Names{"blocked", "idle", "paused"}));
  EXPECT_EQ(names({.list = {.limit = 1}, .failing = true}), (Names{"retrying", "scheduled"}));
  EXPECT_EQ(names({.list = {.group = "other"}, .failing = true}), Names{"scheduled"});
  EXPECT_EQ(names({.list = {.name_contains = "ing"}}), (Names{"retrying", "running"}));
  EXPECT_EQ(names({.state = JobState::running, .failing = true}), Names{});
  EXPECT_FALSE(monitor.find_jobs({.list = {.limit = 7}}).next);
  const JobSummary found = monitor.find_job({"scheduled", "other"}).value();
  EXPECT_EQ(found.next_fire_time, Rig::start + 1h);
  EXPECT_EQ(found.last_run->outcome, Outcome::failed);
  EXPECT_TRUE(std::ranges::any_of(monitor.upcoming(10), [](const UpcomingRun& run) { return !run.fire_id.empty(); }));
}

TEST_P(MonitorOn, TheTimelineHasWhatRanWhatRunsAndWhatIsDue) {
  rig.worker.schedule_job({"hourly", "bad"}, SimpleTrigger::every(1h));
  rig.worker.schedule_job({"long", "slow", {{"minutes", 40}}}, SimpleTrigger::every(100min).times(3));
  rig.worker.schedule_job({"rapid", "ok"}, SimpleTrigger::every(1s).starting_after(3h).times(1800));
  rig.worker.start();
  rig.clock->advance(2h + 5min);

  const Timeline timeline = monitor.timeline();
  EXPECT_EQ(timeline.from, Rig::start + 2h - 24h);
  EXPECT_EQ(timeline.history_start, Rig::start);
  // In minutes from the start.
  const auto cells_with = [&](std::size_t row, std::uint32_t Timeline::Cell::*field) {
    std::vector<long> found;
    TimePoint time = timeline.from;
    for (const Timeline::Cell& cell : timeline.rows.items.at(row).cells) {
      if (cell.*field > 0) found.push_back((time - Rig::start) / 1min);
      time += Timeline::step;
    }
    return found;
  };
  using Minutes = std::vector<long>;
  EXPECT_EQ(cells_with(0, &Timeline::Cell::failures), (Minutes{0, 60, 120}));
  EXPECT_EQ(cells_with(0, &Timeline::Cell::planned).size(), 24U);
  EXPECT_EQ(cells_with(1, &Timeline::Cell::runs), Minutes{0});
  EXPECT_EQ(cells_with(1, &Timeline::Cell::ongoing), (Minutes{15, 30, 90, 105, 120}));
  EXPECT_EQ(cells_with(1, &Timeline::Cell::planned), Minutes{195});
  EXPECT_EQ(cells_with(2, &Timeline::Cell::planned), (Minutes{180, 195}));
}

TEST_P(MonitorOn, PagesThroughFailuresFromTheNewest) {
  rig.worker.start();
  for (int i = 0; i < 60; ++i) {
    std::vector<std::pair<JobDetail, Trigger>> jobs{{{"bad" + std::to_string(i), "bad"}, SimpleTrigger::after(0s)}};
    for (int j = 0; j < (i % 20 == 0 ? 300 : 0); ++j)
      jobs.emplace_back(JobDetail{std::to_string(j), "ok"}, SimpleTrigger::after(0s));
    rig.worker.schedule_jobs(jobs);
    rig.clock->advance(1s);
  }
  int expected = 60;
  for (auto page = monitor.latest_failures(6);; page = monitor.latest_failures(6, page.next->name)) {
    ASSERT_EQ(page.items.size(), 6U);
    for (const FailedFiring& failure : page.items)
      EXPECT_EQ(failure.last_run.job.name, "bad" + std::to_string(--expected));
    if (!page.next) break;
  }
  EXPECT_EQ(expected, 0);
}

TEST_P(MonitorOn, PrometheusTextSpeaksOfTheWholeStore) {
  rig.worker.schedule_job({"job-key", "bad"}, SimpleTrigger::every(1min));
  rig.worker.schedule_job({"job-key-2", "a\"b\\c\nd"}, SimpleTrigger::after(0s));
  rig.worker.start();
  rig.clock->advance(2min);
  const std::string text = monitor.prometheus_text();
  for (const std::string line :
       {"jobs 2", "runs_total{outcome=\"failed\"} 3", "runs_last_hour{outcome=\"failed\"} 3", "failed_firings 3",
        "lateness_seconds_bucket{le=\"0.001\"} 3", "lateness_seconds_bucket{le=\"+Inf\"} 3", "backlog 1",
        R"(type_backlog{type="a\"b\\c\nd"} 1)", "backlog_age_seconds 120", "nodes{state=\"active\"} 1", "healthy 0",
        "store_up 1"}) {
    EXPECT_NE(text.find("\ntickwork_" + line + '\n'), std::string::npos) << line << '\n' << text;
  }
  EXPECT_EQ(text.find("job-key"), std::string::npos);
  EXPECT_EQ(rig.watched->writes, 0);

  rig.watched->is_down = true;
  EXPECT_NE(monitor.prometheus_text().find("\ntickwork_store_up 0\n"), std::string::npos);
}

TEST_P(MonitorOn, RefusesBadArguments) {
  EXPECT_THROW(monitor.activity(0s, 1), InvalidArgument);
  EXPECT_THROW(monitor.activity(1s, 0), InvalidArgument);
  EXPECT_THROW(monitor.upcoming(101), InvalidArgument);
  EXPECT_THROW(monitor.find_jobs({.list = {.limit = 0}}), InvalidArgument);
  EXPECT_THROW(monitor.latest_failures(1, "yesterday"), InvalidArgument);
}

INSTANTIATE_TEST_SUITE_P(Stores, MonitorOn, testing::Values("ram", "sqlite"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tickwork::test
