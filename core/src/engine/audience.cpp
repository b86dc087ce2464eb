#include "engine/audience.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <tickwork/text.hpp>

namespace tickwork {

Matcher Matcher::key(Key key) {
  return Matcher{[wanted = std::move(key)](const Key& other) { return other == wanted; }};
}

Matcher Matcher::group(std::string group) {
  return Matcher{[wanted = std::move(group)](const Key& key) { return key.group == wanted; }};
}

Matcher operator&&(Matcher a, Matcher b) {
  return Matcher{[first = std::move(a), second = std::move(b)](const Key& key) { return first(key) && second(key); }};
}

Matcher operator||(Matcher a, Matcher b) {
  return Matcher{[first = std::move(a), second = std::move(b)](const Key& key) { return first(key) || second(key); }};
}

Matcher operator!(Matcher matcher) {
  return Matcher{[inner = std::move(matcher)](const Key& key) { return !inner(key); }};
}

namespace detail {

Audience::Audience(std::shared_ptr<spdlog::logger> logger, const ClockGuard& clock)
    : logger_{std::move(logger)}, clock_{clock} {
  if (!logger_)
    logger_ = std::make_shared<spdlog::logger>("tickwork", std::make_shared<spdlog::sinks::stderr_sink_mt>());
}

void Audience::add(Member member) {
  // Declared before the lock, so that a matcher that this replaces is destroyed outside it.
  std::shared_ptr<const Members> before;
  const std::lock_guard lock{mutex_};
  auto members = std::make_shared<Members>(*members_);
  const auto known = std::ranges::find(*members, member.identity, &Member::identity);
  (known == members->end() ? members->emplace_back() : *known) = std::move(member);
  before = std::exchange(members_, std::move(members));
  empty_ = false;
}

bool Audience::remove(const void* identity) {
  std::shared_ptr<const Members> before;
  const std::lock_guard lock{mutex_};
  auto members = std::make_shared<Members>(*members_);
  const bool found = std::erase_if(*members, [&](const Member& member) { return member.identity == identity; }) > 0;
  before = std::exchange(members_, std::move(members));
  empty_ = members_->empty();
  return found;
}

std::shared_ptr<const Audience::Members> Audience::members() const {
  const std::lock_guard lock{mutex_};
  return members_;
}

template <class Listener, class Call>
std::size_t Audience::call_each(std::shared_ptr<Listener> Member::*role, const Key* key, const char* method,
                                const Call& call) const {
  std::size_t called = 0;
  const auto snapshot = members();
  for (const Member& member : *snapshot) {
    try {
      if (!(member.*role) || (key && !member.matcher(*key))) continue;
      ++called;
      call(*(member.*role));
    } catch (...) {
      const Problem problem{
          Problem::Kind::listener_threw,
          fmt::format("a listener's {} threw: {}", method, printable(describe_exception(std::current_exception()))),
          clock_.now()};
      // A listener that throws at being told of a problem would otherwise be told for ever.
      if (std::string_view{method} == "scheduler_error") {
        logger_->warn("{}", problem.message);
      } else {
        tell_of(problem);
      }
    }
  }
  return called;
}

void Audience::tell(const Event& event) const {
  std::visit([this](const auto& what) { tell_of(what); }, event);
}

void Audience::tell_started(Scheduler& scheduler) const {
  call_each(&Member::scheduler, nullptr, "scheduler_started", [&](auto& to) { to.scheduler_started(scheduler); });
}

bool Audience::admit(const JobExecutionContext& context) const {
  bool vetoed = false;
  const Key* trigger = &context.trigger_key();
  call_each(&Member::trigger, trigger, "trigger_fired", [&](auto& to) { to.trigger_fired(context); });
  call_each(&Member::trigger, trigger, "veto_job_execution",
            [&](auto& to) { vetoed = to.veto_job_execution(context) || vetoed; });
  const Key* job = &context.job_key();
  if (vetoed) {
    call_each(&Member::job, job, "job_execution_vetoed", [&](auto& to) { to.job_execution_vetoed(context); });
  } else {
    call_each(&Member::job, job, "job_to_be_executed", [&](auto& to) { to.job_to_be_executed(context); });
  }
  return !vetoed;
}

void Audience::tell_of(const RunRecord& record) const {
  const JobRun run = record.to_job_run();
  const std::size_t told =
      call_each(&Member::job, &run.job, "job_was_executed", [&](auto& to) { to.job_was_executed(run); });
  call_each(&Member::trigger, &run.trigger, "trigger_complete", [&](auto& to) { to.trigger_complete(run); });
  if (told == 0 && !run.error.empty() && run.outcome != Outcome::skipped) {
    logger_->warn("job \"{}\" {} (firing {}, attempt {}{}): {}", printable(to_string(run.job)), to_string(run.outcome),
                  run.fire_id, run.attempt, run.retry_time ? ", to be run again" : "", printable(run.error));
  }
}

void Audience::tell_of(const MissedSlots& missed) const {
  if (empty()) return;
  const Misfire misfire{missed.trigger.to_key(), missed.job.to_key(), missed.first, missed.slots.last,
                        missed.slots.count,      missed.policy,       missed.runs};
  call_each(&Member::trigger, &misfire.trigger, "trigger_misfired", [&](auto& to) { to.trigger_misfired(misfire); });
}

void Audience::tell_of(const std::unique_ptr<ScheduleChange>& change) const {
  call_each(&Member::scheduler, nullptr, "schedule_changed", [&](auto& to) { to.schedule_changed(*change); });
}

void Audience::tell_of(const Problem& problem) const {
  const auto level = problem.kind == Problem::Kind::store_recovered ? spdlog::level::info : spdlog::level::warn;
  logger_->log(level, "{}", printable(problem.message));
  call_each(&Member::scheduler, nullptr, "scheduler_error", [&](auto& to) { to.scheduler_error(problem); });
}

void Audience::tell_of(Milestone milestone) const {
  const auto tell_all = [this](void (SchedulerListener::*method)(), const char* name) {
    call_each(&Member::scheduler, nullptr, name, [&](auto& to) { (to.*method)(); });
  };
  switch (milestone) {
    case Milestone::standby:
      return tell_all(&SchedulerListener::scheduler_in_standby_mode, "scheduler_in_standby_mode");
    case Milestone::shutting_down:
      return tell_all(&SchedulerListener::scheduler_shutting_down, "scheduler_shutting_down");
    case Milestone::shutdown:
      return tell_all(&SchedulerListener::scheduler_shutdown, "scheduler_shutdown");
  }
}

}  // namespace detail
}  // namespace tickwork
