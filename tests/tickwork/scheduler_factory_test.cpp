#include <gtest/gtest.h>

#include <fstream>
#include <tickwork/tickwork.hpp>

#include "support/temp_dir.hpp"

namespace tickwork {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

class Factory : public testing::Test {
 protected:
  SchedulerFactory read(const std::string& text) const {
    std::ofstream{path, std::ios::binary} << text;
    return SchedulerFactory::from_file(path);
  }

  /// The message, after the file's name.
  std::string refusal(const std::string& text) const {
    try {
      read(text);
    } catch (const InvalidArgument& error) {
      EXPECT_TRUE(std::string_view{error.what()}.starts_with(path.native()));
      return std::string{error.what()}.substr(path.native().size());
    }
    return "accepted";
  }

  TempDir folder;
  std::filesystem::path path = folder.path() / "quartz.properties";
};

TEST_F(Factory, TakesTheKeysOfQuartzsDefaults) {
  const SchedulerFactory factory = read(R"(
org.quartz.scheduler.instanceName: Billing
org.quartz.scheduler.rmi.export: false
org.quartz.scheduler.rmi.proxy: false
org.quartz.scheduler.wrapJobExecutionInUserTransaction: false
org.quartz.threadPool.class: org.quartz.simpl.SimpleThreadPool
org.quartz.threadPool.threadCount: 3
org.quartz.threadPool.threadPriority: 5
org.quartz.threadPool.threadsInheritContextClassLoaderOfInitializingThread: true
org.quartz.jobStore.misfireThreshold: 2500
org.quartz.jobStore.class: org.quartz.simpl.RAMJobStore
)");
  EXPECT_EQ(factory.options.misfire_threshold.get(), 2500ms);
  EXPECT_EQ(factory.store_url, "ram:");
  const auto scheduler = factory.make_scheduler();
  EXPECT_EQ(scheduler->name(), "Billing");
  EXPECT_EQ(scheduler->metrics().threads, 3);
  EXPECT_FALSE(scheduler->is_started());
}

TEST_F(Factory, TakesEachOfItsOwnKeys) {
  const auto factory = SchedulerFactory::from_properties({{"tickwork.name", "shop"},
                                                          {"tickwork.threads", "2"},
                                                          {"tickwork.misfire_threshold", "5m"},
                                                          {"tickwork.history_limit", "7"},
                                                          {"tickwork.failure_limit", "8"},
                                                          {"tickwork.poll_interval", "250ms"},
                                                          {"tickwork.heartbeat", "1s"},
                                                          {"tickwork.lease", "4s"},
                                                          {"tickwork.distrust_early_clock", "false"},
                                                          {"tickwork.distrust_clock_jumps", "FALSE"},
                                                          {"tickwork.logging", "true"},
                                                          {"tickwork.audit.include_data", "true"},
                                                          {"tickwork.audit.rotate_bytes", "1000"},
                                                          {"tickwork.audit.keep_files", "9"}});
  const SchedulerOptions& options = factory.options;
  EXPECT_EQ(std::tuple(options.name, options.threads, options.history_limit, options.failure_limit),
            std::tuple("shop", 2U, 7U, 8U));
  EXPECT_EQ(options.misfire_threshold.get(), 5min);
  EXPECT_EQ(options.poll_interval.get(), 250ms);
  EXPECT_EQ(options.heartbeat.get(), 1s);
  EXPECT_EQ(options.lease.get(), 4s);
  EXPECT_FALSE(options.distrust_early_clock || options.distrust_clock_jumps);
  EXPECT_TRUE(factory.logging && factory.audit_options.include_data);
  EXPECT_EQ(factory.audit_options.rotate_bytes, 1000);
  EXPECT_EQ(factory.audit_options.keep_files, 9);
}

TEST_F(Factory, OpensTheStoreAndTheAuditTrail) {
  const auto audit = folder.path() / "audit.jsonl";
  const SchedulerFactory factory = read("tickwork.store = sqlite:" + (folder.path() / "jobs.db").string() +
                                        "\ntickwork.audit.path = " + audit.string());
  factory.make_scheduler()->add_job({.key = "kept", .type = "t"});
  EXPECT_TRUE(factory.make_scheduler()->get_job("kept"));
  EXPECT_GT(std::filesystem::file_size(audit), 0);
}

TEST_F(Factory, ReadsEveryWayToWriteAProperty) {
  for (const char* text : {
           "tickwork.name=a b",
           "tickwork.name:a b\n",
           "tickwork.name a b",
           "tickwork.name\u00A0=\u00A0a b\u00A0",
           " \ttickwork.name\t=\t a b \t\r\n",
           "\xEF\xBB\xBFtickwork.name = a b\r\n\r\n",
           "\xEF\xBB\xBF# caf\xe9 \\\n  ! tickwork.name = no\rtickwork.name = a b\r",
           "tickwork.name = a \\\r\n     b",
           "tickwork.\\\n  name = \\\n  a b\\",
           "tickwork.name = \\u0061\\ \\b",
           "tickwork.name = first\ntickwork.name = a b",
           "tickwork.name = a b\norg.quartz.scheduler.instanceName = loses",
           "tickwork.name = $@app\napp = a b",
       }) {
    EXPECT_EQ(read(text).options.name, "a b") << text;
  }
  EXPECT_EQ(read(R"(tickwork.name = #!=:\\\t\u00e9é\ud83d\ude00\\)").options.name, "#!=:\\\téé😀\\");
}

TEST_F(Factory, NamesTheLineOfAMistypedKeyAndTheNearestRightOne) {
  EXPECT_EQ(refusal("# one\r\ntickwork.name = a\\\r\n b\r\n\r\norg.quartz.threadPool.threadCont = 4"),
            R"(, line 5: unknown key "org.quartz.threadPool.threadCont"; )"
            R"(the nearest is "org.quartz.threadPool.threadCount")");
  for (const auto& [wrong, right] : std::map<std::string, std::string>{
           {"org.quartz.jobstore.class", "org.quartz.jobStore.class"},
           {"org.quarts.scheduler.instanceName", "org.quartz.scheduler.instanceName"},
           {"threadCount", "org.quartz.threadPool.threadCount"},
           {"org.quartz.datasource.main.URL", "org.quartz.dataSource.*"},
           {"tickwork.store.url", "tickwork.store"},
           {"tickwork.misfireThreshold", "tickwork.misfire_threshold"},
       }) {
    EXPECT_TRUE(refusal(wrong + " = 1").ends_with("the nearest is \"" + right + '"')) << refusal(wrong + " = 1");
  }
}

TEST_F(Factory, NamesTheLineOfABadValue) {
  EXPECT_EQ(refusal("\ntickwork.threads = 0"),
            R"(, line 2: tickwork.threads must be a whole number, 1 or more, not "0")");
  EXPECT_TRUE(refusal("tickwork.threads = 4 # four").ends_with("a comment needs a line of its own"));
  for (const char* text :
       {"tickwork.threads = -1", "tickwork.threads = 99999999999999999999999", "tickwork.lease = 30",
        "tickwork.logging = yes", "tickwork.store =", "tickwork.name = caf\xe9", "tickwork.name = C:\\users",
        "tickwork.name = $@absent", "tickwork.name = 'a'", "tickwork.store = sqlite:jobs.db # here",
        "org.quartz.jobStore.misfireThreshold = 9999999999999999999"}) {
    EXPECT_TRUE(refusal(text).starts_with(", line 1: ")) << text;
  }
  EXPECT_TRUE(refusal("\xFF\xFEt\0i\0"s).ends_with("save it as UTF-8"));
}

TEST_F(Factory, NeverFallsBackToRam) {
  EXPECT_TRUE(refusal("").starts_with(" sets nothing"));
  for (const std::string text :
       {"org.quartz.jobStore.class = org.quartz.impl.jdbcjobstore.JobStoreTX", "org.quartz.jobStore.isClustered = true",
        "org.quartz.dataSource.main.URL = jdbc:postgresql://db/shop"}) {
    EXPECT_NE(refusal(text).find("no tickwork.store names one"), std::string::npos) << text;
    EXPECT_EQ(read(text + "\ntickwork.store = sqlite:jobs.db").store_url, "sqlite:jobs.db");
  }
  EXPECT_EQ(
      read("org.quartz.jobStore.class = org.quartz.simpl.RAMJobStore\norg.quartz.jobStore.tablePrefix = Q_").store_url,
      "ram:");
}

TEST_F(Factory, RefusesWhatItWouldNotDo) {
  for (const char* text : {"org.quartz.scheduler.rmi.proxy = true", "org.quartz.threadPool.class = com.shop.Pool",
                           "org.quartz.scheduler.wrapJobExecutionInUserTransaction = true",
                           "org.quartz.plugin.jobs.class = org.quartz.plugins.xml.XMLSchedulingDataProcessorPlugin",
                           "org.quartz.jobListener.mail.class = com.shop.Mail", "org.quartz.context.key.region = eu"}) {
    EXPECT_TRUE(refusal(text).starts_with(", line 1: org.quartz.")) << text;
  }
}

TEST_F(Factory, MapsTheCheckinIntervalAndTheHistoryPlugins) {
  const SchedulerFactory factory = read(
      "org.quartz.jobStore.clusterCheckinInterval = 20000\n"
      "org.quartz.plugin.history.class = org.quartz.plugins.history.LoggingJobHistoryPlugin\n"
      "org.quartz.plugin.history.jobSuccessMessage = Job {1} is done");
  EXPECT_EQ(factory.options.heartbeat.get(), 20s);
  EXPECT_EQ(factory.options.lease.get(), 60s);
  EXPECT_TRUE(factory.logging);
}

TEST_F(Factory, PutsNoPasswordInAMessage) {
  for (const char* text :
       {"tickwork.stor = postgresql://app:hunter2@db/shop", "org.quartz.dataSource.main.password = hunter2",
        "tickwork.store = jdbc:postgresql://db/shop?password=hunter2", "tickwork.store = redis://:\nhunter2@db",
        "tickwork.threads = 4\\\norg.quartz.dataSource.main.password=hunter2",
        "tickwork.lease = redis://:hunter2@db"}) {
    EXPECT_TRUE(refusal(text).starts_with(", line ")) << text;
    EXPECT_EQ(refusal(text).find("hunter2"), std::string::npos) << text;
  }
}

TEST_F(Factory, SaysWhyAFileCannotBeRead) {
  EXPECT_THROW(SchedulerFactory::from_file(path), Error);
  EXPECT_THROW(SchedulerFactory::from_file(folder.path()), Error);
}

}  // namespace
}  // namespace tickwork
