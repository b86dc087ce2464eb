// Scheduler: construction, job types, listeners, starting and stopping.

#include <thread>
#include <tickwork/scheduler.hpp>
#include <tickwork/text.hpp>

#include "engine/asio_pool.hpp"
#include "engine/engine.hpp"
#include "engine/own_thread.hpp"

namespace tickwork {

Scheduler::Scheduler(std::shared_ptr<JobStore> store, SchedulerOptions options)
    : engine_{std::make_shared<detail::Engine>(*this, std::move(store), std::move(options))} {}

Scheduler::~Scheduler() {
  shutdown();
  if (detail::OwnThread::works_for(*engine_)) {
    // A job or listener dropped the last owner, and cannot wait for its own end.
    std::thread{[engine = std::move(engine_)] { engine->thread.wait_until_stopped(); }}.detach();
  }
}

void Scheduler::add_type(const std::string& type, std::function<void(JobExecutionContext&)> body) {
  check_name("the job type", type);
  if (!engine_->job_types.add(RecordKey{type}, std::make_shared<detail::JobBody>(std::move(body)))) {
    throw AlreadyExists{"the job type \"" + printable(type) + "\" is already registered"};
  }
  engine_->waker.wake();
}

void Scheduler::add_listener(const void* identity, std::shared_ptr<JobListener> job,
                             std::shared_ptr<TriggerListener> trigger, std::shared_ptr<SchedulerListener> scheduler,
                             const Matcher& matcher) {
  if (!identity) throw InvalidArgument{"the listener is null"};
  engine_->audience.add({identity, std::move(job), std::move(trigger), std::move(scheduler), matcher});
}

bool Scheduler::remove_listener_at(const void* identity) { return engine_->audience.remove(identity); }

void Scheduler::start() { engine_->thread.start(std::nullopt); }
void Scheduler::start_delayed(AnyDuration delay) { engine_->thread.start(delay.get()); }
void Scheduler::standby() { engine_->thread.standby(); }

void Scheduler::run() {
  if (detail::OwnThread::works_for(*engine_)) throw Error{"run() would wait for ever in a job or listener"};
  const detail::StopSignals signals{
      [this](int count) { engine_->thread.stop(count == 1 ? std::nullopt : std::optional{Duration::zero()}); }};
  try {
    start();
  } catch (const Error&) {
    // A signal or another thread may have been quicker.
    if (!is_shutdown()) throw;
  }
  engine_->thread.wait_until_stopped();
}

void Scheduler::request_shutdown() { engine_->thread.stop(std::nullopt); }

void Scheduler::shutdown() {
  request_shutdown();
  if (!detail::OwnThread::works_for(*engine_)) engine_->thread.wait_until_stopped();
}

void Scheduler::shutdown(AnyDuration grace) {
  engine_->thread.stop(grace.get());
  shutdown();
}

bool Scheduler::is_started() const { return engine_->thread.state() == QuartzSchedulerThread::State::active; }
bool Scheduler::is_in_standby_mode() const { return engine_->thread.state() == QuartzSchedulerThread::State::standby; }
bool Scheduler::is_shutdown() const { return engine_->thread.state() >= QuartzSchedulerThread::State::stopping; }
const std::string& Scheduler::name() const { return engine_->options.name; }
std::string Scheduler::node_id() const { return std::string{engine_->node_id.name()}; }
TimePoint Scheduler::now() const { return engine_->clock_guard.now(); }
const std::shared_ptr<JobStore>& Scheduler::store() const { return engine_->store; }

}  // namespace tickwork
