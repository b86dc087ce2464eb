#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tickwork/crontab.hpp>
#include <tickwork/ram_job_store.hpp>
#include <tickwork/simple_trigger.hpp>

#include "crontab/shell_support.hpp"
#include "support/temp_dir.hpp"

namespace tickwork {
namespace {

class CommandJob : public testing::Test {
 protected:
  CommandJob() {
    const std::string sendmail = put_script(
        folder / "sendmail", "cd '" + folder.native() +
                                 "'; if [ -e broken ]; then echo no route; exit 75; fi; echo \"$@\" >words; cat >mail");
    register_command_job(scheduler,
                         {.output_bytes = 4000, .kill_after = std::chrono::seconds{1}, .sendmail = sendmail});
    scheduler.start();
  }

  JobDetail shell(const std::string& script) {
    return command_job("job", {.arguments = {"sh", "-c", script}, .directory = folder});
  }
  static JobDetail line(const std::string& table) { return Crontab{table}.entries().at(0).job; }

  void start(const JobDetail& job) { scheduler.schedule_job(job, SimpleTrigger::after(Duration::zero())); }
  JobRun ended() {
    await([&] { return scheduler.history().size() > seen_; });
    ++seen_;
    return scheduler.history().front();
  }
  JobRun run(const JobDetail& job) {
    start(job);
    return ended();
  }
  static std::string output(const JobRun& run) { return run.result.as<JobData>().get<std::string>("output"); }

  TempDir temp;
  const std::filesystem::path& folder = temp.path();
  Scheduler scheduler{std::make_shared<RAMJobStore>(), {.threads = 2}};

 private:
  std::size_t seen_ = 0;
};

TEST_F(CommandJob, PassesArgumentsAsGiven) {
  const JobRun done = run(command_job("job", {.arguments = {"printf", "<%s>", "a b", "$HOME", "*", "", "; true"}}));
  EXPECT_EQ(done.outcome, Outcome::succeeded);
  EXPECT_EQ(done.result, (JobData{{"exit_status", 0}, {"output", "<a b><$HOME><*><><; true>"}}));
}

TEST_F(CommandJob, FailsOnceWithItsStatusOrSignal) {
  const JobRun failed = run(shell("echo out; echo err >&2; exit 3"));
  EXPECT_EQ(failed.outcome, Outcome::failed);
  EXPECT_EQ(failed.result, (JobData{{"exit_status", 3}, {"output", "out\nerr\n"}}));
  EXPECT_FALSE(failed.retry_time);
  EXPECT_EQ(run(shell("kill -9 $$")).result, (JobData{{"signal", 9}, {"output", ""}}));
}

TEST_F(CommandJob, SaysWhatCannotBeStarted) {
  EXPECT_TRUE(mentions(run(command_job("job", {.arguments = {"no-such-program"}})).error, "not in PATH"));
  EXPECT_TRUE(mentions(run(command_job("job", {.arguments = {"true"}, .directory = folder / "gone"})).error, "gone"));
  EXPECT_TRUE(mentions(run({.key = "job", .type = "command", .at_most_once = true}).error, "arguments"));
  EXPECT_THROW(command_job("job", {.arguments = {"echo", std::string{"a\0b", 3}}}), InvalidArgument);
  EXPECT_THROW(command_job("job", {.arguments = {"echo"}, .environment = {{"A=", "b"}}}), InvalidArgument);
}

TEST_F(CommandJob, LooksInTheCommandsOwnPath) {
  put_script(folder / "bin/mine", "echo found");
  EXPECT_EQ(
      output(run(command_job("job", {.arguments = {"mine"}, .environment = {{"PATH", "bin"}}, .directory = folder}))),
      "found\n");
}

TEST_F(CommandJob, KeepsTheTailOfLongOutputAsText) {
  const JobRun done = run(shell("yes é | head -n 1000000; printf '\\377.'"));
  EXPECT_TRUE(output(done).starts_with("\né\n"));
  EXPECT_TRUE(output(done).ends_with("é\n\uFFFD."));
  EXPECT_EQ(done.result.as<JobData>().get<int>("output_dropped"), 3'000'002 - 3999);
}

TEST_F(CommandJob, TakesLargeInputWhetherItReadsItOrNot) {
  const std::string input(500'000, 'x');
  EXPECT_EQ(output(run(command_job("job", {.arguments = {"wc", "-c"}, .input = input}))), "500000\n");
  EXPECT_EQ(run(command_job("job", {.arguments = {"true"}, .input = input})).outcome, Outcome::succeeded);
}

TEST_F(CommandJob, LeavesNoChildOrDescriptorBehind) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); };
  run(shell("true"));
  const auto before = descriptors();
  EXPECT_EQ(run(shell("true")).outcome, Outcome::succeeded);
  EXPECT_EQ(run(command_job("job", {.arguments = {"/no/such/program"}})).outcome, Outcome::failed);
  EXPECT_LE(descriptors(), before);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(CommandJob, InheritsNoDescriptorCredentialOrIgnoredSignal) {
  const int descriptor = ::open("/dev/null", O_RDONLY);
  const auto handler = std::signal(SIGUSR1, SIG_IGN);
  for (const char* name : {"TICKWORK_TOKEN", "PGPASSWORD", "REDISCLI_AUTH"}) ::setenv(name, "xq7-hush-4kz", 1);
  ::setenv("ANY_NAME", "redis://:xq7-hush-4kz@localhost", 1);
  ::setenv("HARMLESS", "kept", 1);

  EXPECT_EQ(output(run(shell("ls /proc/$$/fd; true"))), "0\n1\n2\n");
  EXPECT_EQ(output(run(shell("env | grep -c xq7-hush-4kz; echo $HARMLESS $TICKWORK_JOB"))), "0\nkept job\n");
  EXPECT_EQ(run(shell("kill -USR1 $$")).result.as<JobData>().get_or("signal", 0), SIGUSR1);
  EXPECT_EQ(run(shell("test $(cut -d' ' -f5 /proc/$$/stat) = $$")).outcome, Outcome::succeeded);
  std::signal(SIGUSR1, handler);
  ::close(descriptor);
}

TEST_F(CommandJob, AnInterruptEndsTheWholeGroupEvenIfItIgnoresTerm) {
  start(shell("trap '' TERM; sleep 1000 & echo $! >pid; wait"));
  const std::string grandchild = awaited_line(folder / "pid");
  scheduler.interrupt("job");
  const JobRun done = ended();
  EXPECT_EQ(done.outcome, Outcome::cancelled);
  EXPECT_EQ(done.result.as<JobData>().get<int>("signal"), SIGKILL);
  await([&] { return process_has_ended(grandchild); });
}

TEST_F(CommandJob, ATimeOutFailsTheRun) {
  JobDetail job = shell("sleep 1000");
  job.timeout = std::chrono::milliseconds{100};
  EXPECT_EQ(run(job).outcome, Outcome::timed_out);
}

TEST_F(CommandJob, WhatItLeavesInTheBackgroundNeitherHangsItNorDies) {
  const JobRun done = run(shell("mkfifo go; (read x <go; head -c 1000000 /dev/zero && echo lived >end) & echo left"));
  EXPECT_EQ(output(done), "left\n");
  put_text(folder / "go", "\n");
  EXPECT_EQ(awaited_line(folder / "end"), "lived");
}

TEST_F(CommandJob, ACrontabLineGetsCronsEnvironment) {
  ::setenv("HARMLESS", "kept", 1);
  const std::string table = "HOME=" + folder.native() + "\n@daily echo $PATH $SHELL x$HARMLESS $(id -u $LOGNAME); ls";
  EXPECT_EQ(output(run(line(table))), "/usr/bin:/bin /bin/sh x " + std::to_string(::geteuid()) + "\nsendmail\n");
}

TEST_F(CommandJob, MailsOutputAsCronDoes) {
  run(line("MAILTO=\n@daily echo quiet"));
  run(line("MAILTO=ops\n@daily true"));
  run(line("MAILTO=ops\n@daily -n echo fine"));
  run(shell("echo not from a crontab"));
  EXPECT_FALSE(exists(folder / "mail"));

  run(line("WHO=ops\nMAILTO=${WHO}@example.com\nMAILFROM=cron-$WHO\n@daily -n seq 5000; false \rBcc: x"));
  const std::string mail = text_of(folder / "mail");
  EXPECT_EQ(text_of(folder / "words"), "-i -t -f cron-ops\n");
  EXPECT_TRUE(mentions(mail, "\nTo: ops@example.com\nSubject: Cron <"));
  EXPECT_TRUE(mentions(mail, "\n\n1\n2\n"));
  EXPECT_TRUE(mail.ends_with("\n5000\n"));
  EXPECT_FALSE(mentions(mail, "\r"));
}

TEST_F(CommandJob, MailThatFailsIsRecordedAndDoesNotFailTheRun) {
  put_text(folder / "broken", "");
  const JobRun done = run(line("@daily echo hello"));
  EXPECT_EQ(done.outcome, Outcome::succeeded);
  EXPECT_TRUE(mentions(done.result.as<JobData>().get<std::string>("mail_error"), "status 75: no route"));
}

TEST(CommandType, IsNotRegisteredUnasked) {
  const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{std::chrono::year{2027} / 3 / 1});
  Scheduler scheduler{std::make_shared<RAMJobStore>(), {.clock = clock}};
  scheduler.schedule_job(command_job("job", {.arguments = {"true"}}), SimpleTrigger::after(Duration::zero()));
  scheduler.start();
  clock->settle();
  EXPECT_EQ(scheduler.explain("job").reason, Explanation::Reason::unknown_type);
}

}  // namespace
}  // namespace tickwork
