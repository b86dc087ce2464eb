#include <fcntl.h>
#include <spdlog/logger.h>
#include <sys/resource.h>

#include <list>
#include <thread>

#include "audit_fixture.hpp"

namespace tickwork {
namespace {

namespace fs = std::filesystem;
using AuditFiles = AuditFixture;

TEST_F(AuditFiles, ArePrivateAndClosedOnExec) {
  const auto listener = audit({.rotate_bytes = 1});
  listener->scheduler_error(problem("rotates"));
  for (const auto& entry : fs::directory_iterator{folder.path()}) {
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry;
  }
  int descriptors = 0;
  for (const auto& entry : fs::directory_iterator{"/proc/self/fd"}) {
    if (fs::read_symlink(entry).parent_path() != fs::canonical(folder.path())) continue;
    ++descriptors;
    EXPECT_EQ(::fcntl(std::stoi(entry.path().filename()), F_GETFD), FD_CLOEXEC);
  }
  EXPECT_EQ(descriptors, 2);
}

TEST_F(AuditFiles, ThatCannotBeOpenedAreAnErrorAtOnce) {
  try {
    const AuditListener listener{folder.path() / "absent" / "audit.jsonl"};
    ADD_FAILURE() << "it opened";
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view{error.what()}.ends_with("absent/audit.jsonl\": No such file or directory"));
  }
  EXPECT_THROW(AuditListener{folder.path()}, Error);
  EXPECT_THROW(AuditListener{""}, Error);
  EXPECT_THROW(audit({.rotate_bytes = 0}), InvalidArgument);
}

TEST_F(AuditFiles, ATornLineSpoilsNoOther) {
  std::ofstream{path} << R"({"event":"run_sta)";
  const auto listener = audit();
  listener->scheduler_error(problem("after opening"));
  std::ofstream{path, std::ios::app} << R"({"eve)";
  listener->scheduler_error(problem("after another process died"));
  EXPECT_EQ(column("problem", "message"), (Words{"after opening", "after another process died"}));
  EXPECT_EQ(lines().size(), 4);
}

TEST_F(AuditFiles, RotateBySizeAndLoseNothing) {
  const auto listener = audit({.rotate_bytes = 1000});
  Words written;
  for (int i = 0; i < 100; ++i) listener->scheduler_error(problem(written.emplace_back(std::to_string(i))));
  EXPECT_EQ(column("problem", "message"), written);
  EXPECT_GE(files().size(), 9);
  for (const auto& file : files()) EXPECT_LT(fs::file_size(file), 1000 + lines().back().size() + 2);
}

TEST_F(AuditFiles, OnlyItsOwnOldestAreDeletedWhenTold) {
  std::ofstream{folder.path() / "audit.backup.jsonl"} << "mine\n";
  const auto listener = audit({.rotate_bytes = 1, .keep_files = 2});
  for (const char* message : {"a", "b", "c", "d"}) listener->scheduler_error(problem(message));
  EXPECT_EQ(column("problem", "message"), (Words{"c", "d"}));
  EXPECT_TRUE(fs::exists(folder.path() / "audit.backup.jsonl"));
}

TEST_F(AuditFiles, AreSharedByProcessesAndThreads) {
  constexpr int lines_each = 500;
  std::list<Child> children;
  for (int process = 0; process < 3; ++process) {
    children.emplace_back([&] {
      const auto listener = audit({.rotate_bytes = 20'000});
      const auto write = [&](int first) {
        for (int i = 0; i < lines_each; ++i) listener->scheduler_error(problem(std::to_string(first + i)));
      };
      const std::jthread other{write, (2 * process + 1) * lines_each};
      write(2 * process * lines_each);
    });
  }
  for (Child& child : children) EXPECT_EQ(child.wait(), 0);
  const Words messages = column("problem", "message");
  EXPECT_EQ(std::set(messages.begin(), messages.end()).size(), 6 * lines_each);
  EXPECT_EQ(lines().size(), 6 * lines_each);
}

TEST_F(AuditFiles, AreBegunAgainWhenMovedOrEmptied) {
  const auto listener = audit();
  listener->scheduler_error(problem("moved"));
  fs::rename(path, folder.path() / "archived.jsonl");
  listener->scheduler_error(problem("emptied away"));
  fs::resize_file(path, 0);
  listener->scheduler_error(problem("last"));
  EXPECT_EQ(column("problem", "message"), (Words{"moved", "last"}));
}

TEST_F(AuditFiles, AFullDiskIsReportedAndLosesNoLine) {
  Child child{[&] {
    const auto listener = audit();
    listener->scheduler_error(problem("before"));
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{fs::file_size(path) + 20, usual.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &tight);
    try {
      listener->scheduler_error(problem("during"));
    } catch (const Error&) {
      ::setrlimit(RLIMIT_FSIZE, &usual);
      listener->scheduler_error(problem("after"));
    }
  }};
  EXPECT_EQ(child.wait(), 0);
  EXPECT_EQ(column("problem", "message"), (Words{"before", "during", "after"}));
  EXPECT_EQ(lines().size(), 3);
}

TEST_F(AuditFiles, ThatCannotBeWrittenStopNoJobAndCatchUp) {
  struct Witness : SchedulerListener {
    void scheduler_error(const Problem& problem) override { messages += problem.message; }
    std::string messages;
  };
  path = folder.path() / "logs" / "audit.jsonl";
  fs::create_directory(path.parent_path());
  const auto clock = std::make_shared<ManualClock>(std::chrono::sys_days{std::chrono::year{2027} / 3 / 1});
  const auto witness = std::make_shared<Witness>();
  Scheduler scheduler{open_store("ram:"), {.clock = clock, .logger = std::make_shared<spdlog::logger>("silent")}};
  scheduler.register_job("work", [](JobExecutionContext& /*context*/) {});
  scheduler.add_listener(audit());
  scheduler.add_listener(witness);
  scheduler.schedule_job({.key = "a", .type = "work"}, SimpleTrigger::every(1min).starting_after(1min));
  fs::remove_all(path.parent_path());
  scheduler.start();
  clock->advance(3min);
  EXPECT_EQ(scheduler.metrics().count(Outcome::succeeded), 3);
  EXPECT_NE(witness->messages.find(path.native()), std::string::npos) << witness->messages;

  fs::create_directory(path.parent_path());
  clock->advance(1min);
  scheduler.shutdown();
  EXPECT_EQ(column("run_ended", "outcome"), Words(4, "succeeded"));
  expect_each_start_closed_once();
}

TEST_F(AuditFiles, ALongOutageIsBoundedAndCounted) {
  path = folder.path() / "logs" / "audit.jsonl";
  fs::create_directory(path.parent_path());
  const auto listener = audit();
  fs::remove_all(path.parent_path());
  const std::string megabyte(1 << 20U, 'x');
  for (int i = 0; i < 20; ++i) EXPECT_THROW(listener->scheduler_error(problem(megabyte)), Error);
  fs::create_directory(path.parent_path());
  listener->scheduler_shutdown();

  const Words found = lines();
  ASSERT_EQ(found.size(), 16 + 2);
  EXPECT_EQ(parse_json(found[16]).as<JobData>().get<int>("count"), 4);
  EXPECT_EQ(parse_json(found[17]).as<JobData>().get<std::string>("event"), "scheduler_shutdown");
}

}  // namespace
}  // namespace tickwork
