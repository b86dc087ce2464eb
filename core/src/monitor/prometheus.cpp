// Monitor::prometheus_text.

#include <fmt/core.h>

#include <algorithm>
#include <tickwork/monitor.hpp>
#include <tickwork/scheduler.hpp>

namespace tickwork {
namespace {

double in_seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

std::string label_set(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{{{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + "\"}";
}

class Exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text += fmt::format("# HELP tickwork_{0} {1}\n# TYPE tickwork_{0} {2}\n", name, help, type);
  }
  /// `rest` follows the family's name: a suffix, labels or both.
  void sample(std::string_view rest, auto value) { text += fmt::format("tickwork_{}{} {}\n", name_, rest, value); }

  void gauge(std::string_view name, std::string_view help, auto value) {
    family(name, "gauge", help);
    sample({}, value);
  }
  void counter(std::string_view name, std::string_view help, auto value) {
    family(name, "counter", help);
    sample({}, value);
  }
  void by_outcome(const RunTotals& totals) {
    // A lost attempt is never stored.
    for (std::size_t outcome = 0; outcome < static_cast<std::size_t>(Outcome::lost); ++outcome) {
      sample(label_set("outcome", to_string(static_cast<Outcome>(outcome))), totals.runs.at(outcome));
    }
  }

  std::string text;

 private:
  std::string_view name_;
};

void expose_status(Exposition& out, const Status& status) {
  out.gauge("jobs", "Jobs in the store.", status.jobs);
  out.gauge("triggers", "Triggers in the store.", status.triggers);
  out.gauge("failed_firings", "Firings that failed for good and can be retried.", status.failed_firings);
  out.gauge("rejected_requests", "Requests in the inbox that could not be scheduled.", status.rejected_requests);
  out.gauge("paused", "1 from pause_all until resume_all.", int{status.all_paused});

  std::uint64_t running = 0;
  std::uint64_t threads = 0;
  for (const NodeInfo& node : status.nodes) {
    running += node.claimed;
    if (node.alive && !node.standby) threads += node.threads;
  }
  out.gauge("running", "Firings that a node has claimed.", running);
  out.gauge("owed_firings", "Firings that wait for another attempt.",
            status.firings - std::min(status.firings, running));
  out.gauge("threads", "Threads of the active nodes.", threads);
  out.family("nodes", "gauge", "Started schedulers.");
  for (const std::string_view state : {"active", "standby", "dead"}) {
    out.sample(label_set("state", state), std::ranges::count_if(status.nodes, [&](const NodeInfo& node) {
                 return state == (node.alive ? (node.standby ? "standby" : "active") : "dead");
               }));
  }

  std::uint64_t due = 0;
  out.family("type_backlog", "gauge", "Work that is due and not claimed, for each job type that has any.");
  for (const Backlog& backlog : status.backlog) {
    out.sample(label_set("type", backlog.type), backlog.count);
    due += backlog.count;
  }
  out.gauge("backlog", "Work that is due and not claimed.", due);
  out.gauge("backlog_age_seconds", "How long the oldest of the backlog has been due.", in_seconds(status.lateness));
}

void expose_runs(Exposition& out, const RunTotals& totals, const Activity& last_hour) {
  out.family("runs_total", "counter", "Attempts that ended on any node.");
  out.by_outcome(totals);
  out.counter("run_seconds_total", "Time that those attempts took.", in_seconds(totals.total_run_time));
  out.family("lateness_seconds", "histogram", "From the scheduled time to the start of the first attempt.");
  std::uint64_t starts = 0;
  for (std::size_t bucket = 0; bucket < totals.lateness_counts.size(); ++bucket) {
    const auto& bounds = Metrics::lateness_bounds;
    const std::string bound = bucket < bounds.size() ? fmt::format("{}", in_seconds(bounds.at(bucket))) : "+Inf";
    out.sample("_bucket" + label_set("le", bound), starts += totals.lateness_counts.at(bucket));
  }
  out.sample("_sum", in_seconds(totals.total_lateness));
  out.sample("_count", starts);
  out.family("runs_last_hour", "gauge", "Attempts in the history that ended in the last hour.");
  out.by_outcome(last_hour.total);
}

void expose_process(Exposition& out, const Metrics& metrics) {
  out.gauge("process_busy_threads", "Threads of this scheduler that run a job.", metrics.busy_threads);
  out.counter("process_misfires_total", "Misfires that this scheduler found.", metrics.misfires);
  out.counter("process_store_errors_total", "Times that the store failed this scheduler.", metrics.store_errors);
  out.counter("process_lost_claims_total", "Attempts of this scheduler that another node took over.",
              metrics.count(Outcome::lost));
}

}  // namespace

std::string Monitor::prometheus_text(std::string_view hidden_group) const {
  Exposition out;
  bool store_is_up = true;
  try {
    Status status = scheduler_.status();
    if (!hidden_group.empty()) {
      const auto hidden = scheduler_.get_jobs({.group = std::string{hidden_group}, .limit = limits::page_size});
      status.jobs -= std::min(status.jobs, hidden.items.size());
    }
    expose_status(out, status);
    const Activity last_hour = activity(std::chrono::seconds{10}, 360);
    expose_runs(out, totals(), last_hour);
  } catch (const StoreError&) {
    store_is_up = false;
  }
  out.gauge("store_up", "1 if the store answered.", int{store_is_up});
  out.gauge("healthy", "1 if the health check finds no problem.", int{store_is_up && scheduler_.health().ok()});
  if (scheduler_.is_started()) expose_process(out, scheduler_.metrics());
  return std::move(out.text);
}

}  // namespace tickwork
