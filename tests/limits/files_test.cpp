// The limits of docs/guarantees.md on files, and on what other programs write.

#include <fstream>
#include <sstream>
#include <tickwork/backup.hpp>
#include <tickwork/crontab.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/record_codec.hpp>
#include <tickwork/tickwork.hpp>

#include "limits/capped.hpp"
#include "support/temp_dir.hpp"

namespace tickwork {
namespace {

/// Gives how many jobs there were. A refusal must leave the store empty.
std::uint64_t import_text(std::string text) {
  const auto store = open_store("ram:");
  std::istringstream in{std::move(text)};
  try {
    return import_store(*store, in).jobs;
  } catch (const Error&) {
    EXPECT_EQ(store->begin(Access::read)->count(RecordKind::job), 0);
    throw;
  }
}

std::string import_refusal(const std::string& state) {
  return refusal([&] { import_text(export_of_job(state)); });
}

std::string request_error(const std::string& text) { return decode_request(RecordKey{"1"}, text)->error; }

std::string request_with_data(const std::string& data) {
  return R"({"job":{"name":"a","type":"t","data":)" + data + "}}";
}

/// Job data as JSON that counts for `bytes`.
std::string sized_json(std::size_t bytes) { return R"({"a":")" + std::string(bytes - 10, 'x') + R"("})"; }

TEST(Limits, ALineOfAnExport) {
  capped([] {
    const std::size_t bare = export_of_job("").find("}}\n") + 2 - export_of_job("").find(R"({"kind")");
    EXPECT_EQ(import_text(export_of_job(std::string(max_export_line_bytes - bare, ' '))), 1);
    for (const std::size_t bytes : {max_export_line_bytes + 1, huge_bytes}) {
      EXPECT_TRUE(says(import_refusal(std::string(bytes - bare, ' ')), "line 2: it is longer than 67108864 bytes"));
    }
    std::ifstream endless{"/dev/zero"};
    EXPECT_TRUE(says(refusal([&] { import_store(*open_store("ram:"), endless); }), "line 1: it is longer than"));
  });
}

TEST(Limits, DataInAnExport) {
  capped([] {
    EXPECT_EQ(import_text(export_of_job(R"("data":)" + sized_json(limits::data_bytes))), 1);
    EXPECT_EQ(import_text(export_of_job(R"("data":)" + nested_json(limits::data_depth))), 1);
    for (const std::string field : {R"("data":)", R"("saved":)"}) {
      EXPECT_TRUE(says(import_refusal(field + sized_json(limits::data_bytes + 1)), "1048576 bytes"));
      EXPECT_TRUE(says(import_refusal(field + nested_json(limits::data_depth + 1)), "32 deep"));
      EXPECT_TRUE(says(import_refusal(field + nested_json(huge_depth)), "too deep"));
    }
    EXPECT_TRUE(says(import_refusal(R"("data":{"a":[)" + repeated("0,", 30'000'000) + "0]}"), "values"));
  });
}

TEST(Limits, Requests) {
  capped([] {
    EXPECT_EQ(request_error(request_with_data(sized_json(limits::data_bytes))), "");
    EXPECT_EQ(request_error(request_with_data(nested_json(limits::data_depth))), "");
    EXPECT_TRUE(says(request_error(request_with_data(sized_json(limits::data_bytes + 1))), "1048576 bytes"));
    EXPECT_TRUE(says(request_error(request_with_data(nested_json(limits::data_depth + 1))), "32 deep"));
    EXPECT_TRUE(says(request_error(request_with_data(nested_json(huge_depth))), "too deep"));
    EXPECT_TRUE(says(request_error(request_with_data(R"({"a":[)" + repeated("0,", 8'000'000) + "0]}")), "values"));

    std::string request = request_with_data("{}");
    request.resize(16 * limits::data_bytes, ' ');
    EXPECT_EQ(request_error(request), "");
    EXPECT_TRUE(says(request_error(request + ' '), "the limit is 16777216"));
    EXPECT_TRUE(says(request_error(std::string(huge_bytes, ' ')), "the limit is 16777216"));
  });
}

TEST(Limits, NoRefusalRepeatsALongWord) {
  capped([] {
    const std::string word(huge_depth, 'x');
    const auto with_word = [&](std::string text) { return text.replace(text.find('%'), 1, word); };
    for (const char* schedule :
         {R"("%":1,"kind":"once")", R"("kind":"%")", R"("kind":"every","interval":"%")",
          R"("kind":"cron","expression":"%")", R"("kind":"cron","expression":"@daily","dialect":"%")",
          R"("kind":"calendar_interval","interval":1,"unit":"%")",
          R"("kind":"daily_time_interval","interval":"1h","days":["%"])",
          R"("kind":"daily_time_interval","interval":"1h","from":"%")"}) {
      const std::string request = R"({"job":{"name":"a"},"trigger":{"schedule":{)" + with_word(schedule) + "}}}";
      EXPECT_TRUE(says(request_error(request), "xxx")) << schedule;
    }
    for (const char* request : {R"({"%":1})", R"({"job":{"%":1}})", R"({"job":{"name":"a"},"if_exists":"%"})"}) {
      EXPECT_TRUE(says(request_error(with_word(request)), "xxx")) << request;
    }
    for (const char* calendar : {R"({"kind":"holiday","dates":["%"]})", R"({"kind":"annual","days":["%"]})"}) {
      EXPECT_TRUE(says(refusal([&] { calendar_from_data(parse_json(with_word(calendar)).as<JobData>()); }), "xxx"));
    }
    EXPECT_TRUE(says(refusal([&] { import_text(with_word("{\"tickwork_export\":1}\n{\"kind\":\"%\"}")); }), "xxx"));
    EXPECT_TRUE(says(refusal([&] { TimeZone{word}.name(); }), "xxx"));
  });
}

TEST(Limits, Crontabs) {
  capped([] {
    const auto entries_in = [](std::string text) { return Crontab{std::move(text), "tab"}.entries().size(); };
    const auto settings = [](std::size_t count) {
      std::string text;
      for (std::size_t i = 0; i < count; ++i) text += "A" + std::to_string(i) + "=\n";
      return text;
    };
    const std::string longest_line = "@reboot " + std::string(Crontab::max_line_bytes - 8, 'x');
    const std::string fullest_settings = "A=" + std::string(32'767, 'x') + "\nB=" + std::string(32'767, 'x');
    const std::vector<std::tuple<std::string, std::size_t, std::string, std::string>> at_the_limit_and_one_more{
        {repeated("#" + std::string(998, 'x') + '\n', 900), 0, "\n", "tab: a crontab may have 900000 bytes"},
        {longest_line, 1, "x", "tab:1: the line has 65537 bytes"},
        {repeated("@reboot x\n", Crontab::max_entries), 10'000, "@reboot x", "tab:10001: a crontab may have 10000"},
        {settings(Crontab::max_settings), 0, "B=", "tab:1001: B: a crontab may set 1000"},
        {fullest_settings, 0, "x", "tab:2: B: a crontab may set 1000 variables, of 65536 bytes"}};
    for (const auto& test : at_the_limit_and_one_more) {
      const auto& [text, entries, more, message] = test;
      EXPECT_EQ(entries_in(text), entries);
      const std::string past = text + more;
      EXPECT_TRUE(says(refusal([&] { entries_in(past); }), message));
    }
    EXPECT_TRUE(says(refusal([&] { entries_in(std::string(huge_bytes, 'x')); }), "900000 bytes"));
  });
}

TEST(Limits, AConfigurationFile) {
  const TempDir folder;
  capped([&] {
    const auto threads_in = [&](std::size_t bytes) {
      const std::string line = "tickwork.threads = 3\n#";
      std::ofstream{folder.path() / "file"} << line << std::string(bytes - line.size(), 'x');
      return SchedulerFactory::from_file(folder.path() / "file").options.threads;
    };
    constexpr std::size_t limit = 1U << 20U;
    EXPECT_EQ(threads_in(limit), 3);
    EXPECT_TRUE(says(refusal([&] { threads_in(limit + 1); }), "file is larger than the limit of 1048576 bytes"));
    EXPECT_TRUE(says(refusal([&] { SchedulerFactory::from_file("/dev/zero"); }), "1048576 bytes"));
  });
}

}  // namespace
}  // namespace tickwork
