// The table that scripts/bench prints.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

using Words = std::vector<std::string>;

/// A figure from the output of a command.
struct Figure {
  Words command;
  std::string field = "value";
};

struct Row {
  std::string title;
  std::string unit;
  Figure ours;
  /// A peer's command; or one of ours, if it starts with one of our subjects.
  Figure theirs;
};

std::vector<Row> rows() {
  const auto same = [](const char* subject, const char* peer, const char* workload, const char* unit) {
    return Row{workload, unit, {{subject, workload}}, {{peer, workload}}};
  };
  const auto field = [](const char* title, const char* unit, Words ours, Words theirs, const char* name) {
    return Row{title, unit, {std::move(ours), name}, {std::move(theirs), name}};
  };
  std::vector<Row> all{
      same("ram", "quartz-ram", "schedule", "/s"),
      same("ram", "quartz-ram", "cancel", "/s"),
      same("ram", "quartz-ram", "drain", "/s"),
      {"steady: p99 lateness", "us", {{"ram", "steady"}}, {{"quartz-ram", "steady"}, "abs_p99_us"}},
      field("steady: CPU in 10 s", "s", {"ram", "steady"}, {"quartz-ram", "steady"}, "cpu_s"),
      {"resident memory a pair", "B", {{"ram", "memory"}}, {{"quartz-ram", "memory"}, "rss_bytes_per_pair"}},
      field("next time, UTC", "ns", {"cron", "cron-next"}, {"quartz-ram", "cron-next"}, "value"),
      field("next time, New York", "ns", {"cron", "cron-next"}, {"quartz-ram", "cron-next"}, "new_york_ns"),
      field("parse", "ns", {"cron", "cron-next"}, {"quartz-ram", "cron-next"}, "parse_ns")};
  for (const char* workload : {"schedule", "cancel", "drain"}) {
    for (const char* peer : {"jdk-executor", "netty-wheel"}) all.push_back(same("timer", peer, workload, "/s"));
  }
  const Figure quartz_postgres_drain{{"quartz-postgres", "drain"}};
  all.insert(all.end(),
             {{"steady: p99 lateness", "us", {{"timer", "steady"}}, {{"jdk-executor", "steady"}}},
              same("sqlite", "quartz-sqlite", "schedule", "/s"),
              {"schedule, 16 callers", "/s", {{"sqlite", "schedule", "50000", "callers=16"}}, {{"sqlite", "schedule"}}},
              same("sqlite", "quartz-sqlite", "schedule-batch", "/s"),
              same("sqlite", "quartz-sqlite", "drain", "/s"),
              {"steady: p99 lateness", "us", {{"sqlite", "steady"}}, {{"quartz-sqlite", "steady"}, "abs_p99_us"}},
              same("sqlite", "quartz-sqlite", "restart", "ms"),
              same("postgres", "quartz-postgres", "schedule", "/s"),
              same("postgres", "quartz-postgres", "schedule-batch", "/s"),
              same("postgres", "quartz-postgres", "drain", "/s"),
              {"drain, three nodes", "/s", {{"postgres", "drain", "nodes=3"}}, quartz_postgres_drain},
              {"drain", "/s", {{"redis", "drain"}}, quartz_postgres_drain}});
  return all;
}

std::string shortened(double figure) {
  if (figure >= 1e6) return fmt::format("{:.2f}M", figure / 1e6);
  if (figure >= 1e4) return fmt::format("{:.1f}k", figure / 1e3);
  return fmt::format("{:.{}f}", figure, figure < 10 ? 2 : 0);
}

}  // namespace

void compare(const std::string& peers, const std::vector<std::string>& subjects) {
  std::map<Words, JobData> outputs;
  const auto measure = [&](const std::string& program, const Figure& figure) {
    Words command{program};
    command.insert(command.end(), figure.command.begin(), figure.command.end());
    if (!outputs.contains(command)) outputs[command] = parse_json(output_of(command)).as<JobData>();
    return outputs[command].get<double>(figure.field);
  };

  const bool has_peers = std::filesystem::exists(peers + "/run");
  fmt::print("| subject | workload | Tickwork | peer | its figure | times better |\n|---|---|---|---|---|---|\n");
  for (const Row& row : rows()) {
    const std::string& subject = row.ours.command.front();
    if (!subjects.empty() && std::ranges::count(subjects, subject) == 0) continue;
    const double ours = measure(own_program(), row.ours);
    std::string rest = "| | |";
    const bool against_ourselves = row.theirs.command.front() == subject;
    if (has_peers || against_ourselves) {
      const double theirs = measure(against_ourselves ? own_program() : peers + "/run", row.theirs);
      rest = fmt::format("{} | {} {} | {:.1f} |", against_ourselves ? "one caller" : row.theirs.command.front(),
                         shortened(theirs), row.unit, row.unit == "/s" ? ours / theirs : theirs / ours);
    }
    fmt::print("| {} | {} | {} {} | {}\n", subject, row.title, shortened(ours), row.unit, rest);
    std::fflush(stdout);
  }
}

}  // namespace tickwork::bench
