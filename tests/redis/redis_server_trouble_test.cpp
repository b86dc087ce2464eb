#include <tickwork/clock.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "redis_support.hpp"

namespace tickwork::redis_test {
namespace {

TEST(RedisTrouble, APolicyThatCouldEvictTheStoreIsRefusedWithoutConfig) {
  RedisServer server{{.arguments = {"--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", ""}}};
  EXPECT_TRUE(fails_with<StoreError>("maxmemory-policy is allkeys-lru", [&] { open_store(server.url()); }));
  EXPECT_EQ(server.command({"DBSIZE"}), "0");
}

TEST(RedisTrouble, AServerThatDoesNotPersistIsReportedAndRepeatsNoIdOrVersion) {
  RedisServer server{{.arguments = {"--appendonly", "no", "--maxmemory-policy", "volatile-lru"}}};
  RedisJobStore store{server.url()};
  ASSERT_EQ(store.warnings().size(), 1U);
  EXPECT_NE(store.warnings()[0].find("appendonly"), std::string::npos);
  add(store, {owed("a")});
  const Version version = read_firing(*store.begin(Access::read), "a").version;
  const std::uint64_t last_id = store.begin(Access::write)->take_ids(100) + 99;

  server.kill();
  server.start();
  add(store, {owed("a")});
  EXPECT_NE(read_firing(*store.begin(Access::read), "a").version, version);
  EXPECT_GT(store.begin(Access::write)->take_ids(1), last_id);
}

TEST(RedisTrouble, CarriesOnAfterAScriptFlushAndAfterACrash) {
  RedisServer server{{.durable = true}};
  RedisJobStore store{server.url()};
  Mailbox<Hint> hints;
  const auto watch = store.watch([&](const Hint& hint) { hints.put(hint); });
  add(store, {owed("a")});
  server.command({"SCRIPT", "FLUSH"});
  add(store, {owed("b")});

  server.kill();
  server.start();
  add(store, {owed("c")});
  EXPECT_EQ(firings_in(store), 3U);
  EXPECT_EQ(hints.take().due, earliest_time);

  server.stop();
  EXPECT_TRUE(fails_with<StoreUnavailable>("cannot connect", [&] { add(store, {owed("d")}); }));
}

TEST(RedisTrouble, AForkedChildDoesNotShareItsParentsConnection) {
  RedisJobStore store{shared_server().url()};
  add(store, {owed("a")});
  const auto add_and_exit = [&] {
    add(store, {owed("child")});
    std::_Exit(0);
  };
  EXPECT_EXIT(add_and_exit(), testing::ExitedWithCode(0), "");
  add(store, {owed("parent")});
  const auto transaction = store.begin(Access::read);
  EXPECT_NE(read_firing(*transaction, "child").version, read_firing(*transaction, "parent").version);
}

TEST(RedisTrouble, AReadOnlyServerIsUnavailableForWrites) {
  RedisServer server;
  const std::string url = server.url();
  RedisJobStore store{url};
  add(store, {owed("a")});
  server.set_read_only(true);
  EXPECT_TRUE(fails_with<StoreUnavailable>("READONLY", [&] { add(store, {owed("b")}); }));
  EXPECT_TRUE(fails_with<StoreUnavailable>("READONLY", [&] { erase_firing(store, "a"); }));
  EXPECT_EQ(open_store(url)->begin(Access::read)->backlog(noon, 5).size(), 1U);
  server.set_read_only(false);
  add(store, {owed("b")});
  EXPECT_EQ(firings_in(store), 2U);
}

TEST(RedisTrouble, SilenceIsAnUnknownOutcomeOnlyForACommit) {
  RedisServer server;
  RedisJobStore store{server.url() + "&timeout=2s"};
  add(store, {owed("a")});
  server.set_frozen(true);
  EXPECT_TRUE(fails_with<OutcomeUnknown>("no answer", [&] { add(store, {owed("b")}); }));
  EXPECT_TRUE(fails_with<StoreUnavailable>("no answer", [&] { firings_in(store); }));
  server.set_frozen(false);
  add(store, {owed("c")});
  EXPECT_TRUE(read_firing(*store.begin(Access::read), "c").record);
}

TEST(RedisTrouble, AFullServerRefusesAllOfACommitButLetsRecordsBeErased) {
  RedisServer server;
  RedisJobStore store{server.url()};
  add(store, {owed("a")});
  server.command({"CONFIG", "SET", "maxmemory", "1"});

  const auto transaction = store.begin(Access::write);
  Batch batch = adding({owed("b")});
  batch.changes.push_back({{RecordKind::firing, RecordKey{"a"}}, read_firing(*transaction, "a"), {}});
  EXPECT_TRUE(fails_with<StoreUnavailable>("OOM", [&] { transaction->commit(batch); }));
  EXPECT_TRUE(read_firing(*store.begin(Access::read), "a").record);
  erase_firing(store, "a");
  EXPECT_EQ(firings_in(store), 0U);
}

TEST(RedisTrouble, S34_AFiringRunsOnTimeWithNoNotificationsAndDroppedConnections) {
  using std::chrono::minutes;
  RedisServer server;
  server.command({"EVAL", "for i = 1, 100000 do redis.call('SET', 'other:' .. i, '', 'EX', 3600) end", "0"});
  const auto clock = std::make_shared<ManualClock>(noon);
  Scheduler scheduler{open_store(server.url()), {.threads = 1, .clock = clock}};
  std::vector<TimePoint> runs;
  scheduler.register_job("mail", [&](JobExecutionContext&) { runs.push_back(clock->now()); });
  scheduler.schedule_job({.key = "a", .type = "mail"}, SimpleTrigger::at(noon + minutes{15}));
  scheduler.start();

  clock->advance(minutes{13});
  server.stop();
  clock->advance(std::chrono::seconds{10});
  server.start();
  clock->advance_to(noon + minutes{20});
  EXPECT_EQ(runs, std::vector{noon + minutes{15}});
}

TEST(RedisTrouble, S34_APollFindsWhatNoHintAnnounced) {
  RedisServer server;
  server.command({"ACL", "SETUSER", "default", "resetchannels"});
  const std::string url = server.url();
  Mailbox<std::string> runs;
  Scheduler worker{open_store(url), {.threads = 1}};
  worker.register_job("mail", [&](JobExecutionContext& context) { runs.put(context.job_key().name); });
  worker.start();
  Scheduler producer{open_store(url)};
  for (const char* name : {"first", "second"}) {
    producer.schedule_job({.key = name, .type = "mail"}, SimpleTrigger::after(std::chrono::milliseconds{200}));
    EXPECT_EQ(runs.take(), name);
  }
}

}  // namespace
}  // namespace tickwork::redis_test
