#include "engine/execution.hpp"

#include <fmt/core.h>

#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

#include "engine/engine.hpp"

namespace tickwork {
namespace detail {
namespace {

/// Fills in the ending of a job that threw the exception now being handled.
void note_throw(Ending& ending, StopReason reason) {
  bool gave_way = false;
  try {
    throw;
  } catch (const Interrupted&) {
    gave_way = true;
  } catch (const RetryAfter& request) {
    ending.retry_after = request.delay();
  } catch (const DoNotRetry&) {
    ending.do_not_retry = true;
  } catch (...) {
    // Any other exception is a plain failure.
  }
  ending.details.set("error", to_utf8(describe_exception(std::current_exception()), limits::error_bytes));
  ending.outcome = Outcome::failed;
  if (reason == StopReason::timed_out) ending.outcome = Outcome::timed_out;
  if (reason == StopReason::cancelled) ending.outcome = Outcome::cancelled;
  if (gave_way && (reason == StopReason::shutdown || reason == StopReason::claim_lost)) {
    ending.outcome = Outcome::interrupted;
  }
}

}  // namespace

void Execution::run(Engine& engine) {
  JobExecutionContext context{*this, engine.scheduler};
  ending.start_time = engine.clock_guard.now();
  try {
    const bool admitted = engine.audience.empty() || engine.audience.admit(context);
    if (admitted) body(context);
    ending.outcome = admitted ? Outcome::succeeded : Outcome::vetoed;
  } catch (...) {
    note_throw(ending, stop_reason);
  }
  ending.end_time = std::max(engine.clock_guard.now(), ending.start_time);
}

}  // namespace detail

const Key& JobExecutionContext::job_key() const {
  if (!job_key_) job_key_ = execution_.claim.firing->job.to_key();
  return *job_key_;
}

const Key& JobExecutionContext::trigger_key() const {
  if (!trigger_key_) trigger_key_ = execution_.claim.firing->trigger.to_key();
  return *trigger_key_;
}

std::string JobExecutionContext::job_type() const { return std::string{execution_.claim.firing->type.name()}; }
const JobData& JobExecutionContext::data() const { return execution_.claim.data; }
TimePoint JobExecutionContext::scheduled_time() const { return execution_.claim.firing->scheduled_time; }
TimePoint JobExecutionContext::fire_time() const { return execution_.ending.start_time; }
std::optional<TimePoint> JobExecutionContext::previous_fire_time() const {
  return execution_.claim.firing->previous_fire_time;
}
std::optional<TimePoint> JobExecutionContext::next_fire_time() const { return execution_.claim.firing->next_fire_time; }
std::uint64_t JobExecutionContext::slot_count() const { return execution_.claim.firing->slot_count; }
TimePoint JobExecutionContext::first_scheduled_time() const { return execution_.claim.firing->first_scheduled_time; }
std::string JobExecutionContext::fire_id() const { return std::string{execution_.claim.firing->key().name()}; }
int JobExecutionContext::attempt() const { return execution_.claim.firing->attempt; }
std::uint64_t JobExecutionContext::fencing_number() const { return execution_.claim.firing->fencing_number; }
std::string JobExecutionContext::node() const { return std::string{execution_.claim.firing->node.name()}; }
std::stop_token JobExecutionContext::stop_token() const { return execution_.stop.get_token(); }

void JobExecutionContext::throw_if_stopped() const {
  if (execution_.stop.stop_requested()) throw Interrupted{};
}

void JobExecutionContext::set_result(Value result) {
  check_size("the result", result);
  execution_.ending.details.set("result", std::move(result));
}

const Value& JobExecutionContext::result() const {
  static const Value none;
  const Value* result = execution_.ending.details.find("result");
  return result ? *result : none;
}

void JobExecutionContext::save(std::string name, Value value) {
  if (!execution_.claim.saves_data) {
    throw InvalidArgument{fmt::format("job \"{}\" cannot save \"{}\": its JobDetail does not set saves_data",
                                      printable(to_string(job_key())), printable(name))};
  }
  JobData data = execution_.claim.data;
  data.set(name, value);
  check_size("the job's data with what it saves", data);
  execution_.claim.data = std::move(data);
  execution_.ending.saved.set(std::move(name), std::move(value));
}

void JobExecutionContext::unschedule_trigger() {
  execution_.ending.unschedule = std::max(execution_.ending.unschedule, detail::Unschedule::trigger);
}

void JobExecutionContext::unschedule_all_triggers() { execution_.ending.unschedule = detail::Unschedule::all_triggers; }

}  // namespace tickwork
