#include <tickwork/crontab.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/ram_job_store.hpp>

#include "crontab/shell_support.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;

class StoredTable : public testing::Test {
 protected:
  void install(const std::string& lines) { place.install(Crontab{"CRON_TZ=UTC\n" + lines}); }

  /// Starts a scheduler as the daemon does, with jobs that do nothing.
  std::unique_ptr<Scheduler> boot() {
    auto scheduler = std::make_unique<Scheduler>(store, SchedulerOptions{.threads = 2, .clock = clock});
    scheduler->register_job(place.job_type(), [](JobExecutionContext&) {});
    place.boot(*scheduler);
    scheduler->start();
    clock->settle();
    return scheduler;
  }

  /// For each run so far, the oldest first: its command and its time of day.
  std::string runs() const {
    std::string text;
    for (const JobRun& run : client.history({.oldest_first = true})) {
      text += run.job.name.substr(0, run.job.name.find('-')) + format_time(run.scheduled_time).substr(10, 6) + ' ';
    }
    return text;
  }

  std::vector<Key> keys() const {
    std::vector<Key> found;
    for (const JobInfo& job : client.get_jobs({.group = place.name()}).items) found.push_back(job.detail.key);
    return found;
  }

  std::string setting_of(const Key& job) const {
    return command_from_data(client.get_job_detail(job)->data).environment.get<std::string>("A");
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(parse_time("2027-03-01T11:59:00Z"));
  std::shared_ptr<JobStore> store = std::make_shared<RAMJobStore>();
  StoredCrontab place{store, clock};
  Scheduler client{store, {.clock = clock}};
};

TEST_F(StoredTable, GivesItsTextBackByteForByte) {
  EXPECT_FALSE(place.text());
  for (const std::string text : {"", "\xEF\xBB\xBF# é\r\n@daily\tx", "# caf\xe9\n"}) {
    place.install(Crontab{text});
    EXPECT_EQ(place.text(), text);
  }
  install("@daily x");
  EXPECT_TRUE(place.remove());
  EXPECT_EQ(client.status().jobs, 0);
  EXPECT_FALSE(place.remove());
}

TEST_F(StoredTable, AStartHalfAMinuteLateRunsOnlyWhatCatchesUp) {
  install("0 12 * * * plain\nTICKWORK_CATCH_UP=yes\n0 12 * * * eager");
  clock->advance(90s);
  const auto daemon = boot();
  EXPECT_EQ(runs(), "eagerT12:00 ");
  EXPECT_EQ(client.get_trigger(keys().at(1))->next_fire_time, parse_time("2027-03-02T12:00:00Z"));
}

TEST_F(StoredTable, ALineInstalledHalfAMinuteLateWaits) {
  const auto daemon = boot();
  clock->advance(90s);
  install("* * * * * a");
  clock->advance(1min);
  EXPECT_EQ(runs(), "aT12:01 ");
}

TEST_F(StoredTable, RebootLinesRunAtEachStartUnlessPaused) {
  install("@reboot a\n0 0 30 2 * never");
  boot();
  clock->advance(1min);
  const auto daemon = boot();
  place.refresh();
  clock->advance(1min);
  client.pause_job(keys().at(0));
  boot();
  client.resume_all();
  clock->settle();
  EXPECT_EQ(runs(), "aT11:59 aT12:00 ");
}

TEST_F(StoredTable, EditingOneLineLeavesTheOthersAlone) {
  install("0 12 * * * a\n0 12 * * * b\n~ 13 * * * c");
  const std::vector<Key> before = keys();
  const auto random_time = client.get_trigger(before.at(2))->next_fire_time;
  client.pause_job(before.at(2));
  clock->advance(70s);
  install("# moved\n~  13 * * *\tc\n@hourly d\nNEW=1\n0 12 * * * a\n5 12 * * * b");

  EXPECT_EQ(keys().size(), 4);
  EXPECT_FALSE(client.get_job(before.at(1)));
  EXPECT_EQ(client.get_trigger(before.at(0))->next_fire_time, parse_time("2027-03-01T12:00:00Z"));
  EXPECT_EQ(client.get_trigger(before.at(2))->next_fire_time, random_time);
  EXPECT_EQ(client.get_trigger_state(before.at(2)), TriggerState::paused);
}

TEST_F(StoredTable, IdenticalLinesEachRunAndKeepTheirOwnKeys) {
  install("0 12 * * * a\n0 12 * * * a\n0 12 * * * a");
  const std::vector<Key> three = keys();
  const auto daemon = boot();
  clock->advance(1min);
  EXPECT_EQ(runs(), "aT12:00 aT12:00 aT12:00 ");
  install("0 12 * * * b\n0 12 * * * a\n0 12 * * * a");
  EXPECT_EQ(keys(), (std::vector{three.at(1), three.at(2), keys().back()}));
}

TEST_F(StoredTable, IdenticalLinesFollowTheirSettingsWhenMoved) {
  install("A=1\n@daily x\nA=2\n@daily x");
  const std::vector<Key> two = keys();
  install("A=2\n@daily x\nA=1\n@daily x");
  EXPECT_EQ(setting_of(two.at(0)) + setting_of(two.at(1)), "12");
  install("A=3\n@daily x\nA=1\n@daily x");
  EXPECT_EQ(setting_of(two.at(0)) + setting_of(two.at(1)), "13");
}

TEST_F(StoredTable, TablesAndApplicationsLeaveEachOtherAlone) {
  client.declare({.key = {"mine", "crontab"}, .type = "report"});
  StoredCrontab other{store, "/etc/app/crontab", clock};
  other.install(Crontab{"* * * * * other"});
  install("0 12 * * * a");
  EXPECT_TRUE(client.prune().empty());
  const auto daemon = boot();
  clock->advance(1min);
  EXPECT_EQ(runs(), "aT12:00 ");
  place.remove();
  EXPECT_EQ(keys(), (std::vector<Key>{{"mine", "crontab"}}));
  EXPECT_EQ(client.get_triggers({.group = other.name()}).items.size(), 1);
}

TEST_F(StoredTable, RefreshFinishesAnInstallThatWasCutShort) {
  install("@daily a\n@daily b");
  const std::vector<Key> both = keys();
  client.delete_job(both.at(1));
  place.refresh();
  EXPECT_EQ(keys(), both);
}

}  // namespace
}  // namespace tickwork
