// Scheduler: the calls that change jobs, triggers, calendars, limits and runs.

#include <fmt/core.h>

#include <tickwork/limits.hpp>
#include <tickwork/scheduler.hpp>

#include "engine/engine.hpp"
#include "rules/calendars.hpp"
#include "rules/catalog.hpp"
#include "rules/claiming.hpp"
#include "rules/ending.hpp"
#include "rules/gates.hpp"
#include "scheduler/batches.hpp"
#include "scheduler/keys.hpp"

namespace tickwork {
namespace {

using detail::check_batch_size;
using detail::check_pairs;
using detail::checked_key;
using detail::checked_name;
using detail::PairKeys;
using detail::Workspace;

/// Whoever takes a taken key for an error expects it to be free.
Guess guess_for(IfExists if_exists) { return if_exists == IfExists::fail ? Guess::absence : Guess::time; }

std::vector<Removal> remove_each(detail::Engine& engine, const std::vector<Key>& keys,
                                 Removal (*remove)(Workspace&, const RecordKey&)) {
  check_batch_size(keys.size());
  std::vector<RecordKey> checked;
  checked.reserve(keys.size());
  for (const Key& key : keys) checked.push_back(checked_key(key));
  return engine.write([&](Workspace& workspace) {
    for (const RecordKey& key : checked) expect_pair(workspace, key, key);
    for (const RecordKey& key : checked) {
      const auto* trigger = workspace.find_readable<TriggerRecord>(key);
      if (trigger) workspace.expect(RecordKind::job, trigger->job);
    }
    std::vector<Removal> answers;
    answers.reserve(checked.size());
    for (const RecordKey& key : checked) answers.push_back(remove(workspace, key));
    return answers;
  });
}

/// Calls `remove` with the key of each record of a kind, a page to a commit.
void remove_all(detail::Engine& engine, RecordKind kind, const auto& remove) {
  Scan scan{.kind = kind};
  do {
    scan.after = engine.write([&](Workspace& workspace) {
      auto page = workspace.scan_any(scan);
      page.records.insert(page.records.end(), page.damaged.begin(), page.damaged.end());
      for (const Record* record : page.records) expect_pair(workspace, record->key(), record->key());
      for (const Record* record : page.records) remove(workspace, record->key());
      return page.next;
    });
  } while (scan.after);
}

}  // namespace

std::optional<TimePoint> Scheduler::schedule_job(const JobDetail& job, const Trigger& trigger, IfExists if_exists) {
  check_job(job);
  const RecordKey key = RecordKey::of(job.key);
  engine_->store->prefetch(key);
  const RecordKey trigger_key = detail::key_of(trigger, key);
  const auto put = [&](Workspace& workspace) {
    return detail::visible_next(put_pair(workspace, key, job, trigger_key, trigger, if_exists));
  };
  return engine_->write(put, guess_for(if_exists));
}

void Scheduler::schedule_jobs(std::span<const std::pair<JobDetail, Trigger>> pairs, IfExists if_exists) {
  const std::vector<PairKeys> keys = check_pairs(pairs);
  const auto put = [&](Workspace& workspace) {
    for (const PairKeys& pair : keys) expect_pair(workspace, pair.job, pair.trigger);
    std::vector<bool> stored(pairs.size());
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [job, trigger] = pairs[i];
      if (keys[i].first_use == i) {
        stored[i] = put_pair(workspace, keys[i].job, job, keys[i].trigger, trigger, if_exists) != nullptr;
      } else if (stored[keys[i].first_use]) {
        put_trigger(workspace, keys[i].job, keys[i].trigger, trigger, if_exists);
      }
    }
  };
  engine_->write(put, guess_for(if_exists));
}

void Scheduler::add_job(JobDetail job, IfExists if_exists) {
  job.durable = true;
  check_job(job);
  engine_->write([&](Workspace& workspace) { put_job(workspace, RecordKey::of(job.key), job, if_exists); });
}

std::optional<TimePoint> Scheduler::add_trigger(const Key& job, const Trigger& trigger, IfExists if_exists) {
  const RecordKey key = checked_key(job);
  const RecordKey trigger_key = detail::key_of(trigger, key);
  return engine_->write([&](Workspace& workspace) {
    expect_pair(workspace, key, trigger_key);
    return detail::visible_next(put_trigger(workspace, key, trigger_key, trigger, if_exists));
  });
}

std::optional<TimePoint> Scheduler::reschedule_job(const Key& trigger_key, const Trigger& trigger) {
  const RecordKey key = checked_key(trigger_key);
  return engine_->write(
      [&](Workspace& workspace) { return detail::visible_next(&reschedule(workspace, key, trigger)); });
}

Key Scheduler::trigger_job(const Key& job, const JobData& data) {
  const RecordKey key = checked_key(job);
  check_size("the trigger's data", data);
  return engine_->write([&](Workspace& workspace) {
    const auto& record = workspace.get<JobRecord>(key);
    const TriggerRecord& trigger = add_one_shot(workspace, record, workspace.next_key(detail::manual_group), data);
    workspace.changed(ScheduleChange::Kind::job_triggered, &trigger);
    return trigger.key().to_key();
  });
}

Removal Scheduler::unschedule_job(const Key& trigger) {
  const RecordKey key = checked_key(trigger);
  engine_->store->prefetch(key);
  return engine_->write([&](Workspace& workspace) { return unschedule(workspace, key); });
}

Removal Scheduler::delete_job(const Key& job) {
  const RecordKey key = checked_key(job);
  engine_->store->prefetch(key);
  return engine_->write([&](Workspace& workspace) { return detail::delete_job(workspace, key); });
}

std::vector<Removal> Scheduler::unschedule_jobs(const std::vector<Key>& triggers) {
  return remove_each(*engine_, triggers, detail::unschedule);
}

std::vector<Removal> Scheduler::delete_jobs(const std::vector<Key>& jobs) {
  return remove_each(*engine_, jobs, detail::delete_job);
}

void Scheduler::clear() {
  remove_all(*engine_, RecordKind::job, detail::delete_job);
  remove_all(*engine_, RecordKind::calendar, detail::delete_calendar);
}

std::size_t Scheduler::interrupt(const Key& job) {
  const RecordKey key = checked_key(job);
  return engine_->write([&](Workspace& workspace) {
    std::size_t runs = 0;
    for (const FiringRecord* firing : claimed_firings(workspace)) {
      if (firing->job != key) continue;
      request_stop(workspace, *firing);
      ++runs;
    }
    return runs;
  });
}

bool Scheduler::interrupt_firing(const std::string& fire_id) {
  const RecordKey key = checked_name("the fire id", fire_id);
  return engine_->write([&](Workspace& workspace) {
    const auto* firing = workspace.find<FiringRecord>(key);
    if (firing) request_stop(workspace, *firing);
    return firing && firing->node;
  });
}

void Scheduler::retry(const std::string& fire_id) {
  const RecordKey key = checked_name("the fire id", fire_id);
  engine_->write([&](Workspace& workspace) { retry_failure(workspace, key); });
}

void Scheduler::add_calendar(const std::string& name, std::shared_ptr<const Calendar> calendar, IfExists if_exists) {
  const RecordKey key = checked_name("the calendar's name", name);
  if (!calendar) throw InvalidArgument{detail::label(RecordKind::calendar, key) + " is null"};
  engine_->write([&](Workspace& workspace) { put_calendar(workspace, key, calendar, if_exists); });
}

bool Scheduler::delete_calendar(const std::string& name) {
  const RecordKey key = checked_name("the calendar's name", name);
  return engine_->write([&](Workspace& workspace) { return detail::delete_calendar(workspace, key); });
}

void Scheduler::set_concurrency_limit(const std::string& name, std::size_t runs) {
  constexpr std::size_t most_runs = 100'000;
  check_name("the limit's name", name);
  if (runs < 1 || runs > most_runs) {
    throw InvalidArgument{
        fmt::format("the limit \"{}\" must be from 1 to {}, and not {}", printable(name), most_runs, runs)};
  }
  engine_->write([&](Workspace& workspace) { set_limit(workspace, name, static_cast<std::uint32_t>(runs)); });
}

}  // namespace tickwork
