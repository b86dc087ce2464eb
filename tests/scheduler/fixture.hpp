#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <mutex>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "support/faulty_store.hpp"
#include "support/temp_dir.hpp"

namespace tickwork {

using namespace std::chrono_literals;

/// "01-04 12:00" or "01-04 12:00:05" in 2027, UTC. Tests start at Monday, 01-04 00:00.
TimePoint at(const std::string& time);
Trigger cron(const std::string& expression, const std::string& zone = "UTC");

/// A list that several threads add to, and a test waits on.
template <class Item>
class Log {
 public:
  void add(Item item) {
    const std::lock_guard lock{mutex_};
    items_.push_back(std::move(item));
    grown_.notify_all();
  }
  std::vector<Item> all() const {
    const std::lock_guard lock{mutex_};
    return items_;
  }
  std::size_t size() const {
    const std::lock_guard lock{mutex_};
    return items_.size();
  }
  void wait_for(std::size_t count) {
    std::unique_lock lock{mutex_};
    grown_.wait(lock, [&] { return items_.size() >= count; });
  }
  template <class Field>
  std::vector<Field> each(Field Item::*field) const {
    std::vector<Field> values;
    for (const Item& item : all()) values.push_back(item.*field);
    return values;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable grown_;
  std::vector<Item> items_;
};

/// What a job saw when it started.
struct Start {
  std::string job;
  Key trigger;
  std::string fire_id;
  int attempt;
  std::uint64_t fencing_number;
  TimePoint scheduled;
  TimePoint started;
  TimePoint first;
  std::uint64_t slots;
  std::optional<TimePoint> previous;
  std::optional<TimePoint> next;
  JobData data;
  std::string node;
};

/// Keeps all that a scheduler tells.
class Recorder : public JobListener, public TriggerListener, public SchedulerListener {
 public:
  void job_was_executed(const JobRun& run) override { runs.add(run); }
  void trigger_misfired(const Misfire& misfire) override { misfires.add(misfire); }
  void scheduler_error(const Problem& problem) override { problems.add(problem); }
  void schedule_changed(const ScheduleChange& change) override { changes.add(change); }

  std::size_t count(Problem::Kind kind) const;

  Log<JobRun> runs;
  Log<Misfire> misfires;
  Log<Problem> problems;
  Log<ScheduleChange> changes;
};

/// A scheduler, and its own breakable way to the store.
struct TestNode {
  std::shared_ptr<FaultyStore> link;
  std::unique_ptr<Scheduler> scheduler;
};

using Times = std::vector<TimePoint>;
using Names = std::vector<std::string>;
using Outcomes = std::vector<Outcome>;

/// A scheduler on a manual clock and an empty store of each kind. It knows the type "work", whose jobs note their
/// start, take as long as "seconds" in their data says (or until asked to stop), and throw if it has "fail".
class SchedulerTest : public testing::TestWithParam<std::string> {
 protected:
  SchedulerTest();
  ~SchedulerTest() override;

  static JobDetail work(Key key, JobData data = {});

  /// The first node. It is made on first use, with `options`.
  Scheduler& scheduler();
  FaultyStore& link();
  /// Another node, unstarted. It lives until the test ends.
  TestNode& add_node();
  std::shared_ptr<JobStore> open_again();

  void start();
  /// Shuts the first node down. The next use makes a new one.
  void stop();
  /// The same, but to the store it is as if the process was killed.
  void crash();
  /// Lets a started scheduler find out that another has died.
  void await_takeover();
  bool goes_by_leases() const;

  void note(const JobExecutionContext& context);
  void do_work(JobExecutionContext& context);
  Times scheduled_times() const { return starts.each(&Start::scheduled); }
  Times start_times() const { return starts.each(&Start::started); }
  Names started_jobs() const { return starts.each(&Start::job); }
  Outcomes outcomes() const { return told->runs.each(&JobRun::outcome); }
  /// No job, trigger, firing or gate is left.
  void expect_empty_store();

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(at("01-04 00:00"));
  SchedulerOptions options;
  FaultyStore::Liveness liveness = FaultyStore::Liveness::as_the_store;
  Log<Start> starts;
  std::atomic<int> most_at_once = 0;
  std::shared_ptr<Recorder> told = std::make_shared<Recorder>();
  std::string url;

 private:
  TestNode make_node();

  TempDir folder_;
  std::shared_ptr<JobStore> ram_;
  std::atomic<int> working_ = 0;
  TestNode first_;
  std::vector<std::unique_ptr<TestNode>> others_;
};

std::vector<std::string> store_kinds();

/// Declares a suite that runs on every store.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a type.
#define TICKWORK_SUITE(Name)  \
  using Name = SchedulerTest; \
  INSTANTIATE_TEST_SUITE_P(On, Name, testing::ValuesIn(store_kinds()), [](const auto& kind) { return kind.param; })
// NOLINTEND(bugprone-macro-parentheses)

/// Passes if `call` throws an E whose message has `text` in it.
template <class E, class Call>
testing::AssertionResult refuses(const Call& call, std::string_view text) {
  try {
    call();
  } catch (const E& error) {
    if (std::string_view{error.what()}.find(text) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tickwork

template <>
inline void testing::internal::UniversalPrinter<tickwork::TimePoint>::Print(const tickwork::TimePoint& value,
                                                                            std::ostream* os) {
  *os << tickwork::format_time(value);
}
