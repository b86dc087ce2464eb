// Every subcommand of `tickwork`, as a process, on a store of n triggers. Figures are milliseconds.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "load.hpp"

namespace tickwork::bench {
namespace {

using Words = std::vector<std::string>;

class CommandSurvey {
 public:
  explicit CommandSurvey(const Request& request) : request_{request}, load_{request} {
    require(request.subject != "ram", "the command needs a durable store");
    require(std::filesystem::exists(program_), "build the target tickwork_cli, or give program=PATH");
  }

  JobData run() {
    load_.fill();
    load_.drain();
    load_.fail(10);
    load_.scheduler().shutdown();
    look();
    act();
    crontab();
    if (request_.text("part", "all") == "all") sweep();
    return figures_.set("value", figures_.get<double>("status")).set("unit", "ms");
  }

 private:
  void look() {
    time_look("next", {"next", "0 3 * * *"});
    time_look("list", {"list"});
    time_look("list_search", {"list", "no such name"});
    time_look("list_group", {"list", "--group", "no such group"});
    for (const char* what : {"jobs", "running", "owed", "failed", "rejected"}) {
      time_look(fmt::format("list_{}", what), {"list", fmt::format("--{}", what)});
    }
    time_look("show", {"show", job_});
    time_look("explain", {"explain", job_});
    time_look("status", {"status"});
    time_look("history", {"history"});
    time_look("history_of_job", {"history", job_});
    time_look("history_of_outcome", {"history", "--outcome", "abandoned"});
    time_look("history_until", {"history", "--until", "1d"});
  }

  void act() {
    time("add", {"add", "added", "--cron", "0 3 * * *", "--", "true"});
    for (const char* verb : {"pause", "resume", "trigger", "remove"}) time(verb, {verb, "added"});
    time("retry", {"retry", "failing." + make_key(0)});

    // The daemon stops when its first job, which is its child, tells it to.
    output_of(command({"add", "stop", "--in", "1ms", "--", "sh", "-c", "kill $PPID"}));
    time("run_one_job", {"run", "--quiet"});
  }

  void crontab() {
    const std::size_t lines = std::min<std::size_t>(load_.size(), 10'000);
    const std::string file = load_.store().folder.path() / "crontab";
    std::ofstream table{file};
    for (std::size_t i = 0; i < lines; ++i) table << fmt::format("{} {} 29 2 * echo {}\n", i % 60, i % 24, i);
    table.close();
    figures_.set("crontab_lines", lines);
    time_look("crontab_check", {"crontab", "--check", file});
    time("crontab_install", {"crontab", file});
    time("crontab_install_again", {"crontab", file});
    time_look("crontab_list", {"crontab", "--list"});
    time("crontab_remove", {"crontab", "--remove"});
  }

  /// Those that touch every trigger.
  void sweep() {
    const std::string file = load_.store().folder.path() / "export.jsonl";
    time("list_all", {"list", "--all"});
    time("list_all_json", {"list", "--all", "--json"});
    time("history_all", {"history", "--all"});
    time("export", {"export", file});
    const FreshStore other{request_.subject};
    note("import", seconds_of(request_, [&] { output_of({program_, "--store", other.url, "import", file}); }));
    time("pause_all", {"pause", "--all"});
    time("resume_all", {"resume", "--all"});
  }

  Words command(Words words) const {
    words.insert(words.begin(), {program_, "--store", load_.store().url});
    return words;
  }
  double seconds_for(const Words& words) const {
    return seconds_of(request_, [&] { output_of(command(words)); });
  }
  void time(const std::string& name, const Words& words) { note(name, seconds_for(words)); }
  /// The median of three.
  void time_look(const std::string& name, const Words& words) {
    std::array seconds{seconds_for(words), seconds_for(words), seconds_for(words)};
    std::ranges::sort(seconds);
    note(name, seconds[1]);
  }
  void note(const std::string& name, double seconds) { figures_.set(name, std::round(seconds * 1e4) / 10); }

  const Request& request_;
  std::string program_ =
      request_.text("program", std::filesystem::path{own_program()}.parent_path() / "../cli/tickwork");
  Load load_;
  std::string job_ = to_string(load_.job_key(0));
  JobData figures_;
};

}  // namespace

JobData run_command_workload(const Request& request) { return CommandSurvey{request}.run(); }

}  // namespace tickwork::bench
