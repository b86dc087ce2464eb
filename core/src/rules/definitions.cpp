#include "rules/definitions.hpp"

#include <tuple>

namespace tickwork::detail {

bool same_definition(const JobDetail& a, const JobDetail& b) {
  const auto fields = [](const JobDetail& job) {
    // Naming every member makes a new one a compile error here.
    const auto& [key, type, data, description, durable, non_concurrent, at_most_once, saves_data, if_running, retry,
                 timeout, limit, follow_ups] = job;
    return std::tie(type, description, durable, non_concurrent, at_most_once, saves_data, if_running, retry, timeout,
                    limit, follow_ups);
  };
  return fields(a) == fields(b);
}

Ref<const JobDefinition> DefinitionCache::job(const JobDetail& detail, const RecordKey& declared_by) {
  auto& cached = jobs_[std::hash<std::string>{}(detail.type) % size];
  if (!cached || cached->declared_by != declared_by || !same_definition(cached->detail, detail)) {
    cached = make_ref<JobDefinition>(detail, declared_by);
  }
  return cached;
}

Ref<const TriggerDefinition> DefinitionCache::trigger(const Timing& timing, const Handling& handling,
                                                      const RecordKey& type, bool declared) {
  const std::size_t hash = type.hash() + static_cast<std::size_t>(handling.priority) * 3 +
                           static_cast<std::size_t>(timing.schedule->recurrence());
  auto& cached = triggers_[hash % size];
  const auto is_alike = [&](const TriggerDefinition& other) {
    return other.type == type && other.declared == declared && other.handling == handling && other.timing == timing &&
           (other.timing.schedule == timing.schedule ||
            other.timing.schedule->resolved() == timing.schedule->resolved());
  };
  if (!cached || !is_alike(*cached)) cached = make_ref<TriggerDefinition>(timing, handling, type, declared);
  return cached;
}

}  // namespace tickwork::detail
