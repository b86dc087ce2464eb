#include "postgres/fixture.hpp"

namespace tickwork::postgres_test {
namespace {

class PostgresInbox : public PostgresTest {
 protected:
  PostgresInbox() {
    scheduler.register_job("mail", [this](JobExecutionContext& context) { ran.put(context.job_key().name); });
  }

  void enqueue(const std::string& name) {
    PostgresJobStore::enqueue(client.get(), {.key = name, .type = "mail"}, SimpleTrigger::after(0s), IfExists::fail,
                              schema);
  }

  Mailbox<std::string> ran;
  /// With so slow a poll, only a notification gets a job run.
  Scheduler scheduler{open_store(url), {.poll_interval = 1h, .heartbeat = 1h, .lease = 3h}};
  Client client;
};

TEST_F(PostgresInbox, AJobExistsExactlyWhenItsTransactionCommits) {
  scheduler.start();
  ASSERT_TRUE(client.run("BEGIN"));
  enqueue("rolled back");
  ASSERT_TRUE(client.run("ROLLBACK; BEGIN ISOLATION LEVEL SERIALIZABLE"));
  enqueue("committed");
  EXPECT_EQ(count(*scheduler.store(), RecordKind::request), 0);
  ASSERT_TRUE(client.run("COMMIT"));
  ran.await(1);
  scheduler.shutdown();
  EXPECT_EQ(ran.await(1), std::vector<std::string>{"committed"});
}

TEST_F(PostgresInbox, AMalformedEntryIsSetAsideAndBlocksNothing) {
  for (const char* call : {"enqueue('{oops')", "enqueue(NULL)", "enqueue_bytes('\\x00ff')",
                           R"(enqueue('{"job": {"name": "good", "type": "mail"}}'))"}) {
    server().sql("SELECT " + schema + "." + call);
  }
  scheduler.start();
  EXPECT_EQ(ran.await(1), std::vector<std::string>{"good"});
  const auto rejected = scheduler.get_rejected_requests().items;
  ASSERT_EQ(rejected.size(), 3);
  EXPECT_EQ(rejected[0].text, "{oops");
  EXPECT_EQ(count(*scheduler.store(), RecordKind::request), 0);
}

TEST_F(PostgresInbox, AProducerNeedsOneGrantAndSeesNothing) {
  server().sql("CREATE ROLE producer; GRANT USAGE ON SCHEMA " + schema + " TO producer");
  ASSERT_TRUE(client.run("SET ROLE producer"));
  EXPECT_THROW(enqueue("refused"), StoreError);
  server().sql("GRANT EXECUTE ON FUNCTION " + schema + ".enqueue_bytes TO producer");
  enqueue("allowed");
  EXPECT_EQ(count(*scheduler.store(), RecordKind::request), 1);
  EXPECT_FALSE(client.run("SELECT FROM " + schema + ".records"));
}

TEST_F(PostgresInbox, AJobThatCannotBeScheduledLeavesTheTransactionUsable) {
  ASSERT_TRUE(client.run("BEGIN"));
  EXPECT_THROW(enqueue(""), InvalidArgument);
  EXPECT_EQ(PQtransactionStatus(client.get()), PQTRANS_INTRANS);
}

}  // namespace
}  // namespace tickwork::postgres_test
