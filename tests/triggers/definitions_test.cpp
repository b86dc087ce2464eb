#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/simple_trigger.hpp>

#include "kinds_support.hpp"

namespace tickwork::definitions_test {

using namespace std::chrono_literals;
using namespace vectors;

const TimePoint march = instant("2027-03-01T09:00:00Z");

JobData object(std::string_view json) { return parse_json(json).as<JobData>(); }
Trigger trigger_of(std::string_view json) { return trigger_from_data(object(json)); }

Trigger random_trigger(std::mt19937_64& random) {
  const auto maybe = [&] { return random() % 2 == 0; };
  const Duration span{pick(random, 1, 86'399'999'999)};
  const TimeZone zone = maybe() ? TimeZone{"Europe/Berlin"} : TimeZone::resolved("Asia/Tokyo");
  const std::vector<Trigger> kinds{
      SimpleTrigger::after(span),
      SimpleTrigger::every(span),
      SimpleTrigger::fixed_delay(span),
      CronTrigger{"0 0 9 ? * 5", zone, CronDialect::quartz},
      CronTrigger{CronExpression::from_crontab("*/90 * * * *").expression, zone},
      CalendarIntervalTrigger{pick(random, 1, 99), static_cast<IntervalUnit>(random() % 7), zone},
      DailyTimeIntervalTrigger{span, {.zone = zone}},
      DailyTimeIntervalTrigger{1h, {.from = span, .to = 5h, .days = {std::chrono::Sunday}, .zone = zone}}};
  Trigger trigger = kinds[random() % kinds.size()];
  if (maybe()) trigger = trigger.starting_at(march + span);
  if (maybe()) trigger = trigger.with_key({"name", maybe() ? "group" : "DEFAULT"});
  if (maybe()) trigger = trigger.with_data({{"ratio", 1.0}}).with_description("text");
  if (maybe()) trigger = trigger.ending_at(latest_time).times(pick(random, 1, INT64_MAX));
  if (maybe()) trigger = trigger.with_jitter(span).with_priority(static_cast<int>(pick(random, -9, 9)));
  if (maybe()) trigger = trigger.with_calendar("holidays", static_cast<IfExcluded>(random() % 3));
  if (maybe()) trigger = trigger.on_misfire(static_cast<MisfirePolicy>(random() % 4)).with_max_lateness(span);
  return trigger;
}

JobDetail random_job(std::mt19937_64& random) {
  const auto maybe = [&] { return random() % 2 == 0; };
  const Duration span{pick(random, 1, 3'000'000'000)};
  JobDetail job{.type = "report",
                .durable = maybe(),
                .non_concurrent = maybe(),
                .at_most_once = maybe(),
                .saves_data = maybe(),
                .if_running = static_cast<IfRunning>(random() % 3)};
  if (maybe()) job.key = {"name", maybe() ? "group" : "DEFAULT"};
  if (maybe()) job.data = {{"region", "eu"}};
  if (maybe()) job.description = job.limit = "exports";
  if (maybe()) job.retry = maybe() ? RetryPolicy{} : RetryPolicy::fixed(3, span);
  if (maybe()) job.timeout = span;
  if (maybe()) job.follow_ups = {{"a"}, {{"b", "group"}, static_cast<FollowUp::On>(random() % 3)}};
  return job;
}

TEST(Definitions, RandomJobsAndTriggersReadBack) {
  std::mt19937_64 random{3};
  for (int i = 0; i < 1000; ++i) {
    const Trigger trigger = random_trigger(random);
    const std::string form = to_json(to_data(trigger));
    ASSERT_TRUE(trigger_of(form) == trigger) << form;
    ASSERT_EQ(trigger_of(form).next_times(march, 2), trigger.next_times(march, 2)) << form;
    ASSERT_EQ(to_json(to_data(trigger_of(form))), form);
    const JobDetail job = random_job(random);
    ASSERT_TRUE(job_from_data(object(to_json(to_data(job)))) == job) << to_json(to_data(job));
  }
}

TEST(Definitions, DefaultsAreLeftOut) {
  EXPECT_EQ(to_json(to_data(JobDetail{.type = "report"})), R"({"type":"report"})");
  EXPECT_EQ(to_json(to_data(SimpleTrigger::after(1s))), R"({"delay":1000000,"schedule":{"kind":"once"}})");
  EXPECT_EQ(to_json(to_data(CronTrigger{"@daily", TimeZone::resolved("UTC")})),
            R"({"schedule":{"expression":"@daily","kind":"cron","resolved":{"machine_zone":"UTC"}}})");
}

TEST(Definitions, ReadWhatPeopleWrite) {
  EXPECT_TRUE(trigger_of(R"({"schedule":{"kind":"cron","expression":"0 9 * * *","zone":"UTC"},"priority":9})") ==
              CronTrigger("0 9 * * *", "UTC").with_priority(9));
  EXPECT_TRUE(trigger_of(R"({"schedule":{"kind":"once"},"start":"2027-03-01T09:00:00Z","end":null})") ==
              SimpleTrigger::at(march));
  EXPECT_TRUE(trigger_of(R"({"schedule":{"kind":"every","interval":"1h30m"},"delay":"2d"})") ==
              SimpleTrigger::every(90min).starting_after(48h));
  EXPECT_TRUE(job_from_data(object(R"({"type":"t","retry":{"attempts":3,"delay":"10s","multiplier":2}})")).retry ==
              RetryPolicy::exponential(3, 10s));
}

TEST(Definitions, ErrorsNameTheField) {
  const std::vector<std::pair<std::string, std::string>> bad_fields{{"prio", "9"},
                                                                    {"priority", "\"9\""},
                                                                    {"priority", "9999999999"},
                                                                    {"times", "0"},
                                                                    {"start", "\"tomorrow\""},
                                                                    {"start", "9223372036854775807"},
                                                                    {"end", "1.5"},
                                                                    {"delay", "\"90\""},
                                                                    {"jitter", "-1"},
                                                                    {"max_lateness", "0"},
                                                                    {"misfire_policy", "\"ignore\""},
                                                                    {"name", "\"\""},
                                                                    {"data", "[]"},
                                                                    {"calendar", "5"},
                                                                    {"schedule", "{}"}};
  for (const auto& field : bad_fields) {
    const JobData form = to_data(SimpleTrigger::every(1s)).set(field.first, parse_json(field.second));
    EXPECT_REFUSED_FOR(field.first, trigger_from_data(form));
  }
  EXPECT_REFUSED_FOR("\"schedule\"", trigger_of("{}"));
  EXPECT_REFUSED_FOR("not both", trigger_of(R"({"schedule":{"kind":"once"},"start":1,"delay":1})"));
  EXPECT_REFUSED_FOR("\"timezone\"",
                     trigger_of(R"({"schedule":{"kind":"cron","expression":"@daily","timezone":"UTC"}})"));
  EXPECT_REFUSED_FOR("\"interval\"", trigger_of(R"({"schedule":{"kind":"every"}})"));
  EXPECT_REFUSED_FOR("\"type\"", job_from_data({}));
  EXPECT_REFUSED_FOR("retry.attempts", job_from_data(object(R"({"type":"t","retry":{"attempts":0}})")));
  EXPECT_REFUSED_FOR("\"on\"", job_from_data(object(R"({"type":"t","follow_ups":[{"job":"a","on":"done"}]})")));
  EXPECT_REFUSED_FOR("\"days\"", calendar_from_data(object(R"({"kind":"weekly","days":["Samstag"]})")));
}

TEST(Definitions, ARunHasIsoTimes) {
  JobRun run;
  run.job = "nightly";
  run.scheduled_time = march;
  const JobData form = to_data(run);
  EXPECT_EQ(form.get<std::string>("job"), "nightly");
  EXPECT_EQ(form.get<std::string>("scheduled_time"), "2027-03-01T09:00:00Z");
  EXPECT_FALSE(form.contains("error"));
}

class Doubling final : public Schedule {
 public:
  explicit Doubling(std::string kind) : kind_{std::move(kind)} {}
  std::string_view kind() const override { return kind_; }
  JobData parameters() const override { return {{"base", 2}}; }
  JobData resolved() const override { return {{"seed", 7}}; }
  Recurrence recurrence() const override { return Recurrence::after_run; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return after < start ? start : after + (after - start) + 1s;
  }
  std::string describe() const override { return "ever more rarely"; }

 private:
  std::string kind_;
};

TEST(Definitions, AnUnknownScheduleWaitsForItsKind) {
  static int repetition = 0;
  const std::string kind = "doubling-" + std::to_string(++repetition);
  const Trigger original{std::make_shared<Doubling>(kind), march};
  const Trigger stand_in = trigger_from_data(to_data(original));
  EXPECT_FALSE(is_known_schedule_kind(kind));
  EXPECT_TRUE(stand_in == original);
  EXPECT_EQ(to_json(to_data(stand_in)), to_json(to_data(original)));
  EXPECT_EQ(stand_in.schedule().recurrence(), Recurrence::after_run);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, kind, stand_in.describe());
  EXPECT_REFUSED_FOR(kind, stand_in.next_after(march));

  register_schedule_kind(kind, [kind](const JobData& data) {
    EXPECT_EQ(to_json(data), R"({"base":2,"seed":7})");
    return std::make_shared<Doubling>(kind);
  });
  EXPECT_TRUE(is_known_schedule_kind(kind));
  EXPECT_EQ(stand_in.next_after(march + 1s), march + 3s);
  EXPECT_EQ(stand_in.schedule().describe(), "ever more rarely");
  EXPECT_REFUSED_FOR("built in", register_schedule_kind("cron", [](const JobData&) { return nullptr; }));
}

TEST(Definitions, AnUnknownCalendarOrZoneIsKeptWhole) {
  const std::string form = R"({"calendars":[{"kind":"lunar","phase":"full"}],"kind":"combined"})";
  const auto calendar = calendar_from_data(object(form));
  EXPECT_EQ(to_json(to_data(*calendar)), form);
  EXPECT_FALSE(is_known_calendar_kind("lunar"));
  EXPECT_REFUSED_FOR("lunar", calendar->next_included(march));

  const std::string on_mars = R"({"schedule":{"expression":"@daily","kind":"cron","zone":"Mars/Olympus"}})";
  EXPECT_EQ(to_json(to_data(trigger_of(on_mars))), on_mars);
  EXPECT_REFUSED_FOR("Mars/Olympus", trigger_of(on_mars).next_after(march));
}

}  // namespace tickwork::definitions_test
