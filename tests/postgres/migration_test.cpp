// tests/fixtures checks that all a migrated store holds is there, and runs.

#include <fstream>
#include <future>
#include <sstream>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "postgres/fixture.hpp"

namespace tickwork::postgres_test {
namespace {

class PostgresMigration : public PostgresTest {
 protected:
  void SetUp() override {
    server().sql("SET client_min_messages = warning; DROP SCHEMA IF EXISTS tickwork CASCADE");
    server().sql((std::ostringstream{} << std::ifstream{FIXTURES "/format-1/postgres.sql"}.rdbuf()).str());
  }

  static std::string format() { return server().sql("SELECT version FROM tickwork.tickwork_format"); }

  /// Its functions and indexes.
  static std::string makeup_of(const std::string& name) {
    return server().sql("SET search_path = ''; SELECT replace(string_agg(part, E'\\n' ORDER BY part), '" + name +
                        "', 'tickwork') FROM (" + "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = '" +
                        name + "'::regnamespace UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = '" + name +
                        "') parts (part)");
  }

  /// Every key, a few to a page; then those of one group, and what is due.
  static std::vector<RecordKey> survey(JobStore& store) {
    const auto transaction = store.begin(Access::read);
    std::vector<RecordKey> keys;
    const auto take = [&](const std::vector<StoredRecord>& page) {
      for (const StoredRecord& stored : page) keys.push_back(stored.record->key());
      return !page.empty();
    };
    for (const RecordKind kind : record_kinds) {
      const std::size_t before = keys.size();
      for (Scan scan{.kind = kind, .limit = 3}; take(transaction->scan(scan));) scan.after = keys.back();
      EXPECT_EQ(transaction->count(kind), keys.size() - before);
    }
    EXPECT_TRUE(take(transaction->scan({.group = std::string{default_group}})));
    const RecordKey type{"tick"};
    EXPECT_TRUE(take(transaction->due({{&type, 1}, {}, latest_time, 1}).records));
    return keys;
  }

  std::string old_url = server().database_url();
};

TEST_F(PostgresMigration, ReadingNeedsNoneAndOutlastsOne) {
  const auto reader = open_store(old_url, OpenMode::read_only);
  const auto before = survey(*reader);
  EXPECT_EQ(format(), "1");
  open_store(old_url, OpenMode::existing);
  EXPECT_EQ(format(), "2");
  EXPECT_EQ(survey(*reader), before);
}

TEST_F(PostgresMigration, NodesThatStartAtOnceLeaveItLikeANewStore) {
  std::vector<std::future<void>> starts(4);
  for (int node = 0; auto& start : starts) {
    start = std::async(std::launch::async,
                       [&, name = std::to_string(node++)] { add(*open_store(old_url), owed_firing(name)); });
  }
  for (auto& start : starts) start.get();
  open_store(url);
  EXPECT_EQ(makeup_of("tickwork"), makeup_of(schema));
}

TEST_F(PostgresMigration, OneThatFailsLeavesTheOldStoreWhole) {
  const std::string before = makeup_of("tickwork");
  server().sql("CREATE TABLE tickwork.records_by_time ()");
  const std::string message = message_of<StoreError>([&] { open_store(old_url); });
  EXPECT_NE(message.find("cannot migrate it to format 2"), std::string::npos) << message;
  EXPECT_EQ(format(), "1");
  EXPECT_EQ(makeup_of("tickwork"), before);
}

TEST_F(PostgresMigration, ARoleThatWasGrantedTheFunctionsGetsTheNewOnes) {
  server().sql(R"(CREATE ROLE old_reader; GRANT USAGE ON SCHEMA tickwork TO old_reader;
                  GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA tickwork TO old_reader;
                  ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC)");
  open_store(old_url);
  server().sql("ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO PUBLIC");
  EXPECT_EQ(server().sql("SELECT count(*) FROM pg_proc WHERE pronamespace = 'tickwork'::regnamespace AND "
                         "NOT has_function_privilege('old_reader', oid, 'EXECUTE')"),
            "0");
}

TEST_F(PostgresMigration, AStoreThatIsPublishedForReplicationGoesOnWorking) {
  server().sql("SET client_min_messages = error; CREATE PUBLICATION everything FOR ALL TABLES");
  EXPECT_NO_THROW({
    Scheduler scheduler{open_store(old_url)};
    scheduler.schedule_job({.key = "added", .type = "tick"}, SimpleTrigger::after(std::chrono::hours{1}));
    EXPECT_EQ(scheduler.delete_job("added"), Removal::removed);
  });
  server().sql("DROP PUBLICATION everything");
}

TEST_F(PostgresMigration, AProducerKeepsItsRights) {
  server().sql(R"(CREATE ROLE old_producer; GRANT USAGE ON SCHEMA tickwork TO old_producer;
                  GRANT EXECUTE ON FUNCTION tickwork.enqueue TO old_producer)");
  const auto store = open_store(old_url);
  const std::uint64_t before = count(*store, RecordKind::request);
  server().sql("SET ROLE old_producer; SELECT tickwork.enqueue('{}')");
  EXPECT_EQ(count(*store, RecordKind::request), before + 1);
}

}  // namespace
}  // namespace tickwork::postgres_test
