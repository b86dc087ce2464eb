// tickwork show, explain and status

#include <fmt/format.h>

#include <algorithm>
#include <tickwork/crontab.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/status_data.hpp>

#include "output.hpp"
#include "store.hpp"
#include "views.hpp"

namespace tickwork::cli {
namespace {

Value::Array array_of(const auto& items) {
  Value::Array array;
  for (const auto& item : items) array.emplace_back(data_of(item));
  return array;
}

void print_rows(const Row& headings, const auto& items) {
  if (items.empty()) return;
  Table table{headings};
  for (const auto& item : items) table.add(row_of(item));
  print_line("");
  table.flush();
}

void print_job(const JobInfo& job) {
  const JobDetail& detail = job.detail;
  Table table;
  table.add({"job", to_string(detail.key)});
  if (const std::string line = command_line_of(detail); !line.empty()) table.add({"command", line});
  JobData fields = data_of(job);
  for (const char* shown_elsewhere : {"name", "group", "trigger_count"}) fields.erase(shown_elsewhere);
  if (detail.timeout) fields.set("timeout", format_duration(detail.timeout->get()));
  if (detail.retry) {
    fields.set("retry",
               fmt::format("{}, the second after {}", counted(static_cast<unsigned>(detail.retry->attempts), "attempt"),
                           format_duration(detail.retry->delay.get())));
  }
  for (const auto& [name, value] : fields) {
    if (value.is_null() || value == Value{false} || value == Value{JobData{}}) continue;
    const auto* text = std::get_if<std::string>(&value.variant());
    table.add({name, text ? *text : to_json(value)});
  }
  table.flush();
}

void show_job(const Call& call) {
  const Scheduler scheduler = client_of(call, OpenMode::read_only);
  const auto [key, is_job] = subject_named(call, scheduler);
  Page<TriggerInfo> triggers = is_job ? scheduler.get_triggers_of_job(key) : Page<TriggerInfo>{};
  if (const auto trigger = is_job ? std::nullopt : scheduler.get_trigger(key)) triggers.items.push_back(*trigger);
  const auto job = scheduler.get_job(is_job || triggers.items.empty() ? key : triggers.items.front().job);
  if (!job) throw NotFound{quoted_key(key) + " has gone from the store"};
  const std::vector<JobRun> runs = scheduler.history({.job = job->detail.key, .limit = 5});
  for (const std::string& message : triggers.unreadable) note(message);

  if (call.json()) {
    Value::Array history;
    for (const JobRun& run : runs) history.emplace_back(to_data(run));
    return print_json(JobData{{"job", data_of(*job)}, {"triggers", array_of(triggers.items)}, {"runs", history}});
  }
  print_job(*job);
  print_rows(trigger_headings, triggers.items);
  if (is_job && job->trigger_count > triggers.items.size()) {
    print_line(fmt::format("and {} more", job->trigger_count - triggers.items.size()));
  }
  print_rows(run_headings, runs);
  if (const std::string output = runs.empty() ? "" : output_of(runs.front()); !output.empty()) {
    write_raw("\nOutput of the last run:\n");
    print_block(output, "    ");
  }
}

void explain_trigger(const Call& call) {
  const Scheduler scheduler = client_of(call, OpenMode::read_only);
  const Explanation why = scheduler.explain(subject_named(call, scheduler).key);
  answer(call, why.text,
         {{"reason", to_string(why.reason)},
          {"text", why.text},
          {"until", time_value(why.until)},
          {"fire_ids", why.fire_ids},
          {"calendar", why.calendar.empty() ? Value{} : Value{why.calendar}}});
}

void print_status(const Call& call) {
  const Scheduler scheduler = client_of(call, OpenMode::read_only);
  Status status = scheduler.status();
  const std::size_t tables = scheduler.get_jobs({.group = std::string{StoredCrontab::text_group}}).items.size();
  status.jobs -= std::min(status.jobs, tables);
  if (call.json()) return print_json(to_data(status).set("store", scheduler.store()->name()));

  Table facts;
  facts.add({"store", scheduler.store()->name()});
  facts.add({"time", local_time(status.now)});
  facts.add({"schedule", fmt::format("{}, {}{}", counted(status.jobs, "job"), counted(status.triggers, "trigger"),
                                     status.all_paused ? "; paused, except what has been resumed since" : "")});
  facts.add({"firings", fmt::format("{} running or owed, {} failed", status.firings, status.failed_firings)});
  if (status.rejected_requests > 0) facts.add({"inbox", counted(status.rejected_requests, "rejected request")});
  for (const Backlog& due : status.backlog) {
    facts.add({"backlog",
               fmt::format("{}{} of type {}, due for {}", due.count == Status::backlog_count_limit ? "at least " : "",
                           due.count, due.type, rounded(status.now - due.oldest))});
  }
  if (status.backlog.empty()) facts.add({"backlog", "none"});
  facts.add({"lateness", rounded(status.lateness)});
  const auto alive = std::ranges::count_if(status.nodes, &NodeInfo::alive);
  facts.add({"nodes", alive == 0 ? "none alive, so nothing runs" : fmt::format("{} alive", alive)});
  facts.flush();

  Table nodes{{"NODE", "SCHEDULER", "STATE", "BUSY", "STARTED", "TYPES"}};
  for (const NodeInfo& node : status.nodes) {
    const char* state = node.standby ? "standby" : "alive";
    nodes.add({node.id, node.scheduler_name, node.alive ? state : "dead",
               fmt::format("{}/{}", node.claimed, node.threads), local_time(node.start_time),
               fmt::format("{}", fmt::join(node.types, ", "))});
  }
  if (!status.nodes.empty()) print_line("");
  nodes.flush();
}

}  // namespace

Subcommand show_subcommand() {
  return {"show",
          "Show a job with its triggers, its last runs and its last output",
          {{"NAME", "", "A job or a trigger"}, group_option, trigger_option},
          {"show backup", "show billing.invoices --json"},
          show_job};
}

Subcommand explain_subcommand() {
  return {"explain",
          "Say why a job is not running now",
          {{"NAME", "", "A job or a trigger"}, group_option},
          {"explain backup"},
          explain_trigger};
}

Subcommand status_subcommand() {
  return {"status", "Show the nodes, the backlog and how late it is", {}, {"status", "status --json"}, print_status};
}

}  // namespace tickwork::cli
