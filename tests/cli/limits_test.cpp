// Files and arguments past a limit, through the program, which inherits the caps.

#include <tickwork/crontab.hpp>
#include <tickwork/limits.hpp>

#include "limits/capped.hpp"
#include "program.hpp"

namespace tickwork {
namespace {

TEST_F(Cli, ACrontabPastALimitLeavesTheOldTable) {
  capped([&] {
    const std::string longest = "@daily " + std::string(Crontab::max_line_bytes - 7, 'x');
    ok({"crontab", put_text(home / "tab", longest)});
    EXPECT_TRUE(refused(1, {"crontab", put_text(home / "tab", longest + 'x')}, "tab:1: the line has 65537 bytes"));
    EXPECT_TRUE(refused(1, {"crontab", put_text(home / "tab", std::string(huge_bytes, 'x'))}, "900000 bytes"));
    EXPECT_TRUE(refused(1, {"crontab", "/dev/zero"}, "900000 bytes"));
    EXPECT_EQ(ok({"crontab", "-l"}), longest);
  });
}

TEST_F(Cli, AnImportPastALimitAddsNothing) {
  capped([&] {
    const auto import_of = [&](const std::string& state) {
      return Words{"import", put_text(home / "export", export_of_job(state))};
    };
    EXPECT_TRUE(refused(1, import_of(std::string(huge_bytes, ' ')), "line 2: it is longer than 67108864 bytes"));
    EXPECT_TRUE(refused(1, import_of(R"("data":)" + nested_json(huge_depth)), "too deep"));
    EXPECT_TRUE(refused(1, import_of(R"("data":)" + nested_json(limits::data_depth + 1)), "32 deep"));
    ok(import_of(R"("data":)" + nested_json(limits::data_depth)));
    EXPECT_EQ(items("jobs", {"list", "--jobs"}).size(), 1);
  });
}

TEST_F(Cli, ADefinitionPastALimitIsAWrongCall) {
  capped([&] {
    const auto add = [](const std::string& name, const std::string& data) {
      return Words{"add", name, "--in", "1h", "--type", "t", "--data", data};
    };
    const std::string longest(limits::name_bytes, 'x');
    EXPECT_TRUE(refused(2, add(longest + 'x', "{}"), "the limit is 1000"));
    EXPECT_TRUE(refused(2, add("a", nested_json(limits::data_depth + 1)), "32 deep"));
    // One argument may have 128 KiB.
    EXPECT_TRUE(refused(2, add("a", std::string(huge_depth, '[')), "too deep"));
    EXPECT_TRUE(refused(2, {"next", "0 9 * * " + repeated("1,", 50'000) + '1'}, "the limit is 2048"));
    EXPECT_TRUE(refused(2, {"next", "@daily", "-n", "100001"}, "100000"));
    ok(add(longest, nested_json(limits::data_depth)));
    EXPECT_TRUE(mentions(ok({"show", longest}), nested_json(limits::data_depth)));
  });
}

}  // namespace
}  // namespace tickwork
