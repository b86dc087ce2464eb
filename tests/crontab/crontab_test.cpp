#include <random>
#include <tickwork/crontab.hpp>
#include <tickwork/parse_time.hpp>

#include "crontab/shell_support.hpp"

namespace tickwork {
namespace {

Command command_in(const std::string& text, std::size_t index = 0) {
  return command_from_data(Crontab{text}.entries().at(index).job.data);
}

std::string refusal_of(const std::string& text) {
  try {
    Crontab{text, "tab"};
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "accepted";
}

std::string first_time(const CrontabEntry& entry) {
  return format_time(*entry.trigger->next_after(parse_time("2027-02-28T23:00:00Z")));
}

TEST(Crontab, S30PercentSignsAndLineEnds) {
  const std::string text = "0 1 * * * date +\\%F\r\n0 2 * * * cat%one%two";
  EXPECT_EQ(Crontab{text}.entries().size(), 2);
  EXPECT_EQ(command_in(text, 0), (Command{.arguments = {"/bin/sh", "-c", "date +%F"}, .like_cron = true}));
  EXPECT_EQ(command_in(text, 1),
            (Command{.arguments = {"/bin/sh", "-c", "cat"}, .input = "one\ntwo\n", .like_cron = true}));
}

TEST(Crontab, BackslashesStayExceptBeforeAPercentSign) {
  const Command command = command_in(R"(@daily a \; \\%b\n\%%%)");
  EXPECT_EQ(command.arguments.back(), R"(a \; \\)");
  EXPECT_EQ(command.input, "b\\n%\n\n");
}

TEST(Crontab, S31SettingsApplyToTheLinesBelowThem) {
  const std::string text = "MAILTO=\nNOTE = \" a b \"\nCRON_TZ=Asia/Tokyo\n0 9 * * * x\nCRON_TZ=UTC\n0 9 * * * y\n";
  EXPECT_EQ(first_time(Crontab{text}.entries().at(0)), "2027-03-01T00:00:00Z");
  EXPECT_EQ(first_time(Crontab{text}.entries().at(1)), "2027-03-01T09:00:00Z");
  EXPECT_EQ(command_in(text, 1).environment, (JobData{{"MAILTO", ""}, {"NOTE", " a b "}, {"CRON_TZ", "UTC"}}));
  EXPECT_TRUE(mentions(refusal_of("CRON_TZ=Mars/Base\n0 9 * * * x"), "tab:1: CRON_TZ: "));
}

TEST(Crontab, ReadsSettingsAsCronDoes) {
  const Command command = command_in(
      "A = x  y # z \n 'B C'\t=''\nD=$A=1\nE=it's\nLOGNAME=root\nSHELL=/bin/bash\n* * * * * F=1 größe # all\nG=late");
  EXPECT_EQ(command.environment,
            (JobData{{"A", "x  y # z"}, {"B C", ""}, {"D", "$A=1"}, {"E", "it's"}, {"SHELL", "/bin/bash"}}));
  EXPECT_EQ(command.arguments, (std::vector<std::string>{"/bin/bash", "-c", "F=1 größe # all"}));
}

TEST(Crontab, TakesNamesMacrosAndCroniesExtras) {
  const Crontab table{
      "CRON_TZ=UTC\n0 9 * mAr Tue-FRI a\n@MONTHLY b\n@Reboot c\n-5 4 * * * -n d\nRANDOM_DELAY=9\n~ * * * * e"};
  EXPECT_EQ(first_time(table.entries().at(0)), "2027-03-02T09:00:00Z");
  EXPECT_EQ(first_time(table.entries().at(1)), "2027-03-01T00:00:00Z");
  EXPECT_TRUE(table.entries().at(2).at_start);
  EXPECT_EQ(first_time(table.entries().at(3)), "2027-03-01T04:05:00Z");
  EXPECT_TRUE(command_in(table.text(), 3).mail_only_failures);
  EXPECT_EQ(table.entries().at(4).trigger->timing().jitter, std::chrono::minutes{9});
  EXPECT_TRUE(table.warnings().empty());
}

TEST(Crontab, WarnsOfWhatCronAcceptsSilently) {
  const Crontab table{"CRON_TZ=UTC\n0 0 30 2 * never\n*/90 * * * * hourly\nTICKWORK_TIME_OUT=1s", "tab"};
  EXPECT_FALSE(table.entries().at(0).trigger);
  EXPECT_EQ(first_time(table.entries().at(1)), "2027-03-01T00:00:00Z");
  ASSERT_EQ(table.warnings().size(), 3);
  EXPECT_TRUE(mentions(table.warnings()[0], "tab:2: the line can never fire"));
  EXPECT_TRUE(table.warnings()[1].starts_with("tab:3: "));
  EXPECT_TRUE(mentions(table.warnings()[2], "TICKWORK_TIMEOUT"));
}

TEST(Crontab, SettingsTurnOnCatchUpTimeOutsAndNoOverlap) {
  const Crontab table{
      "@daily a\nTICKWORK_CATCH_UP=yes\nTICKWORK_TIMEOUT=1h30m\nTICKWORK_OVERLAP=skip\n@daily b\n"
      "TICKWORK_CATCH_UP=no\nTICKWORK_TIMEOUT=\nTICKWORK_OVERLAP=allow\n@daily c"};
  for (const CrontabEntry& entry : table.entries()) {
    const bool on = entry.line == 5;
    EXPECT_TRUE(entry.job.at_most_once);
    EXPECT_EQ(entry.trigger->handling().misfire_policy, on ? MisfirePolicy::run_once : MisfirePolicy::skip);
    EXPECT_EQ(entry.job.timeout.value_or(Duration{}).get(), std::chrono::minutes{on ? 90 : 0});
    EXPECT_EQ(entry.job.runs_alone(), on);
  }
}

TEST(Crontab, NamesEveryBadLineAndItsField) {
  const std::string errors = refusal_of(
      "# fine\n61 * * * * a\n* * *\n* * * * *\nA=\"open\nTICKWORK_TIMEOUT=5\n@often a\n@daily caf\xe9\n* 25 * * * "
      "\x1b");
  for (const char* part : {"tab:2: ", "minute", "tab:3: the month field", "tab:4: the command is missing", "tab:5: A: ",
                           "tab:6: TICKWORK_TIMEOUT: ", "tab:7: ", "tab:8: the line is not UTF-8", "tab:9: ", "hour"}) {
    EXPECT_TRUE(mentions(errors, part));
  }
  EXPECT_TRUE(mentions(refusal_of(std::string{"\xFF\xFE#\0\n\0", 6}), "UTF-16"));
}

TEST(Crontab, RefusesWhatIsPastItsLimits) {
  const auto repeated = [](std::size_t count, const std::string& before, const std::string& after) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) ((text += before) += std::to_string(i)) += after;
    return text;
  };
  EXPECT_TRUE(mentions(refusal_of(std::string(Crontab::max_bytes + 1, '\n')), "900000 bytes"));
  EXPECT_TRUE(mentions(refusal_of("@daily " + std::string(Crontab::max_line_bytes, 'x')), "tab:1: the line has"));
  EXPECT_TRUE(mentions(refusal_of(repeated(Crontab::max_entries + 1, "@reboot ", "\n")), "tab:10001: "));
  EXPECT_TRUE(mentions(refusal_of(repeated(Crontab::max_settings + 1, "A", "=\n")), "tab:1001: "));
  EXPECT_TRUE(mentions(refusal_of(repeated(3, "A", "=" + std::string(30'000, 'x') + "\n")), "tab:3: "));
}

/// Writes one table in many ways.
class Typist {
 public:
  explicit Typist(unsigned seed) : random_{seed} {}

  std::string any_of(std::initializer_list<const char*> choices) { return choices.begin()[random_() % choices.size()]; }

  Command add_entry() {
    if (random_() % 2 == 0) {
      const std::string name = any_of({"A", "B", "long_name"});
      const std::string value = any_of({"", "x", "a  b", "50%", "#1", "é=ü"});
      const std::string quote = any_of({"", "'", "\""});
      add_line(name + any_of({"=", " = ", "\t=", "=  "}) + quote + value + quote + any_of({"", " \t"}));
      environment_.set(name, value);
    }
    add_line(any_of({"", "# 1 2 3 4 5 x", "#A=b", "# caf\xe9"}));
    std::string line;
    for (const char* field : {"*/5", "1-3", "*", "JAN,jul", "7"}) line += field + any_of({" ", "\t", "  \t "});
    std::string script = "x";
    for (auto count = random_() % 8; count > 0; --count)
      script += any_of({" ", "%", "\"", "#", "=", "日本", "\t", "\\n"});
    for (const char character : script) line += character == '%' ? "\\%" : std::string{character};
    const bool has_input = random_() % 2 == 0;
    add_line(line + (has_input ? "%one%t\\%o" : ""));
    return {.arguments = {"/bin/sh", "-c", script},
            .environment = environment_,
            .input = has_input ? "one\nt%o\n" : "",
            .like_cron = true};
  }

  std::string text() { return random_() % 2 == 0 ? text_ : text_ + line_end_; }

 private:
  void add_line(const std::string& line) { text_ += line_end_ + any_of({"", " ", "\t"}) + line; }

  std::mt19937 random_;
  std::string line_end_ = any_of({"\n", "\r\n", "\r"});
  std::string text_ = any_of({"", "\xEF\xBB\xBF"});
  JobData environment_;
};

TEST(CrontabProperty, ReadsBackWhatWasMeantHoweverItIsTyped) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Typist typist{seed};
    std::vector<Command> meant;
    for (unsigned i = 0; i <= seed % 5; ++i) meant.push_back(typist.add_entry());
    const Crontab table{typist.text()};
    std::vector<Command> read;
    for (const CrontabEntry& entry : table.entries()) read.push_back(command_from_data(entry.job.data));
    ASSERT_EQ(read, meant) << "seed " << seed << ":\n" << table.text();
  }
}

TEST(CrontabProperty, DamageIsAcceptedOrNamedByItsLine) {
  std::mt19937 random{4};
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Typist typist{seed};
    typist.add_entry();
    std::string text = typist.text();
    for (int i = 0; i < 3; ++i) text[random() % text.size()] = static_cast<char>(random());
    const std::string verdict = refusal_of(text);
    ASSERT_TRUE(verdict == "accepted" || (verdict.starts_with("tab:") && std::isdigit(verdict.at(4)))) << verdict;
    ASSERT_EQ(verdict.find('\x1b'), std::string::npos) << verdict;
  }
}

}  // namespace
}  // namespace tickwork
