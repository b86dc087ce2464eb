#include <future>
#include <latch>

#include "postgres/fixture.hpp"

namespace tickwork::postgres_test {
namespace {

using PostgresOpening = PostgresTest;
constexpr auto absent = std::string::npos;

TEST_F(PostgresOpening, ManyNodesStartAtOnce) {
  constexpr int nodes = 12;
  std::latch ready{nodes};
  std::vector<std::future<void>> starts(nodes);
  for (int node = 0; auto& start : starts) {
    start = std::async(std::launch::async, [&, name = std::to_string(node++)] {
      ready.arrive_and_wait();
      add(*open_store(url), owed_firing(name));
    });
  }
  for (auto& start : starts) start.get();
  EXPECT_EQ(count(*open_store(url), RecordKind::firing), nodes);
}

TEST_F(PostgresOpening, SchemasDoNotSeeEachOther) {
  const auto one = open_store(url);
  const auto other = open_store(server().database_url() + "?schema=A%22b%20$$%27;--&sslmode=disable");
  add(*one, owed_firing("a"));
  EXPECT_EQ(count(*other, RecordKind::firing), 0);
  add(*other, owed_firing("a"));
  EXPECT_EQ(count(*one, RecordKind::firing), 1);
  EXPECT_EQ(server().sql(R"(SELECT key_name FROM "A""b $$';--".readable_records)"), "a");
}

TEST_F(PostgresOpening, OnlyCreateMakesAStore) {
  EXPECT_THROW(open_store(url, OpenMode::existing), StoreError);
  EXPECT_THROW(open_store(url, OpenMode::read_only), StoreError);
  EXPECT_EQ(server().sql("SELECT count(*) FROM pg_namespace WHERE nspname = '" + schema + "'"), "0");
  open_store(url);
  add(*open_store(url, OpenMode::existing), owed_firing("a"));

  const auto reader = open_store(url, OpenMode::read_only);
  EXPECT_EQ(count(*reader, RecordKind::firing), 1);
  EXPECT_THROW(reader->begin(Access::write), StoreError);
}

TEST_F(PostgresOpening, ANewerFormatIsRefusedUntouched) {
  const auto running = open_store(url);
  server().sql("UPDATE " + schema + ".tickwork_format SET version = 3");
  EXPECT_NE(message_of<StoreError>([&] { open_store(url); }).find("format 3, which is newer"), absent);
  EXPECT_THROW(running->begin(Access::write), StoreError);
  EXPECT_EQ(server().sql("SELECT version FROM " + schema + ".tickwork_format"), "3");
}

TEST_F(PostgresOpening, AnotherProgramsSchemaIsLeftAlone) {
  server().sql("CREATE SCHEMA " + schema + "; CREATE TABLE " + schema + ".orders ()");
  EXPECT_NE(message_of<StoreError>([&] { open_store(url); }).find("not a Tickwork store"), absent);
  EXPECT_EQ(server().sql("SELECT count(*) FROM pg_tables WHERE schemaname = '" + schema + "'"), "1");
}

TEST_F(PostgresOpening, AnOrdinaryRoleNeedsOnlyAnEmptySchema) {
  server().sql("CREATE ROLE modest LOGIN PASSWORD 'p@ss/word'; CREATE SCHEMA " + schema + " AUTHORIZATION modest");
  const auto store = open_store("postgres://modest:p%40ss%2Fword" + url.substr(url.find('@')));
  commit(*store->begin(Access::write), {creation(owed_firing("a"))}, {run_of("a")});
  EXPECT_EQ(store->begin(Access::read)->history({.oldest_first = true}).size(), 1);
}

TEST_F(PostgresOpening, TheNameHasNoPassword) {
  const std::string address = "127.0.0.1:" + std::to_string(server().port()) + "/postgres?schema=" + schema;
  EXPECT_EQ(open_store(url)->name(), "postgresql://tickwork@" + address);
  EXPECT_EQ(
      open_store("postgresql://tickwork@" + address + "&password=" + std::string{PostgresServer::password})->name(),
      "postgresql://tickwork@" + address);
}

TEST_F(PostgresOpening, NoErrorHoldsAPassword) {
  const std::string host = "127.0.0.1:" + std::to_string(server().port());
  EXPECT_EQ(message_of<StoreError>([&] { open_store("postgresql://tickwork:s3cr3t@" + host); }).find("s3cr3t"), absent);
  for (const std::string& rest : {
           "u:s3cr3t%zz@" + host,
           "u:x@s3cr3t@" + host,
           "u:s3cr3t/s3cr3t@" + host,
           "u:1/s3cr3t?s3cr3t@" + host,
           "u:s3cr3t%00@" + host,
           std::string{"u:s3cr3t@[::1"},
           std::string{"127.0.0.1:s3cr3t/db"},
           host + "?password=s3cr3t@s3cr3t",
           host + "/db?password=a&s3cr3t",
           host + "/db?password=a&s3cr3t=1",
           host + "/db?password=s3cr3t=1",
           host + "/db?timeout=s3cr3t",
           host + "/db?pool_size=s3cr3t",
           host + "/db?listen=s3cr3t",
           host + "/db?schema=s3cr3t%",
           host + "/db?schema=pg_s3cr3t",
       }) {
    const std::string message = message_of<InvalidArgument>([&] { open_store("postgresql://" + rest); });
    EXPECT_EQ(message.find("s3cr3t"), absent) << message;
  }
}

TEST_F(PostgresOpening, AServerThatDoesNotSyncIsReported) {
  const auto warnings = open_store(url)->warnings();
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_NE(warnings[0].find("fsync is off"), absent);
}

TEST_F(PostgresOpening, CommitsAreSynchronousWhateverTheDefault) {
  const auto store = open_store(url + "&options=-c%20synchronous_commit%3Doff");
  server().sql("ALTER TABLE " + schema + ".runs ADD setting text DEFAULT current_setting('synchronous_commit')");
  commit(*store->begin(Access::write), {}, {run_of("a")});
  EXPECT_EQ(server().sql("SELECT setting FROM " + schema + ".runs"), "on");
}

TEST_F(PostgresOpening, AwkwardTextSurvivesADatabaseThatIsNotUtf8) {
  server().sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  Scheduler scheduler{open_store(url + "&dbname=latin")};
  const Key key{"'; DROP TABLE records; -- \\ \" $$ % \xF0\x9F\x95\x90", "\xE6\x97\xA5"};
  const JobDetail job{.key = key, .type = "{a,b}", .data = {{"text", std::string{"a\0b\xE2\x82\xAC", 6}}}};
  scheduler.schedule_job(job, SimpleTrigger::after(1h));
  EXPECT_EQ(scheduler.get_job_detail(key).value().data, job.data);
}

}  // namespace
}  // namespace tickwork::postgres_test
