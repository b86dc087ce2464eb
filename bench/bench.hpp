#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tickwork/tickwork.hpp>
#include <vector>

#include "support/temp_dir.hpp"

namespace tickwork::bench {

using namespace std::chrono_literals;

/// One measurement, as the command line asks for it.
struct Request {
  /// ram, sqlite, postgres, redis, timer or cron.
  std::string subject;
  std::string workload;
  std::size_t n = 0;
  std::map<std::string, std::string> options{};

  std::size_t number(const std::string& name, std::size_t fallback) const;
  std::string text(const std::string& name, const std::string& fallback) const;
};

/// Each gives one round's "value", "unit" and further figures, and throws if a job was lost, doubled or early.
JobData run_scheduler_workload(const Request& request);
JobData run_timer_workload(const Request& request);
JobData run_cron_workload(const Request& request);
/// Times every public operation on a store of n triggers of one shape.
JobData run_operations(const Request& request);
JobData run_command_workload(const Request& request);
JobData run_idle_workload(const Request& request);
/// Throws unless memory, descriptors and the store's size level off under a long load with failing jobs.
JobData run_soak(const Request& request);
/// The processes that `restart` and `idle` spawn.
void run_until_first_job(const std::string& url);
void stay_idle(const std::string& url, std::chrono::seconds span);
/// Prints the table of all workloads, beside the peers' if `peers` is their folder.
void compare(const std::string& peers, const std::vector<std::string>& subjects);

/// An empty store of the subject's kind, with full durability.
struct FreshStore {
  explicit FreshStore(const std::string& subject);

  TempDir folder;
  std::string url;
  /// What it takes up outside this process: its files, its database, or its server's memory.
  std::function<std::size_t()> bytes;
};

/// The keys and far-future times that the peers' drivers use.
std::uint64_t mix(std::uint64_t seed);
std::string make_key(std::size_t index);
std::vector<std::string> make_keys(std::size_t count);
Duration far_future(std::size_t index);

TimePoint wall_now();
double seconds_of(const std::function<void()>& work);
/// With the option clock=cpu, which suits a busy machine: the processor time of this process and its children.
double seconds_of(const Request& request, const std::function<void()>& work);
double cpu_seconds();
std::size_t resident_bytes();
JobData rate(std::size_t count, double seconds, const char* unit);
void require(bool holds, const std::string& what);
/// What a command prints. Throws if it fails.
std::string output_of(const std::vector<std::string>& command);
std::string own_program();

/// Counts jobs down, and tells when the last one ended.
class Countdown {
 public:
  explicit Countdown(std::size_t jobs) : left_{static_cast<std::int64_t>(jobs)} {}

  void count() {
    if (left_.fetch_sub(1, std::memory_order_acq_rel) == 1) done_.set_value(wall_now());
  }
  TimePoint wait();
  /// To be asked when nothing runs any more.
  bool is_exact() const { return left_ == 0; }

 private:
  std::atomic<std::int64_t> left_;
  std::promise<TimePoint> done_;
};

/// The lateness of what was scheduled inside a window.
class LatenessProbe {
 public:
  LatenessProbe(const Request& request, TimePoint start);

  void note(TimePoint scheduled, Duration lateness);
  /// Waits for the window to pass.
  void measure();
  /// To be asked when nothing runs any more.
  JobData figures();

 private:
  TimePoint from_;
  TimePoint to_;
  std::vector<Duration> samples_;
  std::atomic<std::size_t> count_ = 0;
  double cpu_ = 0;
};

}  // namespace tickwork::bench
