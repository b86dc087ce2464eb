#include <list>
#include <thread>

#include "fixture.hpp"

namespace tickwork {

TICKWORK_SUITE(Catalog);

TEST_P(Catalog, ATakenKeyIsAnErrorUnlessReplacedOrKept) {
  scheduler().schedule_job(work("order", {{"v", 1}}), SimpleTrigger::after(1min));
  const auto again = [&](int version, IfExists choice) {
    return scheduler().schedule_job(work("order", {{"v", version}}), SimpleTrigger::after(version * 1min), choice);
  };
  EXPECT_TRUE(refuses<AlreadyExists>([&] { again(2, IfExists::fail); }, "job \"order\""));
  EXPECT_EQ(again(3, IfExists::replace), at("01-04 00:03"));
  EXPECT_EQ(again(4, IfExists::keep), std::nullopt);
  EXPECT_THROW(scheduler().schedule_job(work("other"), SimpleTrigger::after(1s).with_key("order")), AlreadyExists);
  EXPECT_FALSE(scheduler().get_job("other"));
  start();
  clock->advance(1h);
  EXPECT_EQ(start_times(), Times{at("01-04 00:03")});
  EXPECT_EQ(starts.all()[0].data.get<int>("v"), 3);
  expect_empty_store();
}

TEST_P(Catalog, ManyAreScheduledAllOrNothing) {
  const Trigger soon = SimpleTrigger::after(1s);
  scheduler().schedule_job(work("taken"), soon);
  const std::list<std::pair<JobDetail, Trigger>> clash{{work("a"), soon}, {work("taken"), soon}};
  EXPECT_THROW(scheduler().schedule_jobs(clash), AlreadyExists);
  EXPECT_THROW(scheduler().schedule_jobs({{work("a"), soon}, {work("b"), cron("0 0 30 2 *")}}), InvalidArgument);
  EXPECT_THROW(scheduler().schedule_jobs({{work("a"), soon}, {work("a"), soon}}), InvalidArgument);
  EXPECT_EQ(scheduler().status().jobs, 1);
  EXPECT_EQ(told->changes.size(), 2);
  scheduler().schedule_jobs({{work("a"), soon}, {work("a"), soon.with_key("second")}});
  EXPECT_EQ(scheduler().get_job("a")->trigger_count, 2);
}

TEST_P(Catalog, BadInputIsRefusedByName) {
  const auto schedule = [&](const JobDetail& job) {
    return [this, job] { scheduler().schedule_job(job, SimpleTrigger::after(1s)); };
  };
  EXPECT_TRUE(refuses<InvalidArgument>(schedule(work("")), "name is empty"));
  EXPECT_TRUE(refuses<InvalidArgument>(schedule(work(std::string(1001, 'x'))), "the limit is 1000"));
  EXPECT_TRUE(refuses<InvalidArgument>(schedule(work("\xff")), "UTF-8"));
  EXPECT_TRUE(refuses<InvalidArgument>(schedule({.key = "a"}), "the type is empty"));
  EXPECT_TRUE(refuses<InvalidArgument>(schedule(work("a", {{"big", std::string(2 << 20, 'x')}})), "larger than"));
  EXPECT_TRUE(refuses<NotFound>(schedule({.key = "a", .type = "work", .limit = "typo"}), "\"typo\""));
  EXPECT_TRUE(refuses<InvalidArgument>([&] { scheduler().get_jobs({.limit = 0}); }, "limit"));
  EXPECT_TRUE(refuses<InvalidArgument>([&] { Scheduler{open_again(), {.threads = 0}}; }, "threads"));
  EXPECT_TRUE(refuses<AlreadyExists>([&] { scheduler().register_job("work", [](JobExecutionContext&) {}); }, "work"));
  expect_empty_store();
}

TEST_P(Catalog, AJobGoesWithItsLastTriggerUnlessDurable) {
  scheduler().schedule_job(work("plain"), SimpleTrigger::after(1h));
  scheduler().add_trigger("plain", SimpleTrigger::after(1h).with_key("second"));
  scheduler().add_job(work("durable"));
  scheduler().add_trigger("durable", SimpleTrigger::after(1h));
  EXPECT_EQ(scheduler().unschedule_job("plain"), Removal::removed);
  EXPECT_TRUE(scheduler().get_job("plain"));
  EXPECT_EQ(scheduler().unschedule_job("second"), Removal::removed);
  EXPECT_EQ(scheduler().unschedule_job("second"), Removal::not_found);
  EXPECT_EQ(scheduler().unschedule_job("durable"), Removal::removed);
  EXPECT_FALSE(scheduler().get_job("plain"));
  EXPECT_TRUE(scheduler().get_job("durable"));
}

TEST_P(Catalog, DeletingAJobRemovesItsRetries) {
  scheduler().schedule_job(work("bad", {{"fail", true}}), SimpleTrigger::after(0s).with_key("t"));
  start();
  EXPECT_EQ(scheduler().get_firings().items.size(), 1);
  EXPECT_EQ(scheduler().delete_job("bad"), Removal::removed);
  clock->advance(1h);
  EXPECT_EQ(starts.size(), 1);
  expect_empty_store();
}

TEST_P(Catalog, S16AJobDeletedInMidRunStaysDeleted) {
  JobDetail job = work("busy", {{"seconds", 0.2}, {"fail", true}});
  job.retry = RetryPolicy{};
  scheduler().schedule_job(job, SimpleTrigger::every(1ms));
  start();
  clock->advance(5ms);
  EXPECT_EQ(scheduler().delete_job("busy"), Removal::already_claimed);
  EXPECT_EQ(scheduler().delete_job("busy"), Removal::not_found);
  clock->advance(1min);
  EXPECT_EQ(outcomes(), Outcomes(6, Outcome::failed));
  expect_empty_store();
}

TEST_P(Catalog, DeleteKnowsOfARunWhoseTriggerHasGone) {
  scheduler().add_job(work("durable", {{"seconds", 10}}));
  start();
  const Key trigger = scheduler().trigger_job("durable");
  clock->settle();
  EXPECT_EQ(scheduler().unschedule_job(trigger), Removal::already_claimed);
  EXPECT_EQ(scheduler().delete_job("durable"), Removal::already_claimed);
  clock->advance(10s);
  expect_empty_store();
}

TEST_P(Catalog, AnOldRunLeavesANewJobOfItsKeyAlone) {
  scheduler().schedule_job(work("order", {{"seconds", 10}}), SimpleTrigger::after(0s));
  start();
  scheduler().schedule_job(work("order"), SimpleTrigger::after(1h), IfExists::replace);
  clock->advance(2h);
  EXPECT_EQ(start_times(), (Times{at("01-04 00:00"), at("01-04 01:00")}));
  expect_empty_store();
}

TEST_P(Catalog, S07ReschedulingReplaysNoPast) {
  const TimePoint month_ago = at("01-04 00:00") - 720h;
  scheduler().schedule_job(work("weekly"), cron("0 9 * * 1").starting_at(month_ago));
  start();
  clock->advance_to(at("01-06 12:00"));
  EXPECT_EQ(scheduler().reschedule_job("weekly", cron("0 10 * * 1").starting_at(month_ago)), at("01-11 10:00"));
  clock->advance_to(at("01-11 12:00"));
  EXPECT_EQ(start_times(), (Times{at("01-04 09:00"), at("01-11 10:00")}));
  EXPECT_EQ(told->misfires.size(), 0);
}

TEST_P(Catalog, AOneShotCanRescheduleItselfUnderANewKey) {
  scheduler().register_job("again", [&](JobExecutionContext& context) {
    note(context);
    if (context.trigger_key() != "first") return;
    context.scheduler().reschedule_job("first", SimpleTrigger::after(1h).with_key("second"));
  });
  scheduler().schedule_job({.key = "job", .type = "again"}, SimpleTrigger::after(0s).with_key("first"));
  start();
  clock->advance(3h);
  EXPECT_EQ(starts.each(&Start::trigger), (std::vector<Key>{"first", "second"}));
  expect_empty_store();
}

TEST_P(Catalog, ListingsPageInKeyOrder) {
  for (const char* name : {"d", "b", "ab", "c"}) scheduler().schedule_job(work({name, "g"}), SimpleTrigger::after(1h));
  for (const char* name : {"z", "a"})
    scheduler().add_trigger({"b", "g"}, SimpleTrigger::after(1h).with_key({name, "g"}));
  scheduler().schedule_job(work("b"), SimpleTrigger::after(1h));

  const auto walk = [](const auto& list, ListQuery query, const auto& key_of) {
    Names names;
    query.limit = 2;
    do {
      const auto page = list(query);
      EXPECT_LE(page.items.size(), 2);
      for (const auto& item : page.items) names.push_back(to_string(key_of(item)));
      query.after = page.next;
    } while (query.after);
    return names;
  };
  const auto jobs = [&](const ListQuery& query) { return scheduler().get_jobs(query); };
  const auto job_key = [](const JobInfo& job) { return job.detail.key; };
  const auto of_b = [&](const ListQuery& query) { return scheduler().get_triggers_of_job({"b", "g"}, query); };
  EXPECT_EQ(walk(jobs, {}, job_key), (Names{"b", "g.ab", "g.b", "g.c", "g.d"}));
  EXPECT_EQ(walk(jobs, {.group = "g", .name_contains = "b"}, job_key), (Names{"g.ab", "g.b"}));
  EXPECT_EQ(walk(of_b, {}, [](const TriggerInfo& trigger) { return trigger.key; }), (Names{"g.a", "g.b", "g.z"}));
  EXPECT_EQ(scheduler().get_triggers().items.size(), 7);
  EXPECT_EQ(scheduler().get_trigger_state("nothing"), TriggerState::none);
}

TEST_P(Catalog, GroupsAreListedAndManyRemovedAtOnce) {
  for (const Key& key : {Key{"1", "b"}, Key{"\u00e9", "b"}, Key{"1", "a"}, Key{"1", "c"}}) {
    scheduler().schedule_job(work(key), SimpleTrigger::after(1h).with_key({to_string(key), "t"}));
  }
  scheduler().pause_jobs("c");
  scheduler().pause_triggers("unused");
  EXPECT_EQ(scheduler().get_job_group_names(), (Names{"a", "b", "c"}));
  EXPECT_EQ(scheduler().get_trigger_group_names(), Names{"t"});
  EXPECT_EQ(scheduler().get_paused_job_groups(), Names{"c"});
  EXPECT_EQ(scheduler().get_paused_trigger_groups(), Names{"unused"});

  EXPECT_EQ(scheduler().delete_jobs({{"1", "a"}, {"2", "a"}}), (std::vector{Removal::removed, Removal::not_found}));
  EXPECT_EQ(scheduler().unschedule_jobs({Key{"c.1", "t"}}), std::vector{Removal::removed});
  EXPECT_EQ(scheduler().get_job_group_names(), Names{"b"});
  scheduler().clear();
  expect_empty_store();
}

TEST_P(Catalog, AnUnstartedSchedulerIsAClient) {
  start();
  Scheduler client{open_again(), options};
  client.schedule_job(work("from client"), SimpleTrigger::after(1s));
  clock->advance(1s);
  EXPECT_EQ(start_times(), Times{at("01-04 00:00:01")});
  EXPECT_EQ(client.history().size(), 1);
  EXPECT_EQ(client.status().nodes.size(), 1);
}

TEST_P(Catalog, S22ConcurrentCallersNeverSeeABusyError) {
  start();
  Scheduler& shared = scheduler();
  shared.remove_listener(told);
  std::atomic<int> winners = 0;
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      for (int i = 0; i < 500; ++i) {
        shared.schedule_job(work({std::to_string(i), std::to_string(caller)}), SimpleTrigger::after(1h));
        if (i % 25 != 0) continue;
        try {
          shared.schedule_job(work(std::to_string(i)), SimpleTrigger::after(1h));
          ++winners;
        } catch (const AlreadyExists&) {
          // Seven of the eight lose.
        }
      }
    });
  }
  callers.clear();
  EXPECT_EQ(winners, 20);
  EXPECT_EQ(shared.status().triggers, 4020);
}

}  // namespace tickwork
