#include <random>
#include <tickwork/backup.hpp>
#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/record_codec.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "crontab/shell_support.hpp"
#include "support/temp_dir.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;

/// Without the names of requests, which each store chooses for itself.
std::string exported(JobStore& store) {
  std::ostringstream out;
  EXPECT_TRUE(export_store(store, out).unreadable.empty());
  std::string text = out.str();
  constexpr std::string_view start = R"({"kind":"request","group":"","name":")";
  for (std::size_t place = 0, number = 1; (place = text.find(start, place)) != std::string::npos; ++number) {
    place += start.size();
    text.replace(place, text.find('"', place) - place, std::to_string(number));
  }
  return text;
}

/// Empty if it was imported.
std::string refusal_of(JobStore& store, const std::string& text) {
  try {
    std::istringstream in{text};
    import_store(store, in);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// A store with every kind of record, and two runs under way.
class Backup : public testing::Test {
 protected:
  Backup() {
    busy.register_job("save", [](JobExecutionContext& context) { context.save("seen", 0.1); });
    busy.register_job("fail", [](JobExecutionContext&) { throw Error{"no\n\"luck\""}; });
    busy.register_job("slow", [this](JobExecutionContext& context) { clock->sleep_for(1h, context.stop_token()); });
    busy.add_calendar("weekends", WeeklyCalendar{{std::chrono::Saturday, std::chrono::Sunday}, "UTC"});
    busy.set_concurrency_limit("one", 1);
    busy.pause_jobs("later");
    const Trigger now = SimpleTrigger::after(0s);
    busy.declare({.key = "saver", .type = "save", .data = {{"big", UINT64_MAX}}, .saves_data = true},
                 SimpleTrigger::every(1h).with_calendar("weekends"));
    busy.schedule_job({.key = {"päused\n", "later"}, .type = "save"}, CronTrigger{"0 9 * * *", "Asia/Tokyo"});
    busy.schedule_job({.key = "failed", .type = "fail", .retry = RetryPolicy::none()}, now);
    busy.schedule_job({.key = "owed", .type = "fail", .retry = RetryPolicy::fixed(2, 1h)}, now);
    busy.schedule_job({.key = "again", .type = "slow", .non_concurrent = true}, now);
    busy.schedule_job({.key = "once", .type = "slow", .at_most_once = true, .limit = "one"}, now);
    busy.schedule_job({.key = "parked", .type = "slow", .limit = "one"}, SimpleTrigger::after(1s));
    add_request("0000000000000001", "rejected");
    busy.start();
    clock->advance(2s);
    add_request("0000000000000002", encode_request({.key = "asked", .type = "slow"}, now));
    add_request("0000000000000003", "\xff not text");
  }
  ~Backup() override { busy.shutdown(0s); }

  void add_request(const char* name, const std::string& text) {
    const RecordKey key{name};
    Batch batch;
    batch.changes.push_back({{RecordKind::request, key}, {}, decode_request(key, text)});
    source->begin(Access::write)->commit(batch);
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(parse_time("2027-03-01T12:00:00Z"));
  std::shared_ptr<JobStore> source = open_store("ram:");
  Scheduler busy{source, {.clock = clock}};
  TempDir folder;
};

TEST_F(Backup, CarriesEveryKindOfRecordThroughSQLiteUnchanged) {
  const std::string text = exported(*source);
  for (const char* kind :
       {"job", "trigger", "firing", "failure", "gate", "calendar", "pause", "request", "rejection", "run"}) {
    EXPECT_TRUE(mentions(text, "\n{\"kind\":\"" + std::string{kind} + '"'));
  }
  const auto target = open_store("sqlite:" + (folder.path() / "new.db").native());
  ASSERT_EQ(refusal_of(*target, text), "");
  EXPECT_EQ(exported(*target), text);
  EXPECT_TRUE(mentions(refusal_of(*target, text), "already exists"));
  EXPECT_EQ(exported(*target), text);
}

TEST_F(Backup, RunsUnderWayRunAgainOrAreReportedAndFreeTheirGates) {
  const auto target = open_store("sqlite:" + (folder.path() / "new.db").native());
  ASSERT_EQ(refusal_of(*target, exported(*source)), "");
  Scheduler moved{target, {.clock = clock}};
  moved.register_job("slow", [](JobExecutionContext&) {});
  moved.start();
  clock->advance(5s);

  const auto outcomes = [&](const char* job) {
    std::string text;
    for (const JobRun& run : moved.history({.job = job, .oldest_first = true})) (text += to_string(run.outcome)) += ' ';
    return text;
  };
  EXPECT_EQ(outcomes("again"), "interrupted succeeded ");
  EXPECT_EQ(outcomes("once"), "interrupted ");
  EXPECT_EQ(outcomes("parked"), "succeeded ");
  EXPECT_EQ(outcomes("asked"), "succeeded ");
  EXPECT_EQ(moved.status().nodes.size(), 1);
  EXPECT_EQ(moved.get_job("saver")->saved_data, (JobData{{"seen", 0.1}}));
}

TEST(BackupOfLimits, TheHistorysLimitsStayWithEachStoreAndDoNotClash) {
  const std::array stores{open_store("ram:"), open_store("ram:")};
  for (const auto& store : stores) {
    const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{std::chrono::year{2027} / 1 / 4});
    Scheduler scheduler{store, {.clock = clock, .history_limit = SIZE_MAX}};
    scheduler.start();
    clock->settle();
    ASSERT_EQ(store->begin(Access::read)->count(RecordKind::gate), 1);
  }
  EXPECT_EQ(refusal_of(*stores[1], exported(*stores[0])), "");
}

TEST_F(Backup, IdsGoOnAboveThoseImported) {
  const std::uint64_t far = first_id() * 2;
  Batch jump;
  jump.id_floor = far;
  source->begin(Access::write)->commit(jump);
  busy.trigger_job("saver");
  clock->settle();
  const auto target = open_store("ram:");
  ASSERT_EQ(refusal_of(*target, exported(*source)), "");
  const std::uint64_t highest = busy.history().front().fencing_number;
  EXPECT_GT(highest, far);
  EXPECT_GT(target->begin(Access::write)->take_ids(1), highest);
}

TEST_F(Backup, TakesAFileAsEditorsSaveIt) {
  const std::string text = exported(*source);
  std::string saved = "\xEF\xBB\xBF";
  for (const char byte : text) saved += byte == '\n' ? "\r\n\r\n" : std::string{byte};
  saved.resize(saved.size() - 4);
  const auto target = open_store("ram:");
  ASSERT_EQ(refusal_of(*target, saved), "");
  const auto inbox = target->begin(Access::read)->scan({.kind = RecordKind::request});
  EXPECT_LT(inbox.at(1).record->key(), RecordKey{"0000000000000001"});
  EXPECT_EQ(exported(*target), text);
}

TEST_F(Backup, RefusesAFileThatIsNotWhole) {
  const std::string text = exported(*source);
  const std::size_t second = text.find('\n') + 1;
  const auto target = open_store("ram:");
  EXPECT_TRUE(mentions(refusal_of(*target, ""), "line 1: this is not a Tickwork export"));
  EXPECT_TRUE(mentions(refusal_of(*target, "{\"tickwork_export\":2}"), "the format is 2"));
  EXPECT_TRUE(mentions(refusal_of(*target, text.substr(0, second)), "line 2: the file ends before its last line"));
  EXPECT_TRUE(mentions(refusal_of(*target, text.substr(0, second) + text.substr(text.find('\n', second))), "\"job\""));
  EXPECT_TRUE(mentions(refusal_of(*target, text + text), "after the last line"));
  EXPECT_TRUE(mentions(refusal_of(*target, std::string(max_export_line_bytes + 5000, ' ')), "line 1: it is longer"));
  EXPECT_EQ(exported(*target), exported(*open_store("ram:")));
}

TEST_F(Backup, PropertyADamagedFileIsImportedWholeOrNotAtAll) {
  const std::string text = exported(*source);
  const std::string nothing = exported(*open_store("ram:"));
  std::mt19937 random{7};
  for (int round = 0; round < 1000; ++round) {
    std::string damaged = text;
    const std::size_t place = random() % (text.size() - 1);
    if (round % 3 == 0) damaged.resize(place);
    if (round % 3 == 1) damaged.erase(place, 1 + random() % 20);
    if (round % 3 == 2) damaged[place] = static_cast<char>(random());
    const auto target = open_store("ram:");
    const std::string refusal = refusal_of(*target, damaged);
    if (refusal.empty()) {
      ASSERT_NE(round % 3, 0) << "round " << round;
      ASSERT_EQ(std::ranges::count(exported(*target), '\n'), std::ranges::count(text, '\n')) << "round " << round;
    } else {
      ASSERT_TRUE(refusal.starts_with("line ") || mentions(refusal, "already exists")) << refusal;
      ASSERT_EQ(exported(*target), nothing) << "round " << round;
    }
  }
}

/// Like Redis, it takes no snapshot: each read sees the store as it is then.
class StoreWithoutSnapshots final : public JobStore {
 public:
  explicit StoreWithoutSnapshots(JobStore& store) : store_{store} {}
  std::string name() const override { return "shifting"; }
  std::unique_ptr<Transaction> begin(Access /*access*/) override { return std::make_unique<Reads>(store_); }

 private:
  struct Reads final : Transaction {
    explicit Reads(JobStore& inner) : store{inner} {}
    std::unique_ptr<Transaction> now() { return store.begin(Access::read); }
    void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override { now()->get(ids, found); }
    std::vector<StoredRecord> scan(const Scan& scan) override { return now()->scan(scan); }
    std::uint64_t count(RecordKind kind) override { return now()->count(kind); }
    DueWork due(const DueQuery& query) override { return now()->due(query); }
    std::vector<Backlog> backlog(TimePoint time, std::uint64_t limit) override { return now()->backlog(time, limit); }
    std::vector<RunRecord> history(const HistoryQuery& query) override { return now()->history(query); }
    std::uint64_t take_ids(std::size_t /*count*/) override { throw StoreError{"read only"}; }
    void commit(Batch& /*batch*/) override { throw StoreError{"read only"}; }
    JobStore& store;
  };
  JobStore& store_;
};

TEST_F(Backup, AnExportOfAStoreThatShiftsUnderItFailsAndCannotBeImported) {
  StoreWithoutSnapshots shifting{*source};
  EXPECT_EQ(exported(shifting), exported(*source));
  std::ostringstream out;
  EXPECT_THROW(export_store(shifting, out, [&](const BackupSummary&) { busy.delete_job("saver"); }), StoreUnavailable);
  EXPECT_TRUE(mentions(refusal_of(*open_store("ram:"), out.str()), "cut short"));
}

TEST(BackupOfMany, ABadLineAfterSeveralBatchesLeavesNothing) {
  const auto source = open_store("ram:");
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(1500);
  for (int i = 0; i < 1500; ++i) {
    pairs.emplace_back(JobDetail{.key = std::to_string(i), .type = "t"}, SimpleTrigger::after(1h));
  }
  Scheduler{source}.schedule_jobs(pairs);
  std::string text = exported(*source);
  const TempDir folder;
  const auto target = open_store("sqlite:" + (folder.path() / "new.db").native());
  EXPECT_TRUE(
      refusal_of(*target, std::string{text}.insert(text.rfind("{\"end\""), "oops\n")).starts_with("line 3002: "));
  EXPECT_EQ(Scheduler{target}.status().jobs, 0);
  ASSERT_EQ(refusal_of(*target, text), "");
  EXPECT_EQ(exported(*target), text);
}

}  // namespace
}  // namespace tickwork
