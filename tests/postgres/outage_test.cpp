#include "postgres/fixture.hpp"
#include "postgres/proxy.hpp"

namespace tickwork::postgres_test {
namespace {

class PostgresOutage : public PostgresTest {
 protected:
  ~PostgresOutage() override { server().start(); }

  std::shared_ptr<JobStore> open_through_proxy() { return open_store(with_port(url, proxy.port()) + "&timeout=4s"); }
  bool can_claim() { return !due(*store->begin(Access::write), 1).empty(); }

  std::shared_ptr<JobStore> store = open_store(url);
  SilentProxy proxy{server().port()};
};

TEST_F(PostgresOutage, ConnectionsThatDiedWhileIdleAreReplacedUnnoticed) {
  add(*store, owed_firing("a"));
  server().kill();
  server().start();
  add(*store, owed_firing("b"));
  EXPECT_EQ(count(*store, RecordKind::firing), 2);
}

TEST_F(PostgresOutage, S21_AServerThatIsDownIsUnavailable) {
  auto transaction = store->begin(Access::write);
  server().stop();
  EXPECT_THROW(due(*transaction, 1), StoreUnavailable);
  transaction.reset();
  EXPECT_THROW(store->begin(Access::read), StoreUnavailable);
  server().start();
  EXPECT_NO_THROW(add(*store, owed_firing("a")));
}

TEST_F(PostgresOutage, S21_AReadOnlyServerIsUnavailableToWritersOnly) {
  server().set_read_only(true);
  EXPECT_THROW(add(*store, owed_firing("a")), StoreUnavailable);
  EXPECT_NO_THROW(count(*open_store(url), RecordKind::firing));
  server().set_read_only(false);
  EXPECT_NO_THROW(add(*store, owed_firing("a")));
}

TEST_F(PostgresOutage, S21_ARunThatEndsDuringAnOutageIsStoredAndNotRepeated) {
  Mailbox<int> attempts;
  Scheduler scheduler{store};
  scheduler.register_job("t", [&](JobExecutionContext& context) {
    server().stop();
    attempts.put(context.attempt());
  });
  scheduler.start();
  scheduler.schedule_job({.key = "a", .type = "t"}, SimpleTrigger::after(0s));
  attempts.await(1);
  EXPECT_THROW(scheduler.history(), StoreUnavailable);
  server().start();
  ASSERT_TRUE(eventually([&] { return !scheduler.history().empty(); }));
  EXPECT_EQ(scheduler.history().at(0).outcome, Outcome::succeeded);
  EXPECT_EQ(attempts.await(1), std::vector{1});
}

TEST_F(PostgresOutage, HintsResumeWithNewsAfterARestart) {
  Mailbox<Hint> hints;
  const auto watching = store->watch([&](const Hint& hint) { hints.put(hint); });
  server().stop();
  server().start();
  EXPECT_EQ(hints.await(1).at(0).due, earliest_time);

  Batch batch;
  batch.hint = Hint{UINT64_MAX, TimePoint{-5s}};
  store->begin(Access::write)->commit(batch);
  const Hint hint = hints.await(2).at(1);
  EXPECT_EQ(hint.origin, UINT64_MAX);
  EXPECT_EQ(hint.due, TimePoint{-5s});
}

TEST_F(PostgresOutage, ALostReplyToACommitIsAnUnknownOutcome) {
  const auto distant = open_through_proxy();
  const auto transaction = distant->begin(Access::write);
  proxy.to_client = 0;
  EXPECT_THROW(commit(*transaction, {creation(owed_firing("a"))}), OutcomeUnknown);
  EXPECT_TRUE(eventually([&] { return count(*store, RecordKind::firing) == 1; }));
}

TEST_F(PostgresOutage, SilenceInMidTransactionNeitherHangsNorKeepsLocks) {
  add(*store, owed_firing("a"));
  const auto distant = open_through_proxy();
  auto transaction = distant->begin(Access::write);
  ASSERT_EQ(due(*transaction, 1).size(), 1);
  proxy.to_server = 0;
  EXPECT_THROW(transaction->take_ids(1), StoreUnavailable);
  transaction.reset();
  EXPECT_TRUE(eventually([&] { return can_claim(); }));

  EXPECT_THROW(distant->begin(Access::write), StoreUnavailable);
  proxy.to_server = INT64_MAX;
  EXPECT_NO_THROW(add(*distant, owed_firing("b")));
}

TEST_F(PostgresOutage, ANodeThatFreezesInMidMessageLosesItsLocks) {
  add(*store, owed_firing("a"));
  const auto distant = open_through_proxy();
  const auto transaction = distant->begin(Access::write);
  std::vector<Change> changes(1000);
  for (int i = 0; Change & change : changes) change = creation(owed_firing(std::to_string(i++)));
  ASSERT_EQ(due(*transaction, 1).size(), 1);
  proxy.to_server = 20'000;
  EXPECT_THROW(commit(*transaction, changes), OutcomeUnknown);
  EXPECT_TRUE(eventually([&] { return can_claim(); }));
  EXPECT_EQ(count(*store, RecordKind::firing), 1);
}

}  // namespace
}  // namespace tickwork::postgres_test
