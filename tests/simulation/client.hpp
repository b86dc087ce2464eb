#pragma once

#include "simulation/host.hpp"

namespace tickwork::simulation {

/// A process that calls a real Scheduler at random, on so few keys that its calls keep meeting others' and the nodes'.
class Client {
 public:
  /// It uses the first `jobs` of its cast, starting from `first_job`.
  Client(Stage& stage, std::string name, std::size_t first_job, std::size_t jobs);

  Process& process() { return process_; }
  Scheduler& scheduler() { return scheduler_; }

  // These run on a thread of its process.

  /// Stores what later calls rely on.
  void set_up();
  void make_call();

 private:
  Key any_job();
  Key any_trigger();
  std::string any_key_of(RecordKind kind);
  JobDetail any_detail(const Key& key);
  Trigger any_timing();
  IfExists any_if_exists();
  std::shared_ptr<const Calendar> any_calendar();

  void schedule();
  void change();
  void pause_or_resume();
  /// Notes in the trace what is about to be called, and tells the model whether that may remove things.
  void announce(const char* call, bool removes = false);

  Stage& stage_;
  Random& random_;
  Process process_;
  Scheduler scheduler_;
  std::size_t first_job_;
  std::size_t jobs_;
};

}  // namespace tickwork::simulation
