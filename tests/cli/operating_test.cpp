#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <tickwork/tickwork.hpp>

#include "program.hpp"

namespace tickwork {
namespace {

TEST_F(Cli, HelpHasExamplesForEverySubcommand) {
  EXPECT_TRUE(ok({"--version"}).starts_with("tickwork 0."));
  const std::string help = ok({"--help"});
  for (const std::string name : {"next", "list", "show", "history", "explain", "status", "add", "pause", "resume",
                                 "trigger", "interrupt", "retry", "remove", "crontab", "export", "import", "run"}) {
    EXPECT_TRUE(mentions(help, "\n  " + name + ' '));
    EXPECT_TRUE(mentions(ok({name, "--help"}), "Examples:\n  tickwork " + name));
  }
}

TEST_F(Cli, AWrongCallExitsWithTwoAndMakesNothing) {
  EXPECT_TRUE(refused(2, {}, "subcommand"));
  EXPECT_TRUE(refused(2, {"lsit"}, "lsit"));
  EXPECT_TRUE(refused(2, {"show"}, "NAME"));
  EXPECT_TRUE(refused(2, {"pause"}, "--all"));
  EXPECT_TRUE(refused(2, {"add", "a", "--", "true"}, "--cron"));
  EXPECT_TRUE(refused(2, {"add", "a", "--in", "1s"}, "command"));
  EXPECT_TRUE(refused(2, {"add", "a", "--in", "1s", "--every", "1s", "--", "true"}, "do not go together"));
  EXPECT_TRUE(refused(2, {"add", "a", "--every", "90", "--", "true"}, "unit"));
  EXPECT_TRUE(refused(2, {"add", "a", "--at", "01/02/2027", "--", "true"}, "--at: "));
  EXPECT_TRUE(refused(2, {"add", "a", "--at", "2031-10-26 02:30", "--zone", "Europe/Berlin", "--", "true"},
                      "repeat that time"));
  EXPECT_TRUE(refused(2, {"add", "a", "--cron", "0 0 30 2 *", "--", "true"}, "never"));
  EXPECT_TRUE(refused(2, {"add", "a", "--in", "1s", "--type", "t", "--data", "[1]"}, "--data: "));
  EXPECT_TRUE(refused(2, {"history", "--outcome", "bad"}, "timed_out"));
  EXPECT_TRUE(refused(2, {"next", "* * * * *", "-n", "0"}, "--count"));
  EXPECT_FALSE(exists(home / ".local"));
}

TEST_F(Cli, NextGivesTheMeaningAndMarksClockChanges) {
  const Words call{"next", "30 2 * * *", "--zone", "Europe/Berlin", "--after", "2027-03-27", "-n", "2"};
  EXPECT_EQ(ok(call),
            "Runs at 02:30 every day\nDialect unix, zone Europe/Berlin\n\n"
            "DAY  LOCAL                      UTC\n"
            "Sat  2027-03-27 02:30:00+01:00  2027-03-27T01:30:00Z\n"
            "Sun  2027-03-28 03:00:00+02:00  2027-03-28T01:00:00Z  clocks went forward 1h\n");
  EXPECT_EQ(field(items("times", call).at(1), "utc"), "2027-03-28T01:00:00Z");
  EXPECT_EQ(field(items("times", {"next", "0 0 0 ? * 2", "--dialect", "quartz", "--after", "2027-02-27"}).at(0), "utc"),
            "2027-03-01T00:00:00Z");
  EXPECT_TRUE(refused(2, {"next", "0 0 0 ? * 2"}, "dialect"));
  EXPECT_TRUE(refused(1, {"next", "0 0 30 2 *"}, "never fires"));
}

TEST_F(Cli, OnlyWhatAddsMakesAStore) {
  for (Words words : std::vector<Words>{{"list"},
                                        {"show", "a"},
                                        {"history"},
                                        {"explain", "a"},
                                        {"status"},
                                        {"export"},
                                        {"crontab", "-l"},
                                        {"pause", "--all"},
                                        {"remove", "a"},
                                        {"trigger", "a"}}) {
    EXPECT_TRUE(refused(1, words, "no "));
    words.insert(words.end(), {"--store", "sqlite:typo.db"});
    EXPECT_TRUE(refused(1, words, "typo.db"));
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{home}, {}), 1);
}

TEST_F(Cli, ReadingChangesNoFile) {
  ok({"add", "a", "--in", "1h", "--", "true"});
  const auto files = [&] {
    std::map<std::string, std::string> found;
    for (const auto& file : std::filesystem::directory_iterator{home / ".local/state/tickwork"}) {
      found[file.path().filename()] = std::to_string(std::hash<std::string>{}(text_of(file)));
    }
    return found;
  };
  const auto before = files();
  for (const Words& words : {Words{"list"}, {"show", "a"}, {"history"}, {"explain", "a"}, {"status"}, {"export"}})
    ok(words);
  EXPECT_EQ(files(), before);
}

TEST_F(Cli, TheOptionComesBeforeTheVariableAndThatBeforeTheDefault) {
  variables["XDG_STATE_HOME"] = home / "state";
  ok({"add", "a", "--in", "1h", "--", "true"});
  EXPECT_EQ(status(home / "state/tickwork").permissions(), std::filesystem::perms::owner_all);
  variables["TICKWORK_STORE"] = "sqlite:b.db";
  ok({"add", "b", "--in", "1h", "--", "true"});
  EXPECT_EQ(field(items("triggers", {"list"}).at(0), "name"), "b");
  EXPECT_EQ(field(items("triggers", {"list", "--store", "sqlite:state/tickwork/tickwork.db"}).at(0), "name"), "a");
}

TEST_F(Cli, AddsPausesAndRemoves) {
  EXPECT_EQ(field(json({"add", "list", "-g", "a.b", "--at", "2099-03-01 09:00", "--zone", "Asia/Tokyo", "--", "true"}),
                  "next_fire_time"),
            "2099-03-01T00:00:00Z");
  const Words again{"add", "list", "-g", "a.b", "--every", "1h30m", "--replace", "--", "echo", "it's"};
  EXPECT_TRUE(refused(1, {"add", "list", "-g", "a.b", "--in", "1s", "--", "true"}, "--replace"));
  ok(again);
  EXPECT_TRUE(mentions(ok({"show", "a.b.list"}), R"(echo 'it'\''s')"));
  EXPECT_TRUE(json({"show", "list", "-g", "a.b"}).get<JobData>("job").get<bool>("at_most_once"));

  for (const Words& what : {Words{"a.b.list"}, {"a.b.list", "--trigger"}, {"--group", "a.b"}, {"--all"}}) {
    for (const auto& [verb, reason] : {std::pair{"pause", true}, {"resume", false}}) {
      Words words = what;
      words.insert(words.begin(), verb);
      ok(words);
      EXPECT_EQ(field(json({"explain", "a.b.list"}), "reason") == "paused", reason) << verb << ' ' << what.front();
    }
  }
  EXPECT_TRUE(refused(1, {"interrupt", "a.b.list"}, "not running"));
  EXPECT_TRUE(refused(1, {"retry", "a.b.list"}, "no failed firing"));
  ok({"remove", "a.b.list"});
  EXPECT_TRUE(refused(1, {"remove", "a.b.list"}, "there is no job"));
  EXPECT_EQ(ok({"list"}), "No triggers.\n");
}

TEST_F(Cli, ListsInPagesAndSaysWhenThereIsMore) {
  variables["TICKWORK_STORE"] = "sqlite:" + (home / "many.db").native();
  std::vector<std::pair<JobDetail, Trigger>> pairs;
  pairs.reserve(200);
  for (int i = 0; i < 200; ++i) {
    pairs.emplace_back(JobDetail{.key = std::to_string(i), .type = "t"}, SimpleTrigger::after(std::chrono::hours{1}));
  }
  Scheduler{open_store(variables["TICKWORK_STORE"])}.schedule_jobs(pairs);

  const std::string cursor = field(json({"list"}), "next");
  EXPECT_TRUE(mentions(run({"list"}).err, "--after " + cursor));
  EXPECT_TRUE(json({"list", "--after", cursor}).get<Value>("next").is_null());
  std::set<std::string> names;
  for (const Words& page : {Words{"list"}, {"list", "--after", cursor}}) {
    for (const JobData& trigger : items("triggers", page)) names.insert(field(trigger, "name"));
  }
  EXPECT_EQ(names.size(), 200);
  EXPECT_EQ(items("jobs", {"list", "--jobs", "--all"}).size(), 200);
  EXPECT_EQ(items("triggers", {"list", "99"}).size(), 2);
  EXPECT_EQ(json({"status"}).get<int>("triggers"), 200);
}

TEST_F(Cli, OperatesARunningApplication) {
  variables["TICKWORK_STORE"] = "sqlite:" + (home / "app.db").native();
  Scheduler application{open_store(variables["TICKWORK_STORE"])};
  application.register_job("report", [&](JobExecutionContext& context) {
    context.set_result(context.data().get<std::string>("region"));
    if (context.data().contains("slow")) {
      put_text(home / "started", "\n");
      await([&] { return context.stop_token().stop_requested(); });
      throw Interrupted{};
    }
  });
  application.start();

  ok({"add", "eu", "--in", "0s", "--keep", "--type", "report", "--data", R"({"region":"eu"})"});
  EXPECT_EQ(field(awaited_runs(1).at(0), "result"), "eu");
  ok({"trigger", "eu", "--data", R"({"region":"us","slow":true})"});
  awaited_line(home / "started");
  EXPECT_EQ(field(items("nodes", {"status"}).at(0), "id"), application.node_id());
  ok({"interrupt", field(items("firings", {"list", "--running"}).at(0), "fire_id")});
  EXPECT_EQ(field(awaited_runs(2).at(0), "outcome"), "cancelled");

  EXPECT_EQ(items("runs", {"history", "eu", "--outcome", "succeeded", "--since", "1h"}).size(), 1);
  EXPECT_EQ(items("runs", {"history", "--until", "2020-01-01"}).size(), 0);
  const std::string cursor = field(json({"history", "-n", "1"}), "next");
  EXPECT_EQ(field(items("runs", {"history", "--after", cursor}).at(0), "result"), "eu");
  EXPECT_TRUE(refused(1, {"history", "typo"}, "there is no job"));
}

TEST_F(Cli, NoControlCharacterReachesTheTerminal) {
  const std::string name = "a\x1b[2J\x7f\u009b\a";
  ok({"add", name, "--in", "0s", "--keep", "--description", name, "--", "echo", name});
  ok({"add", name + "2", "--in", "1h", "--", "true"});
  ok({"crontab", put_text(home / "table", "# " + name)});
  const auto daemon = start_daemon({"--log-output"});
  awaited_runs(1);
  daemon->signal(SIGTERM);

  std::vector<std::string> screens{daemon->wait().err};
  for (const Words& words : {Words{"list"},
                             {"list", "--jobs"},
                             {"list", "--json"},
                             {"show", name},
                             {"history", "-o"},
                             {"history", "--json"},
                             {"pause", name},
                             {"show", name + "?"},
                             {name},
                             {"crontab", "-l"},
                             {"export"}}) {
    screens.push_back(Program{home, variables, words, true}.wait().out);
  }
  for (const std::string& screen : screens) {
    EXPECT_TRUE(mentions(screen, "[2J"));
    EXPECT_EQ(screen.find_first_of("\x1b\x7f\x9b\a"), std::string::npos) << screen;
  }
}

TEST_F(Cli, NoPasswordIsRepeated) {
  for (const Words& words : {Words{"list", "--store", "postgress://me:hunter2@localhost/db"},
                             {"status", "redis://:hunter2@localhost"},
                             {"import", "postgresql:///db?password=hunter2"},
                             {"--stor=redis://:hunter2@localhost", "list"}}) {
    const Ended ended = run(words);
    EXPECT_NE(ended.status, 0);
    EXPECT_FALSE(mentions(ended.out + ended.err, "hunter2"));
  }
}

TEST_F(Cli, ExportAndImportMoveAStore) {
  ok({"add", "a", "--cron", "0 9 * * *", "--", "true"});
  ok({"crontab", put_text(home / "table", "# mine\n@daily b\n")});
  ok({"pause", "a"});
  EXPECT_EQ(json({"export", "backup"}).get<int>("triggers"), 2);
  const std::string text = text_of(home / "backup");
  const std::string listed = ok({"list"});
  EXPECT_EQ(ok({"export"}), text);
  EXPECT_TRUE(mentions(Program{home, variables, {"export", "backup"}, true}.wait().out, "\r3 jobs, 2 triggers"));
  EXPECT_TRUE(refused(1, {"export", "table"}, "not an export"));

  variables["TICKWORK_STORE"] = "sqlite:new.db";
  EXPECT_TRUE(refused(1, {"import", put_text(home / "cut", text.substr(0, text.size() - 9))}, "cut, line 7: "));
  EXPECT_EQ(json({"status"}).get<int>("jobs"), 0);
  put_text(home / "stdin", text);
  ok({"import"});
  EXPECT_EQ(ok({"list"}), listed);
  EXPECT_EQ(ok({"crontab", "-l"}), "# mine\n@daily b\n");
  EXPECT_TRUE(refused(1, {"import", "backup"}, "nothing was imported"));
}

TEST_F(Cli, AnImportThatWaitsForItsInputLocksNothing) {
  ok({"add", "a", "--in", "1h", "--", "true"});
  const std::string text = ok({"export"});
  variables["TICKWORK_STORE"] = "sqlite:live.db";
  ok({"add", "b", "--in", "1h", "--", "true"});
  ASSERT_EQ(::mkfifo((home / "stdin").c_str(), S_IRWXU), 0);
  const int pipe = ::open((home / "stdin").c_str(), O_RDWR | O_CLOEXEC);
  const auto feed = [&](const std::string& part) {
    ASSERT_EQ(::write(pipe, part.data(), part.size()), std::ssize(part));
    await([&] {
      int unread = 0;
      return ::ioctl(pipe, FIONREAD, &unread) == 0 && unread == 0;
    });
  };
  Program importer{home, variables, {"import"}};
  std::filesystem::remove(home / "stdin");
  feed(text.substr(0, text.size() - 9));
  feed(text.substr(text.size() - 9, 4));
  ok({"add", "c", "--in", "1h", "--", "true"});
  for (const auto& file : std::filesystem::directory_iterator{home}) {
    EXPECT_FALSE(file.path().filename().native().starts_with("tickwork.")) << file;
  }
  feed(text.substr(text.size() - 5));
  ::close(pipe);
  EXPECT_EQ(importer.wait().status, 0);
  EXPECT_EQ(json({"status"}).get<int>("jobs"), 3);
}

TEST_F(Cli, AFailedExportNamesTheFileAndTheCause) {
  ok({"add", "a", "--in", "1h", "--", "true"});
  EXPECT_TRUE(refused(1, {"export", "/dev/full"}, "/dev/full: the export cannot be written: No space left on device"));
}

TEST_F(Cli, AddReadsANameAsListPrintsIt) {
  ok({"add", "b", "-g", "a", "--in", "1h", "--", "true"});
  EXPECT_TRUE(refused(1, {"add", "a.b", "--in", "1h", "--", "false"}, "--replace"));
  EXPECT_EQ(field(json({"add", "a.b", "--in", "1h", "--replace", "--", "false"}), "group"), "a");
  EXPECT_EQ(items("jobs", {"list", "--jobs"}).size(), 1);
  EXPECT_TRUE(mentions(run({"add", "a.c", "--in", "1h", "--", "true"}).err, "use --group"));
  ok({"crontab", put_text(home / "table", "@daily b\n")});
  EXPECT_TRUE(refused(1, {"add", "crontab-text.crontab", "--in", "1h", "--replace", "--", "true"}, "edit the crontab"));
}

TEST_F(Cli, AStoreThatIsNotWhatItSeemsIsRefused) {
  EXPECT_TRUE(refused(2, {"--store", "sqlite:j.db?mode=ro", "add", "a", "--in", "1h", "--", "true"}, "parameters"));
  variables["TICKWORK_STORE"] = "ram:";
  for (const Words& words : {Words{"add", "a", "--in", "1h", "--", "true"}, {"list"}, {"import"}, {"crontab", "-"}}) {
    EXPECT_TRUE(refused(2, words, "keeps nothing"));
  }
  const auto daemon = start_daemon();
  daemon->signal(SIGTERM);
  EXPECT_EQ(daemon->wait().status, 0);
}

TEST_F(Cli, StatusDoesNotCallAResumedJobPaused) {
  ok({"add", "a", "--in", "1h", "--", "true"});
  ok({"pause", "--all"});
  ok({"resume", "a"});
  EXPECT_TRUE(mentions(ok({"status"}), "paused, except what has been resumed"));
}

static_assert(std::is_class_v<BackupSummary> && std::is_class_v<RecordCodec> && std::is_class_v<Monitor> &&
                  std::is_class_v<PostgresJobStore> && std::is_class_v<RedisJobStore>,
              "<tickwork/tickwork.hpp> declares these");

}  // namespace
}  // namespace tickwork
