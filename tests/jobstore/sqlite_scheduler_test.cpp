#include <future>
#include <set>

#include "sqlite_fixture.hpp"

namespace tickwork::conformance {
namespace {

using SqliteScheduler = SqliteTest;
using SqliteInbox = SqliteTest;

void expect_each_ran_once_and_well(const std::vector<JobRun>& runs) {
  std::set<std::string> fire_ids;
  for (const JobRun& run : runs) {
    EXPECT_TRUE(fire_ids.insert(run.fire_id).second) << run.fire_id;
    EXPECT_EQ(run.outcome, Outcome::succeeded);
    EXPECT_EQ(run.attempt, 1);
  }
}

TEST_F(SqliteScheduler, S22FiringResumesAfterAWriteLockHeldOutside) {
  const auto scheduler = make_scheduler({.busy_timeout = 20ms});
  scheduler->schedule_job({.key = "tick", .type = "mail"}, SimpleTrigger::every(1s).starting_after(1s));
  scheduler->start();
  clock->advance(3s);
  ASSERT_EQ(witness->runs().size(), 3U);

  const Sql outside{path};
  outside.run("BEGIN IMMEDIATE");
  clock->advance(20s);
  const std::string message = message_from<StoreUnavailable>(
      [&] { scheduler->schedule_job({.key = "refused", .type = "mail"}, SimpleTrigger::after(1h)); });
  EXPECT_TRUE(mentions(message, "jobs.db") && mentions(message, "locked")) << message;
  EXPECT_EQ(witness->runs().size(), 3U);
  EXPECT_EQ(scheduler->status().jobs, 1U) << "reading goes on";

  outside.run("ROLLBACK");
  clock->advance(20s);
  const auto runs = scheduler->history();
  EXPECT_EQ(runs.size(), witness->runs().size());
  EXPECT_EQ(runs.at(0).scheduled_time, clock->now());
  expect_each_ran_once_and_well(runs);
  EXPECT_EQ(witness->problems(Problem::Kind::store_failed).size(), 1U);
  EXPECT_EQ(witness->problems(Problem::Kind::store_recovered).size(), 1U);
}

TEST_F(SqliteScheduler, S22ACallWaitsForALockThatIsReleasedInTime) {
  const auto scheduler = make_scheduler({.busy_timeout = 120s});
  const Sql outside{path};
  outside.run("BEGIN IMMEDIATE");
  auto call = std::async(std::launch::async, [&] { scheduler->add_job({.key = "patient", .type = "mail"}); });
  EXPECT_EQ(call.wait_for(50ms), std::future_status::timeout);
  outside.run("COMMIT");
  call.get();
  EXPECT_TRUE(scheduler->get_job("patient"));
}

TEST_F(SqliteScheduler, S23FiringResumesWithOneCatchUpRunAfterAFullDisk) {
  constexpr std::uint32_t pages = 200;
  const auto scheduler = make_scheduler({.max_pages = pages});
  // With this much data, neither a firing nor another job fits in the gaps of pages that are in use.
  const JobData data{{"text", std::string(20'000, 'x')}};
  scheduler->schedule_job({.key = "tick", .type = "mail", .data = data},
                          CronTrigger{"* * * * *", "UTC"}.starting_after(1s));
  scheduler->start();
  clock->advance(2min);
  ASSERT_EQ(witness->runs().size(), 2U);

  const Sql outside{path};
  outside.run("CREATE TABLE ballast (bytes); PRAGMA max_page_count = " + std::to_string(pages));
  EXPECT_TRUE(mentions(message_from<std::runtime_error>([&] {
                         for (;;) outside.run("INSERT INTO ballast VALUES (zeroblob(3000))");
                       }),
                       "full"));
  clock->advance(30min + 5s);
  const std::string message = message_from<StoreUnavailable>([&] {
    scheduler->schedule_jobs({{{.key = "small", .type = "mail"}, SimpleTrigger::after(1h)},
                              {{.key = "large", .type = "mail", .data = data}, SimpleTrigger::after(1h)}});
  });
  EXPECT_TRUE(mentions(message, "jobs.db") && mentions(message, "full")) << message;
  EXPECT_EQ(witness->runs().size(), 2U);

  outside.run("DROP TABLE ballast");
  clock->advance(50s);
  EXPECT_EQ(witness->runs().size(), 3U);
  const auto runs = scheduler->history();
  EXPECT_EQ(runs.at(0).scheduled_time, noon + 32min);
  expect_each_ran_once_and_well(runs);
  const Status status = scheduler->status();
  EXPECT_EQ(status.jobs, 1U);
  EXPECT_EQ(status.triggers, 1U);
  EXPECT_EQ(status.failed_firings, 0U);
  EXPECT_EQ(outside.run("PRAGMA integrity_check"), "ok");
}

TEST_F(SqliteScheduler, AnIdleSchedulerWritesNothing) {
  const auto scheduler = make_scheduler();
  scheduler->schedule_job({.key = "later", .type = "mail"}, SimpleTrigger::after(48h));
  scheduler->start();
  clock->settle();
  const Sql outside{path};
  const std::string version = outside.run("PRAGMA data_version");
  for (int i = 0; i < 100; ++i) clock->advance(10min);
  EXPECT_EQ(outside.run("PRAGMA data_version"), version);
  clock->advance(48h);
  EXPECT_NE(outside.run("PRAGMA data_version"), version);
}

TEST_F(SqliteScheduler, UnreadableRecordsAreReportedAndKeptWhileTheRestFire) {
  const auto scheduler = make_scheduler({}, 1);
  const Trigger minutely = SimpleTrigger::every(1min).starting_after(1min);
  scheduler->schedule_job({.key = "sound", .type = "mail"}, minutely);
  const Names broken{"bad state", "bad definition", "bad job", "bad column"};
  for (const auto& name : broken) scheduler->schedule_job({.key = name, .type = "mail"}, minutely.with_priority(9));
  const Sql outside{path};
  outside.run(R"(
    UPDATE tickwork_trigger SET state = '{"start": ' WHERE key_name = 'bad state';
    UPDATE tickwork_trigger SET definition = x'ff00' WHERE key_name = 'bad definition';
    UPDATE tickwork_trigger SET due = due - 1 WHERE key_name = 'bad column';
    UPDATE tickwork_job SET state = '[]' WHERE key_name = 'bad job')");
  const std::string damage = R"(
    SELECT hex(definition) || state || due FROM tickwork_trigger WHERE key_name LIKE 'bad %';
    SELECT state FROM tickwork_job WHERE key_name = 'bad job')";
  const std::string before = outside.run(damage);

  scheduler->start();
  clock->advance(5min);
  EXPECT_EQ(witness->runs(), Names(5, "sound"));
  EXPECT_EQ(outside.run(damage), before);
  const Names reports = witness->problems(Problem::Kind::unreadable_record);
  for (const auto& name : broken) {
    EXPECT_TRUE(std::ranges::any_of(reports, [&](const auto& report) { return mentions(report, name); })) << name;
  }
  EXPECT_EQ(scheduler->get_triggers().unreadable.size(), 2U);
}

TEST_F(SqliteScheduler, AnUnreadableRunIsLeftOutOfTheHistory) {
  const auto scheduler = make_scheduler();
  scheduler->schedule_job({.key = "tick", .type = "mail"}, SimpleTrigger::every(1s).times(3));
  scheduler->start();
  clock->advance(1min);
  Sql{path}.run("UPDATE tickwork_history SET run = '{' WHERE id = 2");
  const auto runs = scheduler->history({.limit = 2});
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[1].scheduled_time, noon);
}

TEST_F(SqliteInbox, APlainInsertSchedulesAJob) {
  const auto scheduler = make_scheduler();
  scheduler->start();
  clock->settle();
  const Sql outside{path};
  outside.run(R"(INSERT INTO tickwork_inbox (request) VALUES
    ('{"job": {"name": "receipt-1042", "type": "mail", "data": {"order": 1042}}}'),
    ('{"job": {"name": "later", "type": "mail"}, "trigger": {"schedule": {"kind": "once"}, "delay": "1h"}}'))");
  clock->advance(1s);
  EXPECT_EQ(witness->runs(), Names{"receipt-1042"});
  EXPECT_EQ(outside.run("SELECT count(*) FROM tickwork_inbox"), "0");
  clock->advance(1h);
  EXPECT_EQ(witness->runs(), (Names{"receipt-1042", "later"}));
}

TEST_F(SqliteInbox, AJobExistsExactlyWhenItsTransactionCommits) {
  const Sql application{path};
  application.run("CREATE TABLE orders (id)");
  const auto scheduler = make_scheduler({.share_file = true});
  for (const std::string ending : {"ROLLBACK", "COMMIT"}) {
    application.run("BEGIN IMMEDIATE; INSERT INTO orders VALUES (1042)");
    enqueue(application.get(), {.key = ending, .type = "mail"}, SimpleTrigger::after(0s));
    EXPECT_THROW(enqueue(application.get(), {.key = "", .type = "mail"}, SimpleTrigger::after(0s)), InvalidArgument);
    EXPECT_EQ(scheduler->store()->begin(Access::read)->count(RecordKind::request), 0U);
    application.run(ending);
  }
  scheduler->start();
  clock->advance(1s);
  EXPECT_EQ(witness->runs(), Names{"COMMIT"});
  EXPECT_EQ(application.run("SELECT id FROM orders"), "1042");
}

TEST_F(SqliteInbox, EnqueueingWhereThereIsNoStoreNamesTheFile) {
  const std::string message =
      message_from([&] { enqueue(Sql{path}.get(), {.key = "job", .type = "mail"}, SimpleTrigger::after(0s)); });
  EXPECT_TRUE(mentions(message, "jobs.db") && mentions(message, "tickwork_inbox")) << message;
}

TEST_F(SqliteInbox, AMalformedEntryIsSetAsideAndBlocksNothing) {
  const auto scheduler = make_scheduler();
  const Sql outside{path};
  outside.run(R"(INSERT INTO tickwork_inbox (request) VALUES ('{oops'), (''), (x'00ff'), (7),
    ('{"job": {"name": "typo", "type": "mail"}, "triger": {}}'), ('{"job": {"name": "not stored"}}'),
    ('{"job": {"name": "good", "type": "mail"}}'))");
  scheduler->start();
  clock->advance(1s);
  EXPECT_EQ(witness->runs(), Names{"good"});
  const auto rejected = scheduler->get_rejected_requests();
  EXPECT_EQ(rejected.unreadable, Names{});
  ASSERT_EQ(rejected.items.size(), 6U);
  EXPECT_EQ(rejected.items[0].text, "{oops");
  EXPECT_TRUE(mentions(rejected.items[4].error, "triger")) << rejected.items[4].error;
  EXPECT_EQ(witness->problems(Problem::Kind::rejected_request).size(), 6U);
  EXPECT_EQ(outside.run("SELECT count(*) FROM tickwork_inbox"), "0");
}

TEST_F(SqliteInbox, AnIdThatNoSchedulerWouldReadIsRefused) {
  const auto store = open();
  const std::string message =
      message_from<std::runtime_error>([&] { Sql{path}.run("INSERT INTO tickwork_inbox VALUES (-5, '{}')"); });
  EXPECT_TRUE(mentions(message, "id > 0")) << message;
}

TEST_F(SqliteInbox, RequestsAreReadInOrderOfArrivalAndErased) {
  const auto store = open();
  const Sql outside{path};
  for (int i = 0; i < 12; ++i) outside.run("INSERT INTO tickwork_inbox (request) VALUES (" + std::to_string(i) + ")");
  const auto transaction = store->begin(Access::write);
  Scan scan{.kind = RecordKind::request, .limit = 5};
  Batch batch;
  for (int page = 0; page < 3; ++page) {
    for (const StoredRecord& stored : transaction->scan(scan)) {
      EXPECT_EQ(static_cast<const RequestRecord&>(*stored.record).text, std::to_string(batch.changes.size()));
      EXPECT_TRUE(std::exchange(scan.after, stored.record->key()) < stored.record->key());
      batch.changes.push_back({id_of(*stored.record), get_one(*transaction, id_of(*stored.record)), {}});
    }
  }
  transaction->commit(batch);
  EXPECT_EQ(outside.run("SELECT count(*) FROM tickwork_inbox"), "0");
}

}  // namespace
}  // namespace tickwork::conformance
