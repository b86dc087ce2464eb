// The limits of docs/guarantees.md on what is passed to a call: at each, just past it, and far past it.

#include <ranges>
#include <tickwork/limits.hpp>
#include <tickwork/tickwork.hpp>

#include "limits/capped.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;
using Text = const std::string&;

const Trigger in_an_hour = SimpleTrigger::after(1h);

/// Each use takes text of `limit` bytes, and refuses any more with a message that has the limit in it.
void expect_limit_on_text(std::size_t limit, const std::vector<std::function<void(Text)>>& uses) {
  const std::string huge(huge_bytes, 'x');
  for (const auto& use : uses) {
    SCOPED_TRACE(&use - uses.data());
    EXPECT_NO_THROW(use(huge.substr(0, limit)));
    EXPECT_TRUE(says(refusal([&] { use(huge.substr(0, limit + 1)); }), std::to_string(limit)));
    EXPECT_TRUE(says(refusal([&] { use(huge); }), std::to_string(limit)));
  }
}

/// Runs `body` as a job, and gives its run.
JobRun run_of(const std::function<void(JobExecutionContext&)>& body) {
  const auto clock = std::make_shared<ManualClock>(parse_time("2027-03-01T12:00Z"));
  Scheduler scheduler{open_store("ram:"), {.threads = 1, .clock = clock}};
  scheduler.register_job("t", body);
  scheduler.schedule_job({.key = "a", .type = "t", .saves_data = true}, SimpleTrigger::after(0s));
  scheduler.start();
  clock->settle();
  return scheduler.history().at(0);
}

/// Calls `check` with each way to hand over job data.
void with_each_use_of_data(const std::function<void(const std::function<void(const JobData&)>&)>& check) {
  Scheduler scheduler{open_store("ram:")};
  scheduler.add_job({.key = "stored", .type = "t"});
  check([&](const JobData& data) { scheduler.schedule_job({.key = "a", .type = "t", .data = data}, in_an_hour); });
  check([&](const JobData& data) { scheduler.declare({.key = "b", .type = "t", .data = data}); });
  check([&](const JobData& data) { scheduler.add_trigger("stored", in_an_hour.with_data(data)); });
  check([&](const JobData& data) { scheduler.trigger_job("stored", data); });
  const JobRun run = run_of([&](JobExecutionContext& context) {
    check([&](const JobData& data) { context.set_result(data); });
    check([&](const JobData& data) { context.save("a", data.get<Value>("a")); });
  });
  EXPECT_EQ(run.error, "");
}

TEST(Limits, Names) {
  capped([] {
    Scheduler scheduler{open_store("ram:")};
    const auto add = [&](const JobDetail& job) { scheduler.add_job(job, IfExists::replace); };
    expect_limit_on_text(
        limits::name_bytes,
        {[&](Text name) { add({.key = name, .type = "t"}); },
         [&](Text name) {
           add({.key = {"a", name}, .type = "t"});
         },
         [&](Text name) { add({.key = "a", .type = name}); },
         [&](Text name) { add({.key = "a", .type = "t", .follow_ups = {{name}}}); },
         [&](Text name) { scheduler.set_concurrency_limit(name, 1); },
         [&](Text name) { add({.key = "a", .type = "t", .limit = name}); },
         [&](Text name) { scheduler.add_trigger("a", in_an_hour.with_key(name)); },
         [&](Text name) {
           scheduler.add_trigger("a", in_an_hour.with_key({"a", name}));
         },
         [&](Text name) {
           scheduler.add_calendar(name, MonthlyCalendar{{1}, "UTC"});
         },
         [&](Text name) { scheduler.add_trigger("a", SimpleTrigger::every(1h).with_calendar(name)); },
         [&](Text name) { scheduler.register_job(name, [](JobExecutionContext& /*context*/) {}); },
         [&](Text name) { scheduler.pause_jobs(name); }, [&](Text name) { scheduler.get_job(name); },
         [&](Text name) { scheduler.get_jobs({.group = name}); }, [&](Text name) { scheduler.delete_job(name); },
         [&](Text name) {
           Scheduler{scheduler.store(), {.name = name}}.status();
         }});
    EXPECT_EQ(scheduler.status().jobs, 2);
  });
}

TEST(Limits, Descriptions) {
  capped([] {
    Scheduler scheduler{open_store("ram:")};
    expect_limit_on_text(limits::description_bytes,
                         {[&](Text text) { scheduler.add_job({.key = "a", .type = "t", .description = text}); },
                          [&](Text text) { scheduler.add_trigger("a", in_an_hour.with_description(text)); }});
  });
}

TEST(Limits, SizeOfData) {
  capped([] {
    // The object counts 8 bytes, its name 1, and the text 1 more than its length.
    const auto data_of = [](std::size_t bytes) { return JobData{{"a", std::string(bytes - 10, 'x')}}; };
    const JobData huge = data_of(huge_bytes);
    with_each_use_of_data([&](const auto& use) {
      EXPECT_TRUE(says(refusal([&] { use(huge); }), "1048576 bytes"));
      EXPECT_TRUE(says(refusal([&] { use(data_of(limits::data_bytes + 1)); }), "1048576 bytes"));
      EXPECT_NO_THROW(use(data_of(limits::data_bytes)));
    });
  });
}

TEST(Limits, DepthOfData) {
  capped([] {
    const auto data_of = [](std::size_t depth) {
      JobData data;
      for (std::size_t level = 1; level < depth; ++level) data = JobData{{"a", data}};
      return data;
    };
    with_each_use_of_data([&](const auto& use) {
      EXPECT_TRUE(says(refusal([&] { use(data_of(1000)); }), "32 deep"));
      EXPECT_TRUE(says(refusal([&] { use(data_of(limits::data_depth + 1)); }), "32 deep"));
      EXPECT_NO_THROW(use(data_of(limits::data_depth)));
    });
  });
}

TEST(Limits, DataThatSharesItsPartsIsMeasuredOnlyUpToTheLimit) {
  capped([] {
    JobData billions{{"a", 1}};
    for (int level = 0; level < 30; ++level) billions = JobData{{"a", billions}, {"b", billions}, {"c", billions}};
    EXPECT_TRUE(says(refusal([&] { check_job({.key = "a", .type = "t", .data = billions}); }), "1048576 bytes"));
  });
}

TEST(Limits, ItemsInOneSchedule) {
  if (is_sanitized) GTEST_SKIP() << "a million jobs would take minutes and many gigabytes";
  capped(
      [] {
        Scheduler scheduler{open_store("ram:")};
        const auto schedule = [&](std::size_t count) {
          scheduler.schedule_jobs(std::views::iota(std::size_t{0}, count) | std::views::transform([](std::size_t i) {
                                    return std::pair{JobDetail{.key = std::to_string(i), .type = "t"}, in_an_hour};
                                  }));
        };
        EXPECT_TRUE(says(refusal([&] { schedule(SIZE_MAX); }), "limit of 1000000"));
        EXPECT_EQ(scheduler.status().jobs, 0);
        schedule(limits::batch_size);
        EXPECT_EQ(scheduler.status().jobs, limits::batch_size);
      },
      4);
}

TEST(Limits, ItemsInOneRemoval) {
  capped([] {
    Scheduler scheduler{open_store("ram:")};
    scheduler.schedule_job({.key = "a", .type = "t", .durable = true}, in_an_hour);
    std::vector<Key> keys(limits::batch_size + 1, Key{"a"});
    EXPECT_TRUE(says(refusal([&] { scheduler.unschedule_jobs(keys); }), "limit of 1000000"));
    EXPECT_TRUE(says(refusal([&] { scheduler.delete_jobs(keys); }), "limit of 1000000"));
    keys.pop_back();
    EXPECT_EQ(scheduler.unschedule_jobs(keys).front(), Removal::removed);
    EXPECT_EQ(scheduler.delete_jobs(keys).front(), Removal::removed);
  });
}

TEST(Limits, Counts) {
  capped([] {
    Scheduler scheduler{open_store("ram:")};
    const Trigger often = SimpleTrigger::every(1us).starting_at(TimePoint{});
    scheduler.schedule_job({.key = "a", .type = "t"}, often);
    const auto expect_limit = [](std::size_t limit, const char* text, const std::function<void(std::size_t)>& use) {
      EXPECT_NO_THROW(use(limit));
      for (const std::size_t past : {limit + 1, std::size_t{1} << 50U})
        EXPECT_TRUE(says(refusal([&] { use(past); }), text));
    };
    constexpr std::size_t page = limits::page_size;
    expect_limit(page, "100000", [&](std::size_t n) { scheduler.get_jobs({.limit = n}); });
    expect_limit(page, "100000", [&](std::size_t n) { scheduler.get_triggers({.limit = n}); });
    expect_limit(page, "100000", [&](std::size_t n) { scheduler.get_failed_firings({.limit = n}); });
    expect_limit(page, "100000", [&](std::size_t n) { scheduler.history({.limit = n}); });
    expect_limit(page, "100000", [&](std::size_t n) { EXPECT_EQ(scheduler.next_times("a", n).size(), n); });
    expect_limit(page, "100000", [&](std::size_t n) { EXPECT_EQ(often.next_times(TimePoint{}, n).size(), n); });
    expect_limit(page, "100000", [&](std::size_t n) {
      EXPECT_EQ(often.times_between(TimePoint{1us}, TimePoint{Duration{n}}).size(), n);
    });
    expect_limit(100'000, "100000", [&](std::size_t n) { scheduler.set_concurrency_limit("limit", n); });
    expect_limit(10'000, "10,000",
                 [&](std::size_t n) { EXPECT_EQ(Scheduler(scheduler.store(), {.threads = n}).metrics().threads, n); });
  });
}

TEST(Limits, CronExpressions) {
  capped([] {
    const auto padded = [](Text text) { return "0 9 * * *" + std::string(text.size() - 9, ' '); };
    expect_limit_on_text(limits::expression_bytes, {[&](Text text) { CronTrigger(padded(text), "UTC").describe(); },
                                                    [&](Text text) { CronCalendar(padded(text), "UTC").describe(); },
                                                    [&](Text text) { CronExpression::from_crontab(padded(text)); }});
  });
}

TEST(Limits, Times) {
  capped([] {
    Scheduler scheduler{open_store("ram:")};
    EXPECT_EQ(scheduler.schedule_job({.key = "a", .type = "t"}, SimpleTrigger::at(earliest_time)), earliest_time);
    EXPECT_EQ(scheduler.schedule_job({.key = "b", .type = "t"}, SimpleTrigger::at(latest_time)), latest_time);
    for (const TimePoint past : {earliest_time - 1us, latest_time + 1us, TimePoint::min(), TimePoint::max()}) {
      EXPECT_TRUE(says(refusal([&] { SimpleTrigger::at(past); }), "9999"));
    }
    EXPECT_EQ(parse_time("9999-12-31T23:59:59.999999Z"), latest_time);
    EXPECT_TRUE(says(refusal([] { parse_time("9999-12-31T23:59:59.9999991Z"); }), "9999"));
    EXPECT_TRUE(says(refusal([] { parse_duration(std::string(huge_depth, '9') + "s"); }), "9,999 years"));
  });
}

TEST(Limits, AnErrorIsCutInTheHistory) {
  capped([] {
    for (const std::size_t bytes : {limits::error_bytes, limits::error_bytes + 1, huge_bytes}) {
      const JobRun run = run_of([&](JobExecutionContext& /*context*/) { throw Error{std::string(bytes, 'x')}; });
      EXPECT_EQ(run.error, std::string(limits::error_bytes, 'x'));
    }
  });
}

}  // namespace
}  // namespace tickwork
