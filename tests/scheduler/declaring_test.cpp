#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Declaring);

TEST_P(Declaring, S18TheSameDeclarationChangesNothing) {
  const auto boot = [&] {
    scheduler().declare(work("sync"), SimpleTrigger::every(6h));
    start();
  };
  clock->advance_to(at("01-04 05:00"));
  boot();
  clock->advance_to(at("01-04 10:59"));
  stop();
  scheduler().declare(work("sync"), SimpleTrigger::every(6h));
  EXPECT_EQ(link().commits(), 0);
  boot();
  clock->advance_to(at("01-04 16:55"));
  stop();
  clock->advance(10min);
  boot();
  clock->advance_to(at("01-04 23:30"));
  EXPECT_EQ(start_times(), (Times{at("01-04 05:00"), at("01-04 11:00"), at("01-04 17:05"), at("01-04 23:00")}));

  scheduler().pause_trigger("sync");
  stop();
  boot();
  EXPECT_EQ(scheduler().get_trigger_state("sync"), TriggerState::paused);
}

TEST_P(Declaring, ManyPairsTakeOneCommitOrNone) {
  std::vector<std::pair<JobDetail, Trigger>> pairs{{work("a"), SimpleTrigger::every(1h)},
                                                   {work("a"), SimpleTrigger::every(2h).with_key("second")},
                                                   {work("b"), SimpleTrigger::every(3h).with_calendar("missing")}};
  EXPECT_THROW(scheduler().declare_all(pairs), Error);
  pairs.back() = {work("a"), SimpleTrigger::every(3h)};
  EXPECT_THROW(scheduler().declare_all(pairs), InvalidArgument) << "two triggers with one key";
  EXPECT_EQ(scheduler().status().jobs, 0);

  pairs.back().first = work("b");
  for (int boot = 0; boot < 2; ++boot) scheduler().declare_all(pairs);
  EXPECT_EQ(link().commits(), 1);
  EXPECT_EQ(scheduler().get_job("a")->trigger_count, 2);
  EXPECT_TRUE(scheduler().get_trigger("b")->declared);
  EXPECT_TRUE(scheduler().prune().empty());
}

TEST_P(Declaring, AFinishedOneShotStaysFinished) {
  for (int boot = 0; boot < 2; ++boot) {
    scheduler().declare(work("migrate"), SimpleTrigger::after(1s));
    start();
    clock->advance(1min);
    stop();
  }
  EXPECT_EQ(starts.size(), 1);
  EXPECT_EQ(scheduler().get_trigger_state("migrate"), TriggerState::complete);
}

TEST_P(Declaring, S19ChangedAndDroppedDeclarations) {
  scheduler().declare(work("a"), cron("0 1 * * *"));
  scheduler().declare(work("a"), cron("0 5 * * *").with_key("extra"));
  scheduler().declare(work("b"), cron("0 1 * * *"));
  scheduler().schedule_job(work("c"), cron("0 1 * * *"));
  Scheduler{open_again(), {.name = "another program", .clock = clock}}.declare(work("d"), cron("0 1 * * *"));
  stop();

  scheduler().declare(work("a"), cron("0 2 * * *"));
  start();
  EXPECT_EQ(told->count(Problem::Kind::dropped_declaration), 2);
  EXPECT_TRUE(scheduler().get_job("b"));
  const DroppedDeclarations pruned = scheduler().prune();
  EXPECT_EQ(pruned.jobs, std::vector<Key>{"b"});
  EXPECT_EQ(pruned.triggers, std::vector<Key>{"extra"});
  EXPECT_TRUE(scheduler().dropped_declarations().empty());
  const auto triggers = scheduler().get_triggers_of_job("a").items;
  ASSERT_EQ(triggers.size(), 1);
  EXPECT_EQ(triggers[0].next_fire_time, at("01-04 02:00"));
  EXPECT_EQ(scheduler().status().jobs, 3);
}

TEST_P(Declaring, AChangeKeepsThePauseAndWhatIsOwed) {
  scheduler().declare(work("paused"), cron("0 1 * * *"));
  scheduler().pause_trigger("paused");
  scheduler().declare(work("missed"), cron("0 1 * * *"));
  scheduler().declare(work("new data", {{"v", 1}}), SimpleTrigger::every(24h).starting_after(1h));
  stop();
  clock->advance_to(at("01-04 03:00"));
  scheduler().declare(work("paused"), cron("0 2 * * *"));
  scheduler().declare(work("missed"), cron("0 2 * * *"));
  scheduler().declare(work("new data", {{"v", 2}}), SimpleTrigger::every(24h).starting_after(1h).with_priority(9));
  start();
  EXPECT_EQ(scheduled_times(), Times(2, at("01-04 01:00")));
  EXPECT_EQ(scheduler().get_trigger_state("paused"), TriggerState::paused);
  EXPECT_EQ(scheduler().get_trigger("missed")->next_fire_time, at("01-05 02:00"));
  EXPECT_EQ(scheduler().get_trigger("new data")->next_fire_time, at("01-05 01:00"));
  EXPECT_EQ(scheduler().get_job_detail("new data")->data.get<int>("v"), 2);
}

TEST_P(Declaring, ANewTypeTakesOverTheTriggersAndRetries) {
  scheduler().register_job("old", [](JobExecutionContext&) { throw std::runtime_error{"broken"}; });
  scheduler().declare({.key = "job", .type = "old"}, SimpleTrigger::after(0s));
  scheduler().add_trigger("job", SimpleTrigger::after(1h).with_key("later"));
  start();
  stop();
  scheduler().declare(work("job"), SimpleTrigger::after(0s));
  start();
  clock->advance(1h);
  EXPECT_EQ(starts.each(&Start::attempt), (std::vector{2, 1}));
}

TEST_P(Declaring, S20SavedDataSurvives) {
  struct Reader : JobListener {
    void job_was_executed(const JobRun& run) override {
      stored.add(scheduler->get_job(run.job)->saved_data.get<int>("count"));
    }
    Scheduler* scheduler = nullptr;
    Log<Value> stored;
  };
  const auto reader = std::make_shared<Reader>();
  const auto boot = [&](const std::string& description) {
    scheduler().register_job("count", [&](JobExecutionContext& context) {
      note(context);
      context.save("count", context.data().get<int>("count") + 1);
    });
    reader->scheduler = &scheduler();
    scheduler().add_listener(reader);
    scheduler().declare(
        {.key = "counter", .type = "count", .data = {{"count", 0}}, .description = description, .saves_data = true},
        SimpleTrigger::every(1min));
    start();
  };
  boot("");
  clock->advance(4min);
  stop();
  boot("");
  clock->advance(1min);
  EXPECT_EQ(starts.all().at(5).data.get<int>("count"), 5);
  stop();
  boot("changed");
  clock->advance(1min);
  EXPECT_EQ(reader->stored.all(), (std::vector<Value>{1, 2, 3, 4, 5, 6, 7}));
}

}  // namespace tickwork
