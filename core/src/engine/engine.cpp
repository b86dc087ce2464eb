#include "engine/engine.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <random>
#include <tickwork/text.hpp>

namespace tickwork::detail {
namespace {

SchedulerOptions checked(SchedulerOptions options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw InvalidArgument{std::string{"the scheduler's "} + rule};
  };
  constexpr std::size_t most_threads = 10'000;
  check_name("the scheduler's name", options.name);
  require(options.threads >= 1 && options.threads <= most_threads, "threads must be from 1 to 10,000");
  require(options.misfire_threshold.get() > Duration::zero(), "misfire_threshold must be positive");
  require(options.poll_interval.get() > Duration::zero(), "poll_interval must be positive");
  require(options.heartbeat.get() > Duration::zero(), "heartbeat must be positive");
  require(options.lease.get() >= 3 * options.heartbeat.get(), "lease must be at least three times its heartbeat");
  if (!options.clock) options.clock = system_clock();
  return options;
}

std::uint64_t random_origin() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>{1, INT64_MAX}(random);
}

RecordKey make_node_id(std::uint64_t origin) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return RecordKey{fmt::format("{}:{}:{:08x}", to_utf8(host.data()), getpid(), static_cast<std::uint32_t>(origin))};
}

}  // namespace

Engine::Engine(Scheduler& owner, std::shared_ptr<JobStore> job_store, SchedulerOptions settings,
               std::uint64_t fixed_origin)
    : scheduler{owner},
      store{job_store ? std::move(job_store) : throw InvalidArgument{"a scheduler needs a store"}},
      options{checked(std::move(settings))},
      origin{fixed_origin != 0 ? fixed_origin : random_origin()},
      node_id{make_node_id(origin)} {}

void Engine::announce_start() {
  audience.tell_started(scheduler);
  const auto report = [&](Problem::Kind kind, std::string message) {
    audience.tell(Problem{kind, std::move(message), clock_guard.now()});
  };
  try {
    for (std::string& warning : store->warnings()) report(Problem::Kind::store_warning, std::move(warning));
    const DroppedDeclarations dropped = scheduler.dropped_declarations();
    for (const auto& [kind, keys] :
         {std::pair{RecordKind::job, &dropped.jobs}, {RecordKind::trigger, &dropped.triggers}}) {
      for (const Key& key : *keys) {
        report(Problem::Kind::dropped_declaration,
               label(kind, RecordKey::of(key)) + " is no longer declared; it stays scheduled until prune() is called");
      }
    }
  } catch (const StoreError& error) {
    // The scheduler thread waits an outage out, so that is no reason not to start.
    report(Problem::Kind::store_warning, std::string{"the checks at start were left out: "} + error.what());
  }
}

}  // namespace tickwork::detail
