#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "redis_support.hpp"

namespace tickwork::redis_test {
namespace {

/// Returns once the key has expired.
void expire(const RedisServer& server, const std::string& key) {
  server.command({"SET", key, "", "PX", "1"});
  while (server.command({"EXISTS", key}) != "0") std::this_thread::yield();
}

/// The keys of the inbox's requests, once the last of them is `last`.
std::vector<std::string> keys_enqueued(JobStore& store, Mailbox<Hint>& hints, const std::string& last) {
  for (;; hints.take()) {
    std::vector<std::string> keys;
    for (const StoredRecord& stored : store.begin(Access::read)->scan({.kind = RecordKind::request})) {
      keys.push_back(static_cast<const RequestRecord&>(*stored.record).job.data.get<std::string>("key"));
    }
    if (!keys.empty() && keys.back() == last) return keys;
  }
}

TEST(RedisInbox, AMalformedEntryIsSetAsideAndBlocksNothing) {
  RedisServer& server = shared_server();
  const std::string url = server.url();
  const std::string inbox = key_in(url, "inbox");
  Mailbox<std::string> runs;
  Scheduler scheduler{open_store(url), {.threads = 1}};
  scheduler.register_job("mail",
                         [&](JobExecutionContext& context) { runs.put(context.data().get<std::string>("to")); });
  EXPECT_THROW(server.command({"RPUSH", inbox, "{}"}), std::runtime_error);
  server.command({"XADD", inbox, "*", "request", std::string{"not\0json\xff", 9}});
  server.command({"XADD", inbox, "*", "name", "welcome", "type", "mail"});
  server.command({"XADD", inbox, "*", "request", R"({"job":{"name":"welcome","type":"mail","data":{"to":"ada"}}})"});
  EXPECT_EQ(scheduler.store()->begin(Access::read)->count(RecordKind::request), 3U);

  scheduler.start();
  EXPECT_EQ(runs.take(), "ada");
  EXPECT_EQ(scheduler.get_rejected_requests().items.size(), 2U);
  EXPECT_EQ(server.command({"XLEN", inbox}), "0");
}

TEST(RedisInbox, APublishWakesANodeForARequestWithATrigger) {
  RedisServer& server = shared_server();
  const std::string url = server.url();
  Mailbox<std::string> runs;
  Scheduler scheduler{open_store(url), {.threads = 1, .poll_interval = std::chrono::minutes{10}}};
  scheduler.register_job("mail", [&](JobExecutionContext& context) { runs.put(context.job_key().name); });
  scheduler.start();
  for (const std::string name : {"first", "second"}) {
    server.command({"XADD", key_in(url, "inbox"), "*", "request",
                    R"({"job": {"name": ")" + name +
                        R"(", "type": "mail"}, "trigger": {"schedule": {"kind": "once"}, "delay": "10ms"}})"});
    server.command({"PUBLISH", key_in(url, "hints:0"), "news"});
    EXPECT_EQ(runs.take(), name);
  }
}

TEST(RedisInbox, EntriesComeInOrderOfArrivalAndAreTakenOnce) {
  const std::string url = shared_server().url();
  RedisJobStore store{url};
  const std::vector<std::string> ids{"9999999999999-9", "9999999999999-10", "10000000000000-0"};
  for (const std::string& id : ids) shared_server().command({"XADD", key_in(url, "inbox"), id, "request", id});
  RecordKey after;
  for (const std::string& id : ids) {
    const auto page = store.begin(Access::read)->scan({.kind = RecordKind::request, .after = after, .limit = 1});
    ASSERT_EQ(page.size(), 1U);
    EXPECT_EQ(static_cast<const RequestRecord&>(*page[0].record).text, id);
    after = page[0].record->key();
  }

  const auto first = store.begin(Access::write);
  const auto second = store.begin(Access::write);
  const auto taking_one = [](Transaction& transaction) {
    const StoredRecord stored = transaction.scan({.kind = RecordKind::request}).at(0);
    Batch batch;
    batch.changes.push_back({{RecordKind::request, stored.record->key()}, stored, {}});
    return batch;
  };
  Batch winner = taking_one(*first);
  Batch loser = taking_one(*second);
  first->commit(winner);
  EXPECT_THROW(second->commit(loser), Conflict);
}

TEST(RedisBridge, TwoNodesFireEachExpiryOnce) {
  RedisServer& server = shared_server();
  const std::string url = server.url();
  RedisJobStore one{url};
  RedisJobStore other{url};
  Mailbox<Hint> hints;
  const auto watch = one.watch([&](const Hint& hint) { hints.put(hint); });
  const ExpiryBridge carts{.key_prefix = "cart:", .job = "abandoned"};
  auto first = one.bridge(carts);
  auto second = other.bridge(carts);

  for (const char* key : {"cart:1", "elsewhere:1", "cart:1", "cart:\"2\"\n"}) expire(server, key);
  // Once a bridge has fired a key alone, it has dealt with all that came before.
  first.reset();
  expire(server, "cart:3");
  std::vector<std::string> expected{"cart:1", "cart:1", "cart:\"2\"\n", "cart:3"};
  EXPECT_EQ(keys_enqueued(one, hints, "cart:3"), expected);

  // A newcomer does not take a fresh expiry for one that was fired before it came.
  second.reset();
  first = one.bridge(carts);
  expire(server, "cart:1");
  expected.emplace_back("cart:1");
  EXPECT_EQ(keys_enqueued(one, hints, "cart:1"), expected);
}

TEST(RedisBridge, RunsTheStoredJobWithTheKeyAndResumesAfterARestart) {
  RedisServer server{{.arguments = {"--notify-keyspace-events", "Ex", "--rename-command", "CONFIG", ""}}};
  const auto store = std::make_shared<RedisJobStore>(server.url());
  Mailbox<std::string> runs;
  Mailbox<std::string> errors;
  Scheduler scheduler{store, {.threads = 1}};
  scheduler.register_job("remind",
                         [&](JobExecutionContext& context) { runs.put(context.data().get<std::string>("key")); });
  scheduler.declare({.key = "abandoned-cart", .type = "remind"});
  const auto bridge = store->bridge(
      {.key_prefix = "cart:", .job = "abandoned-cart", .on_error = [&](const std::string& why) { errors.put(why); }});
  server.kill();
  EXPECT_NE(errors.take().find("may be missed"), std::string::npos);
  server.start();
  // Its probe subscribes first, and then the bridge itself.
  while (server.command({"INFO", "commandstats"}).find("cmdstat_subscribe:calls=2,") == std::string::npos) {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }

  scheduler.start();
  expire(server, "cart:7");
  EXPECT_EQ(runs.take(), "cart:7");
}

TEST(RedisBridge, NamesTheSettingWhenNotificationsAreOff) {
  RedisServer server{{.arguments = {"--notify-keyspace-events", "Kx"}}};
  RedisJobStore store{server.url()};
  EXPECT_TRUE(fails_with<StoreError>("notify-keyspace-events", [&] { (void)store.bridge({"cart:", "job"}); }));
  EXPECT_TRUE(fails_with<InvalidArgument>("key_prefix", [&] { (void)store.bridge({"", "job"}); }));
}

}  // namespace
}  // namespace tickwork::redis_test
