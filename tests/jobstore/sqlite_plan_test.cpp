#include <boost/algorithm/string/erase.hpp>
#include <set>

#include "sqlite_fixture.hpp"

namespace tickwork::conformance {
namespace {

/// Looks into the store's own connections.
class SqliteConnections : public SqliteTest {
 protected:
  SqliteConnections() {
    connections.clear();
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
  }
  ~SqliteConnections() override { sqlite3_cancel_auto_extension(reinterpret_cast<void (*)()>(on_open)); }

  /// Expects that `query` searches `index`, sorts and scans no table, and takes far fewer steps than there are rows.
  void expect_served_by(JobStore& store, std::string_view index, const std::function<void(Transaction&)>& query) const {
    SCOPED_TRACE(index);
    const auto transaction = store.begin(Access::write);
    statements.clear();
    steps = 0;
    query(*transaction);
    EXPECT_LT(steps, rows / 2);

    std::string plans;
    for (const std::string& sql : std::exchange(statements, {})) {
      plans += Sql::run(connections.front(), "EXPLAIN QUERY PLAN " + sql);
    }
    boost::erase_all(plans, "SCAN tickwork_given");
    EXPECT_TRUE(mentions(plans, index)) << plans;
    EXPECT_FALSE(mentions(plans, "SCAN tickwork") || mentions(plans, "TEMP B-TREE")) << plans;
  }

  static constexpr int rows = 4000;
  static inline std::vector<sqlite3*> connections;

 private:
  static int on_open(sqlite3* handle, char** /*error*/, const sqlite3_api_routines* /*api*/) {
    connections.push_back(handle);
    return sqlite3_trace_v2(handle, SQLITE_TRACE_PROFILE, on_statement, nullptr);
  }
  static int on_statement(unsigned /*event*/, void* /*context*/, void* finished, void* /*time*/) {
    auto* statement = static_cast<sqlite3_stmt*>(finished);
    statements.insert(sqlite3_sql(statement));
    steps += sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1);
    return 0;
  }

  static inline std::set<std::string> statements;
  static inline int steps = 0;
};

TEST_F(SqliteConnections, TheWriterUsesALogAndFullSync) {
  for (const OpenMode mode : {OpenMode::create, OpenMode::existing}) {
    connections.clear();
    const auto store = open({.mode = mode});
    ASSERT_EQ(connections.size(), 1U);
    EXPECT_EQ(Sql::run(connections[0], "PRAGMA journal_mode; PRAGMA synchronous"), "wal|2");
  }
}

TEST_F(SqliteConnections, QueriesUseTheirIndexesWhateverWaitsElsewhere) {
  const RecordKey job{"job", "default"};
  const RecordKey gate{"gate"};
  Records records;
  for (int i = 0; i < rows; ++i) {
    // In turn: due, not yet due at a higher priority, due but of another type, due but parked.
    const int sort = i % 4;
    auto trigger = make_trigger(RecordKey{numbered_key(i).name(), "many"}, sort == 1 ? noon + 1h : noon,
                                sort == 0 ? 1 : 9, sort == 2 ? RecordKey{"other"} : mail_type, "holidays");
    trigger->job = job;
    trigger->gate = gate;
    trigger->parked = sort == 3;
    records.push_back(trigger);
  }
  const auto store = open();
  put_records(*store, records);

  for (const RecordKey& behind : {RecordKey{}, gate}) {
    expect_served_by(*store, "tickwork_trigger_queue", [&](Transaction& transaction) {
      EXPECT_EQ(transaction.due({{&mail_type, 1}, behind, noon, 10}).records.size(), 10U);
    });
  }
  expect_served_by(*store, "tickwork_trigger_key",
                   [&](Transaction& transaction) { EXPECT_TRUE(get_one(transaction, id_of(*records.back())).record); });

  const std::vector<std::pair<const char*, Scan>> scans{
      {"tickwork_trigger_key", {}},
      {"tickwork_trigger_key", {.group = "many"}},
      {"tickwork_trigger_owner", {.by = Scan::By::owner, .value = job}},
      {"tickwork_trigger_calendar", {.by = Scan::By::calendar, .value = RecordKey{"holidays"}}}};
  for (const auto& [index, selection] : scans) {
    Scan last_page = selection;
    last_page.kind = RecordKind::trigger;
    last_page.after = records[rows - 11]->key();
    expect_served_by(*store, index,
                     [&](Transaction& transaction) { EXPECT_EQ(transaction.scan(last_page).size(), 10U); });
  }
}

TEST_F(SqliteConnections, AnAnalysisOfTheFileWhileItWasSmallSlowsNothing) {
  const auto store = open();
  put_records(*store, {make_trigger(RecordKey{"first"}, noon, 1, mail_type, "holidays")});
  Sql{path}.run("CREATE TABLE theirs (x); INSERT INTO theirs VALUES (1); ANALYZE");
  Records records;
  for (int i = 0; i < rows; ++i) records.push_back(make_trigger(numbered_key(i), noon, 1, mail_type, "holidays"));
  put_records(*store, records);
  expect_served_by(*store, "INTEGER PRIMARY KEY", [&](Transaction& transaction) {
    EXPECT_EQ(transaction.due({{&mail_type, 1}, {}, noon, 10}).records.size(), 10U);
  });
  EXPECT_EQ(Sql{path}.run("SELECT tbl FROM sqlite_stat1"), "theirs");
}

}  // namespace
}  // namespace tickwork::conformance
