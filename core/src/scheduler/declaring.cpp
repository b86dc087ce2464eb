// Scheduler: declaring and pruning.

#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "rules/catalog.hpp"
#include "scheduler/batches.hpp"

namespace tickwork {
namespace {

using Declared = decltype(detail::Engine::declared);

Declared declared_by(detail::Engine& engine) {
  const std::lock_guard lock{engine.declared_mutex};
  return engine.declared;
}

/// Comes before the commit, so that a prune on another thread cannot take what is being declared.
void note_declared(detail::Engine& engine, const RecordKey& job, const RecordKey& trigger) {
  const std::lock_guard lock{engine.declared_mutex};
  auto& triggers = engine.declared[job];
  if (trigger) triggers.insert(trigger);
}

DroppedDeclarations find_dropped(detail::Workspace& workspace, const Declared& declared) {
  DroppedDeclarations dropped;
  const auto jobs =
      workspace.scan_all<JobRecord>({.by = Scan::By::owner, .value = RecordKey{workspace.options().name}});
  for (const JobRecord* job : jobs.records) workspace.expect(RecordKind::trigger, job->key());
  for (const JobRecord* job : jobs.records) {
    const auto known = declared.find(job->key());
    if (known == declared.end()) {
      dropped.jobs.push_back(job->key().to_key());
      continue;
    }
    for (const TriggerRecord* trigger : triggers_of(workspace, *job).records) {
      if (trigger->definition->declared && !known->second.contains(trigger->key())) {
        dropped.triggers.push_back(trigger->key().to_key());
      }
    }
  }
  return dropped;
}

}  // namespace

void Scheduler::declare(const JobDetail& job, const Trigger& trigger) {
  const std::pair pair{job, trigger};
  declare_all({&pair, 1});
}

void Scheduler::declare_all(std::span<const std::pair<JobDetail, Trigger>> pairs) {
  const std::vector<detail::PairKeys> keys = detail::check_pairs(pairs);
  for (const auto& pair : keys) note_declared(*engine_, pair.job, pair.trigger);
  const RecordKey declarer{name()};
  engine_->write([&](detail::Workspace& workspace) {
    for (const auto& pair : keys) expect_pair(workspace, pair.job, pair.trigger);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      declare_job(workspace, keys[i].job, pairs[i].first, declarer);
      declare_trigger(workspace, keys[i].job, keys[i].trigger, pairs[i].second);
    }
  });
}

void Scheduler::declare(JobDetail job) {
  job.durable = true;
  check_job(job);
  const RecordKey key = RecordKey::of(job.key);
  note_declared(*engine_, key, {});
  engine_->write([&](detail::Workspace& workspace) { declare_job(workspace, key, job, RecordKey{name()}); });
}

DroppedDeclarations Scheduler::dropped_declarations() const {
  return engine_->committer.read([&](auto& workspace) { return find_dropped(workspace, declared_by(*engine_)); });
}

DroppedDeclarations Scheduler::prune() {
  return engine_->write([&](detail::Workspace& workspace) {
    DroppedDeclarations dropped = find_dropped(workspace, declared_by(*engine_));
    for (const Key& trigger : dropped.triggers) unschedule(workspace, RecordKey::of(trigger));
    for (const Key& job : dropped.jobs) detail::delete_job(workspace, RecordKey::of(job));
    return dropped;
  });
}

}  // namespace tickwork
