// tickwork run: the daemon.

#include <pthread.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <sstream>
#include <thread>
#include <tickwork/audit_listener.hpp>
#include <tickwork/logging_listener.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

#include "dashboard.hpp"
#include "files.hpp"
#include "output.hpp"
#include "signals.hpp"
#include "store.hpp"
#include "views.hpp"

namespace tickwork::cli {
namespace {

/// A thread only waits for its command, so there can be enough of them that, as under cron, none waits for another.
/// Each run holds two descriptors, and this many keep within the usual limit of 1,024.
constexpr int default_threads = 256;

void log_lines(spdlog::logger& log, spdlog::level::level_enum level, std::string_view prefix, const std::string& text) {
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) log.log(level, "{}{}", prefix, printable(line));
}

/// Logs what LoggingListener leaves out: mail that failed, and output if that is wanted.
class ResultLogger final : public JobListener {
 public:
  ResultLogger(std::shared_ptr<spdlog::logger> log, bool with_output)
      : log_{std::move(log)}, with_output_{with_output} {}

  void job_was_executed(const JobRun& run) override {
    const std::string prefix = "job " + quoted_key(run.job) + ": ";
    if (with_output_) log_lines(*log_, spdlog::level::info, prefix, output_of(run));
    if (const auto* result = std::get_if<JobData>(&run.result.variant())) {
      log_lines(*log_, spdlog::level::err, prefix + "no mail: ", result->get_or<std::string>("mail_error", {}));
    }
  }

 private:
  std::shared_ptr<spdlog::logger> log_;
  bool with_output_;
};

/// The store's own crontab, and the one of --crontab.
class Crontabs {
 public:
  Crontabs(Scheduler& scheduler, spdlog::logger& log, const std::optional<std::string>& file)
      : scheduler_{scheduler}, log_{log}, file_{file}, own_{scheduler.store()} {
    if (file) of_file_.emplace(scheduler.store(), *file);
  }

  /// Throws if the file cannot be used and has left no table to go on with.
  void start() {
    CommandOptions options;
    if (!options.sendmail) log_.warn("there is no sendmail, so crontab output is not mailed; it is in the history");
    register_command_job(scheduler_, options);
    if (of_file_) {
      options.type = of_file_->job_type();
      register_command_job(scheduler_, options);
      try {
        read_file();
      } catch (const BadCrontab& error) {
        if (!of_file_->text()) throw;
        keep_old_table(error);
      }
      of_file_->boot(scheduler_);
    }
    try {
      own_.refresh();
      own_.boot(scheduler_);
    } catch (const StoreError&) {
      throw;
    } catch (const Error& error) {
      // A record that cannot be read must not keep all the other jobs from running.
      keep_old_table(error);
    }
  }

  void reload() {
    log_.info("reloading");
    try {
      own_.refresh();
    } catch (const Error& error) {
      keep_old_table(error);
    }
    try {
      if (of_file_) read_file();
    } catch (const Error& error) {
      keep_old_table(error);
    }
  }

 private:
  void read_file() {
    const Crontab table = read_crontab(*file_);
    for (const std::string& warning : table.warnings()) log_.warn("{}", printable(warning));
    of_file_->install(table);
    log_.info("loaded {}: {}", printable(*file_), counted(table.entries().size(), "job"));
  }

  void keep_old_table(const Error& error) {
    log_lines(log_, spdlog::level::err, "", error.what());
    log_.error("the old table stays in force");
  }

  Scheduler& scheduler_;
  spdlog::logger& log_;
  std::optional<std::string> file_;
  StoredCrontab own_;
  std::optional<StoredCrontab> of_file_;
};

/// Waits for the commands that run, and stops them when the grace ends or another signal comes.
void drain(Scheduler& scheduler, const Signals& signals, std::optional<Duration> grace) {
  std::jthread listener{[&](const std::stop_token& drained) {
    while (!drained.stop_requested()) {
      if (signals.wait() != SIGHUP) scheduler.shutdown(Duration::zero());
    }
  }};
  grace ? scheduler.shutdown(*grace) : scheduler.shutdown();
  listener.request_stop();
  pthread_kill(listener.native_handle(), SIGHUP);
}

void run_daemon(const Call& call) {
  if (const auto user = call.value("--user")) check_user(*user);
  const auto file = call.value("--crontab");
  if (file == "-") throw InvalidArgument{"--crontab needs a file, which can be read again on SIGHUP"};
  const auto grace = call.parsed("--grace", parse_duration);
  const auto log = std::make_shared<spdlog::logger>("tickwork", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  log->set_pattern("%Y-%m-%d %H:%M:%S.%e%z %l: %v");
  if (call.has("--quiet")) log->set_level(spdlog::level::warn);
  SchedulerOptions options{.name = "tickwork run", .logger = log};
  options.threads = static_cast<std::size_t>(call.number("--threads", default_threads, 1, 10'000));
  if (call.has("--history"))
    options.history_limit = static_cast<std::size_t>(call.number("--history", 0, 1, INT32_MAX));
  const ServeDashboard serve = prepare_dashboard(call, call.has("--dashboard"));

  const Signals signals;
  Scheduler scheduler{open_store(store_url(call, OpenMode::create)), options};
  scheduler.add_listener(std::make_shared<LoggingListener>(log));
  scheduler.add_listener(std::make_shared<ResultLogger>(log, call.has("--log-output")));
  if (const auto path = call.value("--audit")) scheduler.add_listener(std::make_shared<AuditListener>(*path));
  const auto dashboard = serve(scheduler);
  Crontabs crontabs{scheduler, *log, file};
  crontabs.start();
  scheduler.start();

  while (signals.wait() == SIGHUP) crontabs.reload();
  log->info("waiting for the commands that run; another signal stops them");
  drain(scheduler, signals, grace);
}

}  // namespace

Subcommand run_subcommand() {
  return {"run",
          "Run the store's commands and crontab, until SIGTERM or SIGINT",
          with_dashboard_options(
              {{"--crontab", "FILE", "Run this crontab too; SIGHUP reads it again"},
               {"--threads", "N", "How many commands may run at once (256)"},
               {"--grace", "DUR", "On SIGTERM, stop the commands that still run after this long"},
               {"--history", "N", "How many runs the history keeps (100000, or the store's own if more)"},
               {"--audit", "FILE", "Also keep an audit trail, as JSON Lines"},
               {"--log-output", "", "Also log the end of each command's output"},
               {"-q,--quiet", "", "Log only warnings and errors"},
               {"-u,--user", "USER", "Only your own name: jobs run as the invoking user"},
               {"--dashboard", "", "Also serve the dashboard, with the options below"}}),
          {"run", "run --crontab /etc/app/crontab --log-output"},
          run_daemon};
}

}  // namespace tickwork::cli
