#include <csignal>

#include "program.hpp"

namespace tickwork {
namespace {

std::string full_name(const JobData& item) { return field(item, "group") + '.' + field(item, "name"); }

TEST_F(Cli, S30PercentSignsAndLineEnds) {
  const std::string text = "0 1 * * * date +\\%F\r\n0 2 * * * cat%one%two";
  ok({"crontab", put_text(home / "table", text)});
  const std::vector<JobData> jobs = items("jobs", {"list", "--jobs"});
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_FALSE(mentions(ok({"list", "--jobs", "--json"}), "\\r"));
  EXPECT_EQ(jobs[1].get<JobData>("data").get<Words>("arguments"), (Words{"/bin/sh", "-c", "date +%F"}));

  const auto daemon = start_daemon();
  ok({"trigger", full_name(jobs[0])});
  await([&] { return !items("runs", {"history", full_name(jobs[0])}).empty(); });
  EXPECT_EQ(output_in(items("runs", {"history", full_name(jobs[0])}).at(0)), "one\ntwo\n");

  EXPECT_TRUE(refused(1, {"crontab", put_text(home / "bad", text + "\r\n0 24 * * * x")}, "bad:3: "));
  EXPECT_EQ(ok({"crontab", "-l"}), text);
}

TEST_F(Cli, S31SettingsApplyToTheLinesBelowThem) {
  const std::string shell = put_script(home / "shell", R"(echo "$2 [${MAILTO-unset}] [$NOTE]")");
  ok({"crontab", put_text(home / "table", "SHELL=" + shell +
                                              "\nMAILTO=\nNOTE = \" a b \"\nCRON_TZ=Asia/Tokyo\n0 9 * * * x\n"
                                              "CRON_TZ=UTC\n0 9 * * * y\n")});
  const std::vector<JobData> triggers = items("triggers", {"list"});
  EXPECT_TRUE(field(triggers.at(0), "next_fire_time").ends_with("T00:00:00Z"));
  EXPECT_TRUE(field(triggers.at(1), "next_fire_time").ends_with("T09:00:00Z"));

  const auto daemon = start_daemon();
  for (const JobData& trigger : triggers) {
    ok({"trigger", full_name(trigger)});
    await([&] { return !items("runs", {"history", full_name(trigger)}).empty(); });
    EXPECT_EQ(output_in(items("runs", {"history", full_name(trigger)}).at(0)),
              field(trigger, "name").substr(0, 1) + " [] [ a b ]\n");
  }
  EXPECT_FALSE(exists(home / "mail"));

  EXPECT_TRUE(refused(1, {"crontab", put_text(home / "mars", "CRON_TZ=Mars/Base\n0 9 * * * x\n")}, "mars:1: CRON_TZ"));
  variables["TZDIR"] = home / "no-zones";
  EXPECT_TRUE(refused(1, {"crontab", "table"}, "table:4: CRON_TZ"));
}

TEST_F(Cli, CrontabInstallsListsAndRemoves) {
  EXPECT_TRUE(refused(1, {"crontab", "-l"}, "no crontab for "));
  EXPECT_TRUE(refused(1, {"crontab", "missing"}, "missing: No such file"));
  EXPECT_TRUE(refused(1, {"crontab", "bin"}, "bin: Is a directory"));
  EXPECT_TRUE(refused(2, {"crontab", "-u", "someone", "-l"}, "jobs run as the invoking user"));
  EXPECT_TRUE(refused(2, {"crontab", "-l", "-r"}, "do not go together"));
  put_text(home / "stdin", "@daily a\n0 0 30 2 * never\n");
  EXPECT_TRUE(refused(0, {"crontab", "--check", "-"}, "standard input:2: the line can never fire"));
  EXPECT_FALSE(exists(home / ".local"));

  ok({"crontab", "-"});
  EXPECT_TRUE(mentions(run({"list"}).err, "list --jobs"));
  EXPECT_EQ(json({"status"}).get<int>("jobs"), 2);
  EXPECT_TRUE(refused(1, {"remove", full_name(items("triggers", {"list"}).at(0))}, "comes from a crontab"));
  ok({"crontab", "-r"});
  EXPECT_EQ(ok({"list", "--jobs"}), "No jobs.\n");
  EXPECT_TRUE(refused(1, {"crontab", "-r"}, "no crontab for "));
}

TEST_F(Cli, CrontabEditsAndKeepsEditsThatAreBad) {
  ok({"crontab", put_text(home / "table", "@daily a\n")});
  variables["EDITOR"] = "true";
  EXPECT_TRUE(refused(0, {"crontab", "-e"}, "no changes"));
  variables["VISUAL"] = "sed -i 's/ a/ b c/'";
  ok({"crontab", "-e"});
  variables["VISUAL"] = "sed -i s/daily/often/";
  const Ended bad = run({"crontab", "-e"});
  EXPECT_EQ(bad.status, 1);
  const std::size_t start = bad.err.rfind(' ') + 1;
  EXPECT_EQ(text_of(bad.err.substr(start, bad.err.size() - start - 1)), "@often b c\n");
  EXPECT_EQ(ok({"crontab", "-l"}), "@daily b c\n");
}

TEST_F(Cli, TheDaemonRunsRebootLinesAndMailsTheirOutput) {
  ok({"crontab", put_text(home / "table", "MAILTO=ops@example.com\n@reboot echo up\n")});
  const auto daemon = start_daemon();
  awaited_runs(1);
  EXPECT_TRUE(mentions(text_of(home / "mail"), "To: ops@example.com\n"));
  EXPECT_TRUE(text_of(home / "mail").ends_with("\n\nup\n"));
}

TEST_F(Cli, TheDaemonSaysWhenThereIsNoSendmail) {
  variables["PATH"] = home / "empty";
  const bool machine_has_one =
      std::filesystem::exists("/usr/sbin/sendmail") || std::filesystem::exists("/usr/lib/sendmail");
  const auto daemon = start_daemon({"--crontab", put_text(home / "table", "MAILTO=ops\n")});
  daemon->signal(SIGTERM);
  EXPECT_NE(static_cast<bool>(mentions(daemon->wait().err, "no sendmail")), machine_has_one);
}

TEST_F(Cli, SighupReloadsAndABadFileLeavesTheOldTable) {
  EXPECT_TRUE(refused(1, {"run", "--crontab", put_text(home / "table", "\n61 * * * * a")}, "table:2: "));
  put_text(home / "table", "@reboot echo up\n@yearly a\n");
  auto daemon = start_daemon({"--crontab", "table"});
  awaited_runs(1);
  const std::string kept = ok({"list", "--json", "a-"});

  const std::string second = "@yearly b\n@reboot echo up\n@yearly a\n";
  put_text(home / "table", second);
  daemon->signal(SIGHUP);
  daemon->await_text("table: 3 jobs");
  EXPECT_EQ(ok({"list", "--json", "a-"}), kept);
  put_text(home / "table", "@yearly c\n* * * 13 * d\n");
  daemon->signal(SIGHUP);
  daemon->await_text("the old table stays in force");
  EXPECT_EQ(items("triggers", {"list"}).size(), 2);
  EXPECT_EQ(items("runs", {"history"}).size(), 1);

  daemon->signal(SIGTERM);
  EXPECT_TRUE(mentions(daemon->wait().err, "table:2: "));
  daemon = start_daemon({"--crontab", "table"});
  EXPECT_EQ(awaited_runs(2).size(), 2);
  EXPECT_EQ(ok({"crontab", "-l", "--of", "table"}), second);
  ok({"crontab", "-r", "--of", "table"});
  EXPECT_EQ(json({"status"}).get<int>("jobs"), 0);
}

}  // namespace
}  // namespace tickwork
