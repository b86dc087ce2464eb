// Every public operation, on a store of n triggers in one of many shapes. Figures are microseconds a call, or where the
// name ends in "_each", microseconds for each trigger or job that the call touches.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>
#include <tickwork/backup.hpp>
#include <tickwork/monitor.hpp>

#include "load.hpp"

namespace tickwork::bench {
namespace {

class Survey {
 public:
  explicit Survey(const Request& request) : request_{request}, load_{request} {}

  JobData run() {
    const std::size_t memory_before = resident_bytes();
    time_each("schedule_jobs", n_, [&] { load_.fill(); });
    figures_.set("resident_mb", (std::max(resident_bytes(), memory_before) - memory_before) >> 20U);
    note("drain_each", load_.drain());
    load_.fail(few_);
    scheduler_.standby();

    const std::vector<std::pair<std::string, void (Survey::*)()>> parts{
        {"queries", &Survey::queries}, {"monitor", &Survey::monitor}, {"backup", &Survey::backup},
        {"blocked", &Survey::blocked}, {"changes", &Survey::changes}, {"sweeps", &Survey::sweeps}};
    const std::string wanted = request_.text("part", "all");
    require(wanted == "all" || std::ranges::count(parts, wanted, [](const auto& part) { return part.first; }) == 1,
            "there is no part \"" + wanted + '"');
    for (const auto& [name, part] : parts) {
      if (wanted == "all" || wanted == name) (this->*part)();
    }
    time_once("shutdown", [&] { scheduler_.shutdown(0s); });
    return figures_.set("value", figures_.get<double>("drain_each")).set("unit", "us");
  }

 private:
  using Call = std::function<void(std::size_t)>;

  Key job(std::size_t i) const { return load_.job_key(i); }
  Key trigger(std::size_t i) const { return load_.trigger_key(i); }
  static Key spare(std::size_t i) { return {std::to_string(i), "spare"}; }

  void queries() {
    const Scheduler& asked = scheduler_;
    time_reads("get_job", [&](std::size_t i) { asked.get_job(job(i)); });
    time_reads("get_job_detail", [&](std::size_t i) { asked.get_job_detail(job(i)); });
    time_reads("get_trigger", [&](std::size_t i) { asked.get_trigger(trigger(i)); });
    time_reads("get_trigger_state", [&](std::size_t i) { asked.get_trigger_state(trigger(i)); });
    time_once("get_triggers_first", [&] { asked.get_triggers(); });
    time_reads("get_triggers", [&](std::size_t i) { asked.get_triggers({.after = trigger(i)}); });
    time_reads("get_triggers_in_group", [&](std::size_t i) { asked.get_triggers({.group = trigger(i).group}); });
    time_reads("search", [&](std::size_t) { asked.get_triggers({.name_contains = "no such name"}); });
    time_once("get_jobs_first", [&] { asked.get_jobs(); });
    time_reads("get_jobs", [&](std::size_t i) { asked.get_jobs({.after = job(i)}); });
    time_once("get_triggers_of_job_first", [&] { asked.get_triggers_of_job(job(0)); });
    time_reads("get_triggers_of_job", [&](std::size_t i) { asked.get_triggers_of_job(job(i)); });
    time_reads("get_job_group_names", [&](std::size_t) { asked.get_job_group_names(); });
    time_reads("get_trigger_group_names", [&](std::size_t) { asked.get_trigger_group_names(); });
    time_reads("get_paused_job_groups", [&](std::size_t) { asked.get_paused_job_groups(); });
    time_reads("get_paused_trigger_groups", [&](std::size_t) { asked.get_paused_trigger_groups(); });
    time_reads("get_currently_executing_jobs", [&](std::size_t) { asked.get_currently_executing_jobs(); });
    time_reads("get_firings", [&](std::size_t) { asked.get_firings(); });
    time_reads("get_failed_firings", [&](std::size_t) { asked.get_failed_firings(); });
    time_reads("get_rejected_requests", [&](std::size_t) { asked.get_rejected_requests(); });
    time_reads("get_calendar", [&](std::size_t) { asked.get_calendar("calendar"); });
    time_reads("get_calendar_names", [&](std::size_t) { asked.get_calendar_names(); });
    time_reads("history", [&](std::size_t) { asked.history(); });
    time_reads("history_of_job", [&](std::size_t) { asked.history({.job = "no such job"}); });
    time_reads("history_of_firing", [&](std::size_t) { asked.history({.fire_id = "0123456789abcdef"}); });
    time_reads("history_of_outcome", [&](std::size_t) { asked.history({.outcome = Outcome::abandoned}); });
    time_reads("history_since", [&](std::size_t) { asked.history({.since = wall_now()}); });
    time_reads("history_until", [&](std::size_t) { asked.history({.until = wall_now() - 24h}); });
    time_reads("next_times", [&](std::size_t i) { asked.next_times(trigger(i), 10); });
    time_reads("explain", [&](std::size_t i) { asked.explain(trigger(i)); });
    time_reads("dropped_declarations", [&](std::size_t) { asked.dropped_declarations(); });
    time_reads("status", [&](std::size_t) { asked.status(); });
    time_reads("health", [&](std::size_t) { asked.health(); });
    time_reads("metrics", [&](std::size_t) { asked.metrics(); });
  }

  void monitor() {
    const Monitor monitor{scheduler_};
    time_once("activity_first", [&] { monitor.activity(1min, 60); });
    time_reads("activity", [&](std::size_t) { monitor.activity(1min, 60); });
    time_reads("totals", [&](std::size_t) { monitor.totals(); });
    time_once("upcoming_first", [&] { monitor.upcoming(20); });
    time_reads("upcoming", [&](std::size_t) { monitor.upcoming(20); });
    time_reads("find_job", [&](std::size_t i) { monitor.find_job(job(i)); });
    time_reads("find_jobs", [&](std::size_t) { monitor.find_jobs(); });
    time_reads("find_jobs_failing", [&](std::size_t) { monitor.find_jobs({.failing = true}); });
    time_reads("find_jobs_in_state", [&](std::size_t) { monitor.find_jobs({.state = JobState::retrying}); });
    time_reads("timeline", [&](std::size_t) { monitor.timeline(); });
    time_reads("latest_failures", [&](std::size_t) { monitor.latest_failures(20); });
    time_reads("prometheus_text", [&](std::size_t) { monitor.prometheus_text(); });
  }

  void backup() {
    const auto file = load_.store().folder.path() / "export.jsonl";
    time_each("export", n_, [&] {
      std::ofstream out{file};
      export_store(*scheduler_.store(), out);
    });
    const FreshStore other{request_.subject};
    const auto target = open_store(other.url);
    time_each("import", n_, [&] {
      std::ifstream in{file};
      require(import_store(*target, in).triggers == n_, "the import lacks triggers");
    });
  }

  /// n triggers wait behind one run of a non-concurrent job, and must cost the others nothing.
  void blocked() {
    if (load_.shape() != "plain") return;
    scheduler_.register_job("holder", [](JobExecutionContext& context) {
      while (!context.stop_token().stop_requested()) std::this_thread::sleep_for(10ms);
    });
    const Trigger due = SimpleTrigger::at(wall_now());
    load_.add(n_, [&](std::size_t i) {
      return Pair{{.key = "holder", .type = "holder", .non_concurrent = true}, due.with_key({make_key(i), "blocked"})};
    });
    time_each("block", n_, [&] {
      scheduler_.start();
      wait_until([&] { return scheduler_.store()->begin(Access::read)->backlog(wall_now(), 1).empty(); });
    });
    note("drain_past_blocked_each", load_.drain());
    time_reads("explain_blocked", [&](std::size_t i) { scheduler_.explain({make_key(i), "blocked"}); });
    scheduler_.standby();
    time_each("delete_job_of_many", n_, [&] { scheduler_.delete_job("holder"); });
    scheduler_.interrupt("holder");
  }

  /// Calls that change one thing, or a few.
  void changes() {
    Scheduler& changed = scheduler_;
    const Trigger later = SimpleTrigger::after(1000h);
    const auto extra = [&](std::size_t i) { return 2 * n_ + i; };
    time_calls("schedule_job", [&](std::size_t i) {
      const Pair made = load_.pair(extra(i));
      changed.schedule_job(made.first, made.second, IfExists::replace);
    });
    time_calls("add_job", [&](std::size_t i) { changed.add_job({.key = spare(i), .type = "unknown"}); });
    time_calls("add_trigger", [&](std::size_t i) { changed.add_trigger(job(i), later.with_key(spare(i))); });
    time_calls("trigger_job", [&](std::size_t i) { changed.trigger_job(spare(i)); });
    for (const char* name : {"declare", "declare_again"}) {
      time_calls(name, [&](std::size_t i) { changed.declare({.key = std::to_string(i), .type = "0"}, later); });
    }
    std::vector<Pair> pairs;
    for (std::size_t i = 0; i < few_; ++i)
      pairs.emplace_back(JobDetail{.key = {std::to_string(i), "all"}, .type = "0"}, later);
    time_each("declare_all", few_, [&] { changed.declare_all(pairs); });
    time_reads("prune", [&](std::size_t) { changed.prune(); });
    time_calls("pause_trigger", [&](std::size_t i) { changed.pause_trigger(trigger(i)); });
    time_calls("resume_trigger", [&](std::size_t i) { changed.resume_trigger(trigger(i)); });
    time_calls("pause_job", [&](std::size_t i) { changed.pause_job(spare(i)); });
    time_calls("resume_job", [&](std::size_t i) { changed.resume_job(spare(i)); });
    time_each("pause_triggers", few_, [&] { changed.pause_triggers("spare"); });
    time_each("resume_triggers", few_, [&] { changed.resume_triggers("spare"); });
    time_each("pause_jobs", few_, [&] { changed.pause_jobs("spare"); });
    time_each("resume_jobs", few_, [&] { changed.resume_jobs("spare"); });
    time_calls("reschedule_job", [&](std::size_t i) { changed.reschedule_job(trigger(i), later); });
    time_calls("interrupt", [&](std::size_t i) { changed.interrupt(job(i)); });
    time_calls("interrupt_firing", [&](std::size_t) { changed.interrupt_firing("1"); });
    const auto failed = changed.get_failed_firings({.limit = few_}).items;
    time_calls("retry", [&](std::size_t i) { changed.retry(failed.at(i).last_run.fire_id); });
    const WeeklyCalendar weekend{{std::chrono::Saturday, std::chrono::Sunday}, "UTC"};
    time_calls("add_calendar", [&](std::size_t i) { changed.add_calendar(std::to_string(i), weekend); });
    time_calls("delete_calendar", [&](std::size_t i) { changed.delete_calendar(std::to_string(i)); });
    time_calls("set_concurrency_limit", [&](std::size_t i) { changed.set_concurrency_limit("limit", 100 + i); });
    time_calls("add_and_remove_listener", [&](std::size_t) {
      const auto listener = std::make_shared<JobListener>();
      changed.add_listener(listener);
      changed.remove_listener(listener);
    });
    time_calls("unschedule_job", [&](std::size_t i) { changed.unschedule_job(trigger(extra(i))); });
    time_calls("delete_job", [&](std::size_t i) { changed.delete_job(spare(i)); });
    std::vector<Key> added;
    std::vector<Key> declared;
    for (std::size_t i = 0; i < few_; ++i) {
      added.push_back(spare(i));
      declared.emplace_back(std::to_string(i));
    }
    time_each("unschedule_jobs", few_, [&] { changed.unschedule_jobs(added); });
    time_each("delete_jobs", few_, [&] { changed.delete_jobs(declared); });
    time_once("open_start_and_shutdown", [&] {
      Scheduler other{request_.subject == "ram" ? changed.store() : open_store(load_.store().url), silent_options()};
      other.start();
    });
  }

  /// Calls that change every trigger.
  void sweeps() {
    if (load_.shape() == "calendar") {
      time_each("replace_calendar", n_, [&] {
        scheduler_.add_calendar("calendar", HolidayCalendar{{2021y / 1 / 1}, "UTC"});
      });
    }
    time_each("pause_all", n_, [&] { scheduler_.pause_all(); });
    time_each("resume_all", n_, [&] { scheduler_.resume_all(); });
    time_each("clear", n_, [&] { scheduler_.clear(); });
    require(scheduler_.status().triggers == 0, "clear() left triggers");
  }

  void time_calls(const std::string& name, const Call& call) {
    const double seconds = seconds_of(request_, [&] {
      for (std::size_t i = 0; i < few_; ++i) call(i);
    });
    note(name, seconds / static_cast<double>(few_));
  }
  /// Stops early if the call is slow.
  void time_reads(const std::string& name, const Call& call) {
    std::size_t calls = 0;
    const TimePoint enough = wall_now() + 50ms;
    const double seconds = seconds_of(request_, [&] {
      do call(calls++);
      while (calls < few_ && wall_now() < enough);
    });
    note(name, seconds / static_cast<double>(calls));
  }
  void time_once(const std::string& name, const std::function<void()>& work) { note(name, seconds_of(request_, work)); }
  void time_each(const std::string& name, std::size_t count, const std::function<void()>& work) {
    note(name + "_each", seconds_of(request_, work) / static_cast<double>(count));
  }
  void note(const std::string& name, double seconds) { figures_.set(name, std::round(seconds * 1e8) / 100); }

  const Request& request_;
  Load load_;
  Scheduler& scheduler_ = load_.scheduler();
  std::size_t n_ = load_.size();
  std::size_t few_ = std::min<std::size_t>(200, n_ / 2);
  JobData figures_;
};

}  // namespace

JobData run_operations(const Request& request) { return Survey{request}.run(); }

}  // namespace tickwork::bench
