// cluster_node NAME URL [OPTION=VALUE...]: one node, which tells ./journal what it does. It runs jobs of the types
// "work" and NAME (see Node::work), and "fork" (see Node::fork_child). Times are in milliseconds.
//
//   threads, heartbeat, lease, poll
//                          As in SchedulerOptions, with other defaults.
//   skew=N                 Its clock is ahead by that much.
//   freeze=claim|outcome   It stops itself with SIGSTOP just before the first commit of one.
//   load=1                 It schedules jobs without end.
//   twin=URL               Once its own store is open it forks, and the child is the node "twin" on that store.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <random>
#include <thread>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "cluster/journal.hpp"
#include "support/faulty_store.hpp"

namespace tickwork::cluster {
namespace {

using std::chrono::milliseconds;
using Arguments = std::map<std::string, std::string>;

class SkewedClock final : public Clock {
 public:
  explicit SkewedClock(Duration skew) : skew_{skew} {}
  TimePoint now() const override { return real_->now() + skew_; }
  SteadyTime steady_now() const override { return real_->steady_now(); }
  Duration uptime() const override { return real_->uptime(); }
  std::unique_ptr<Alarm> make_alarm() override { return real_->make_alarm(); }

 private:
  std::shared_ptr<Clock> real_ = system_clock();
  Duration skew_;
};

class Node final : public JobListener, public SchedulerListener, public std::enable_shared_from_this<Node> {
 public:
  Node(std::string name, Arguments arguments) : name_{std::move(name)}, arguments_{std::move(arguments)} {}

  /// Returns the exit status.
  int run(const std::string& url) {
    try {
      serve(url);
      return EXIT_SUCCESS;
    } catch (const Error& error) {
      report({.kind = "error", .text = error.what()});
      return EXIT_FAILURE;
    }
  }

  void scheduler_started(Scheduler& scheduler) override { report({.kind = "ready", .text = scheduler.node_id()}); }
  void scheduler_shutting_down() override { report({.kind = "draining"}); }
  void scheduler_error(const Problem& problem) override {
    report({.kind = std::string{to_string(problem.kind)}, .text = problem.message});
  }
  void job_was_executed(const JobRun& run) override {
    report({.kind = std::string{to_string(run.outcome)},
            .job = run.job.name,
            .fire_id = run.fire_id,
            .attempt = run.attempt,
            .text = run.error});
  }

 private:
  void serve(const std::string& url) {
    Scheduler scheduler{with_freeze(open_when_reachable(url)), options()};
    if (arguments_.contains("twin")) fork_twin();
    scheduler.add_listener(shared_from_this());
    for (const std::string& type : {std::string{"work"}, name_}) {
      scheduler.register_job(type, [this](JobExecutionContext& context) { work(context); });
    }
    scheduler.register_job("fork", [this](JobExecutionContext& context) { fork_child(context); });
    std::jthread producer;
    if (number("load", 0) != 0) producer = std::jthread{[&](const std::stop_token& stop) { produce(scheduler, stop); }};
    scheduler.run();
  }

  void report(Event event) const {
    event.node = name_;
    journal_.append(std::move(event));
  }

  int number(const std::string& option, int fallback) const {
    return arguments_.contains(option) ? std::stoi(arguments_.at(option)) : fallback;
  }

  SchedulerOptions options() const {
    return {.threads = static_cast<std::size_t>(number("threads", 4)),
            .clock = std::make_shared<SkewedClock>(milliseconds{number("skew", 0)}),
            .history_limit = 100'000'000,
            .failure_limit = 100'000'000,
            .poll_interval = milliseconds{number("poll", 100)},
            .heartbeat = milliseconds{number("heartbeat", 100)},
            .lease = milliseconds{number("lease", 600'000)}};
  }

  std::shared_ptr<JobStore> open_when_reachable(const std::string& url) const {
    for (;; std::this_thread::sleep_for(milliseconds{50})) {
      try {
        return open_store(url);
      } catch (const StoreUnavailable& error) {
        report({.kind = "unavailable", .text = error.what()});
      } catch (const OutcomeUnknown& error) {
        report({.kind = "unavailable", .text = error.what()});
      }
    }
  }

  std::shared_ptr<JobStore> with_freeze(std::shared_ptr<JobStore> real) const {
    if (!arguments_.contains("freeze")) return real;
    auto store = std::make_shared<FaultyStore>(std::move(real));
    store->on_commit([on_claim = arguments_.at("freeze") == "claim", done = false](const Batch& batch) mutable {
      const auto is_firing = [](const Change& change) { return change.id.kind == RecordKind::firing; };
      const bool is_time = on_claim ? std::ranges::any_of(batch.changes, is_firing) : !batch.runs.empty();
      if (is_time && !std::exchange(done, true)) ::raise(SIGSTOP);
      return FaultyStore::Fault::none;
    });
    return store;
  }

  void report(const char* kind, const JobExecutionContext& context, std::string text = {}) const {
    report({kind, name_, context.job_key().name, context.trigger_key().name, context.fire_id(), context.attempt(),
            context.fencing_number(), context.scheduled_time(), std::move(text)});
  }

  /// Does what the job's data says:
  ///
  ///   abort=true   Calls abort().
  ///   hold=N       Its first N attempts wait for ./release or for their stop token.
  ///   finish=true  It returns when stopped, where others throw.
  ///   takes=N      It lasts that long.
  ///   count=true   It saves how many runs there have been, and its node.
  ///   note=TEXT    Goes into the "start" event.
  void work(JobExecutionContext& context) const {
    const JobData data = context.data();
    report("start", context, data.get_or<std::string>("note", {}));
    if (data.get_or("abort", false)) std::abort();
    if (context.attempt() <= data.get_or("hold", 0)) {
      const std::stop_token stop = context.stop_token();
      while (!stop.stop_requested() && !std::filesystem::exists("release"))
        std::this_thread::sleep_for(milliseconds{5});
      if (stop.stop_requested()) report("stopped", context);
      if (!data.get_or("finish", false)) context.throw_if_stopped();
    }
    std::this_thread::sleep_for(milliseconds{data.get_or("takes", 0)});
    if (data.get_or("count", false)) {
      context.save("runs", data.get_or("runs", 0) + 1);
      context.save("node", name_);
    }
    report("end", context);
  }

  /// The first attempt forks a child that lasts until the end of standard input, and goes on as work(). With exec=true
  /// the child is cat. With terminate=true it is sent SIGTERM, and "reaped" tells which signal ended it.
  void fork_child(JobExecutionContext& context) const {
    if (context.attempt() > 1) return work(context);
    const bool execs = context.data().get_or("exec", false);
    const pid_t child = ::fork();
    if (child < 0) throw Error{"fork failed"};
    if (child == 0) {
      if (execs) ::execl("/bin/cat", "cat", nullptr);
      char byte = 0;
      ::_exit(static_cast<int>(::read(STDIN_FILENO, &byte, 1)));
    }
    report("forked", context, std::to_string(child));
    if (context.data().get_or("terminate", false)) {
      int status = 0;
      ::kill(child, SIGTERM);
      ::waitpid(child, &status, 0);
      report("reaped", context, std::to_string(WTERMSIG(status)));
    }
    work(context);
  }

  /// The child never returns, and so neither uses nor destroys what the parent has open.
  void fork_twin() const {
    if (::fork() != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::_exit(std::make_shared<Node>("twin", Arguments{})->run(arguments_.at("twin")));
  }

  /// Jobs of each kind that keeps state of its own in the store. Their names start with the kind.
  void produce(Scheduler& scheduler, const std::stop_token& stop) const {
    std::minstd_rand random{std::random_device{}()};
    const auto up_to = [&](int most) { return std::uniform_int_distribution{0, most}(random); };
    for (int count = 0; !stop.stop_requested(); ++count) {
      const std::string kind = std::array{"plain", "plain", "once", "limited", "alone"}.at(random() % 5);
      const JobDetail job{.key = kind + "-" + name_ + "-" + std::to_string(count),
                          .type = "work",
                          .data = {{"takes", up_to(20)}},
                          .non_concurrent = kind == "alone",
                          .at_most_once = kind == "once",
                          .limit = kind == "limited" ? "shared" : ""};
      try {
        const auto due = scheduler.schedule_job(job, SimpleTrigger::after(milliseconds{up_to(50)}));
        report({.kind = "acknowledged", .job = job.key.name, .scheduled_time = due.value()});
      } catch (const OutcomeUnknown& error) {
        report({.kind = "doubted", .job = job.key.name, .text = error.what()});
      } catch (const StoreUnavailable& error) {
        report({.kind = "refused", .job = job.key.name, .text = error.what()});
      } catch (const Error& error) {
        report({.kind = "error", .job = job.key.name, .text = error.what()});
      }
      std::this_thread::sleep_for(milliseconds{up_to(20)});
    }
  }

  std::string name_;
  Arguments arguments_;
  Journal journal_{"journal"};
};

}  // namespace
}  // namespace tickwork::cluster

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  tickwork::cluster::Arguments arguments;
  for (const std::string& word : std::span{words}.subspan(2)) {
    arguments.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  const rlimit no_core_file{};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
  return std::make_shared<tickwork::cluster::Node>(words.at(0), std::move(arguments))->run(words.at(1));
}
