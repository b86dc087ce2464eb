// What is at a limit fits every store. tests/limits has what is past one.

#include <random>
#include <tickwork/calendars.hpp>
#include <tickwork/limits.hpp>

#include "fixture.hpp"

namespace tickwork {
namespace {

TICKWORK_SUITE(AtTheLimits);

/// Text that no store can compress to fit its indexes.
std::string longest_name(unsigned seed) {
  std::minstd_rand random{seed};
  std::string name(limits::name_bytes, ' ');
  for (char& letter : name) letter = static_cast<char>(1 + random() % 127);
  return name;
}

/// As large and as deep as it may be, and six times as long in JSON.
JobData fullest_data(const std::string& name) {
  JobData data{{name, std::string(limits::data_bytes - limits::data_depth * (8 + name.size()) - 1, '\x01')}};
  for (std::size_t depth = 1; depth < limits::data_depth; ++depth) data = JobData{{name, data}};
  return data;
}

TEST_P(AtTheLimits, TheLongestNamesAreStoredAndRun) {
  options.name = longest_name(1);
  const JobDetail job{.key = {longest_name(2), longest_name(3)},
                      .type = longest_name(4),
                      .data = {{"seconds", 90}, {"fail", true}},
                      .description = std::string(limits::description_bytes, '"'),
                      .non_concurrent = true,
                      .limit = longest_name(5)};
  const Key trigger{longest_name(6), longest_name(7)};
  scheduler().register_job(job.type, [this](JobExecutionContext& context) { do_work(context); });
  scheduler().set_concurrency_limit(job.limit, 100'000);
  scheduler().add_calendar(longest_name(8), MonthlyCalendar{{1}, "UTC"});
  scheduler().declare(job, SimpleTrigger::every(1min).times(2).with_key(trigger).with_calendar(longest_name(8)));
  start();
  clock->advance(3min);
  EXPECT_EQ(starts.each(&Start::trigger), std::vector(2, trigger));
  EXPECT_EQ(scheduler().get_job_detail(job.key), job);
  EXPECT_EQ(scheduler().history({.job = job.key}).size(), 2);
  EXPECT_EQ(scheduler().get_failed_firings().items.size(), 2);
}

TEST_P(AtTheLimits, TheFullestResultReachesAFollowUpWhoseTriggerCanBeListed) {
  const JobData result = fullest_data("r");
  scheduler().register_job("give", [&](JobExecutionContext& context) { context.set_result(result); });
  scheduler().add_job(work("next"));
  scheduler().pause_job("next");
  scheduler().schedule_job({.key = "first", .type = "give", .follow_ups = {{"next"}}}, SimpleTrigger::after(0s));
  start();
  EXPECT_TRUE(scheduler().history().at(0).result == result);
  const Page<TriggerInfo> waiting = scheduler().get_triggers();
  ASSERT_EQ(waiting.items.size(), 1);
  EXPECT_EQ(scheduler().explain(waiting.items[0].key).reason, Explanation::Reason::paused);
  scheduler().resume_job("next");
  clock->settle();
  EXPECT_TRUE(starts.all().at(0).data.get<JobData>("previous").get<JobData>("result") == result);
}

TEST_P(AtTheLimits, AJobAndItsTriggerMayEachHaveTheFullestData) {
  scheduler().schedule_job(work("a", fullest_data("j")), SimpleTrigger::after(0s).with_data(fullest_data("t")));
  start();
  EXPECT_TRUE(starts.all().at(0).data == fullest_data("j").merged_with(fullest_data("t")));
  expect_empty_store();
}

}  // namespace
}  // namespace tickwork
