// tickwork history

#include <algorithm>
#include <thread>
#include <tickwork/definitions.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/parse_time.hpp>

#include "output.hpp"
#include "store.hpp"
#include "views.hpp"

namespace tickwork::cli {
namespace {

constexpr std::size_t runs_per_page = 1000;

/// A time, or a duration that has passed since.
TimePoint moment_named(const std::string& text) {
  const bool has_inner_hyphen = text.find('-', 1) != std::string::npos;
  if (has_inner_hyphen || text.find_first_of(":/") != std::string::npos) return parse_time(text, TimeZone{});
  return AnyTime{std::chrono::floor<Duration>(std::chrono::system_clock::now()) - abs(parse_duration(text))}.get();
}

Outcome outcome_of_word(const std::string& word) {
  if (const auto outcome = outcome_named(word)) return *outcome;
  throw InvalidArgument{'"' + word +
                        "\" is not succeeded, failed, timed_out, cancelled, interrupted, abandoned, vetoed or skipped"};
}

Key job_with_history(const Call& call, const Scheduler& scheduler) {
  const auto has_runs = [&](const Key& key) { return !scheduler.history({.job = key, .limit = 1}).empty(); };
  if (auto key = find_key(call, has_runs)) return *key;
  // A job that is followed may be yet to come.
  if (call.has("--follow") && !find_key(call, [&](const Key& key) { return scheduler.get_job(key).has_value(); })) {
    return {call.required("NAME"), call.value("--group").value_or(std::string{default_group})};
  }
  return job_named(call, scheduler);
}

/// Prints the last runs and then each new one, the oldest first, until the process is ended.
[[noreturn]] void follow_history(const Call& call, const Scheduler& scheduler, HistoryQuery query) {
  std::vector<JobRun> runs = scheduler.history(query);
  std::ranges::reverse(runs);
  query.oldest_first = true;
  query.limit = runs_per_page;
  for (Table table{run_headings};; runs = scheduler.history(query)) {
    for (const JobRun& run : runs) {
      call.json() ? print_json(to_data(run)) : table.add(row_of(run));
      query.after = run.id;
      if (call.json() || !call.has("--output")) continue;
      table.flush();
      print_block(output_of(run), "    ");
    }
    table.flush();
    flush_output();
    if (runs.size() < runs_per_page) std::this_thread::sleep_for(std::chrono::milliseconds{250});
  }
}

void print_history(Call call) {
  call.at_most_one_of({"--follow", "--all"});
  call.at_most_one_of({"--follow", "--after"});
  call.at_most_one_of({"--limit", "--all"});
  if (call.at_most_one_of({"NAME", "--job"}) == "--job") call.given["NAME"] = call.values("--job");
  if (call.has("--group")) call.required("NAME");
  HistoryQuery query{.fire_id = call.value("--fire-id"),
                     .outcome = call.parsed("--outcome", outcome_of_word),
                     .since = call.parsed("--since", moment_named),
                     .until = call.parsed("--until", moment_named),
                     .limit = static_cast<std::size_t>(call.number("--limit", 20, 1, limits::page_size))};
  if (call.has("--after")) query.after = call.number("--after", 0, 0, INT64_MAX);
  if (call.has("--all")) query.limit = runs_per_page;
  const Scheduler scheduler = client_of(call, OpenMode::read_only);
  if (call.has("NAME")) query.job = job_with_history(call, scheduler);
  if (call.has("--follow")) follow_history(call, scheduler, query);

  Listing listing{call, "runs", run_headings};
  std::vector<JobRun> runs;
  do {
    runs = scheduler.history(query);
    for (const JobRun& run : runs) {
      listing.add(to_data(run), call.json() ? Row{} : row_of(run));
      query.after = run.id;
      if (call.json() || !call.has("--output")) continue;
      listing.flush();
      print_block(output_of(run), "    ");
    }
    listing.flush();
  } while (runs.size() == query.limit && call.has("--all"));

  const bool is_full = runs.size() == std::exchange(query.limit, 1);
  const bool has_more = is_full && !scheduler.history(query).empty();
  listing.finish(has_more ? std::optional{std::to_string(*query.after)} : std::nullopt);
}

}  // namespace

Subcommand history_subcommand() {
  return {"history",
          "List the runs that have ended, the newest first",
          {{"[NAME]", "", "Only this job's"},
           {"--job", "NAME", "The same"},
           group_option,
           {"--outcome", "OUTCOME", "Only those that succeeded, failed, timed_out and so on"},
           {"--since", "TIME", "Only those that ended from this time on, or in the last 2h, say"},
           {"--until", "TIME", "Only those that ended before this time, or this long ago"},
           {"--fire-id", "ID", "Only the attempts at this firing"},
           {"-o,--output", "", "Also print each run's output"},
           {"-f,--follow", "", "Go on printing runs as they end; with --json, one on each line"},
           {"-n,--limit", "N", "How many to print (20)"},
           {"--after", "CURSOR", "Go on where the page before ended"},
           {"--all", "", "Print all of them"}},
          {"history backup --output", "history --outcome failed --since 2d", "history --follow --json"},
          [](const Call& call) { print_history(call); }};
}

}  // namespace tickwork::cli
