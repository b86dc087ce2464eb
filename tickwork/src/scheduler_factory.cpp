#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <set>
#include <tickwork/logging_listener.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler_factory.hpp>

#include "keys.hpp"

namespace tickwork {
namespace {

using config::Property;

/// What counts of `properties`, as Quartz reads them: the last of each key, trimmed, with "$@key" replaced by that
/// key's value. A key of the user's own is there only to be referred to. Tickwork's keys come last, and so win.
std::vector<Property> effective(std::vector<Property> properties) {
  std::map<std::string, const Property*> latest;
  for (Property& property : properties) {
    boost::algorithm::trim(property.value, std::locale::classic());
    latest[property.key] = &property;
  }

  std::vector<Property> result;
  std::set<std::string> referred_to;
  for (const Property& property : properties) {
    if (latest.at(property.key) != &property) continue;
    result.push_back(property);
    if (!property.value.starts_with("$@")) continue;
    const auto target = latest.find(property.value.substr(2));
    if (target == latest.end()) throw InvalidArgument{property.place + ": \"$@\" refers to a key that is not set"};
    result.back().value = target->second->value;
    referred_to.insert(target->first);
  }
  std::erase_if(result, [&](const Property& property) {
    return referred_to.contains(property.key) && !config::is_known_key(property.key);
  });
  std::ranges::stable_partition(result,
                                [](const Property& property) { return !property.key.starts_with("tickwork."); });
  return result;
}

SchedulerFactory configured(std::vector<Property> properties) {
  config::Draft draft;
  for (const Property& property : effective(std::move(properties))) config::apply(property, draft);

  const std::string& database =
      draft.needs_database.empty() && !draft.names_ram_store ? draft.suggests_database : draft.needs_database;
  if (!database.empty() && !draft.has_store_url) {
    throw InvalidArgument{database +
                          " asks for a store other than org.quartz.simpl.RAMJobStore, and no tickwork.store names "
                          "one: add a line such as tickwork.store = sqlite:jobs.db, or a postgresql:// URL"};
  }
  SchedulerOptions& options = draft.factory.options;
  if (!draft.has_lease) options.lease = std::max(options.lease.get(), 3 * options.heartbeat.get());
  return std::move(draft.factory);
}

}  // namespace

SchedulerFactory SchedulerFactory::from_file(const std::filesystem::path& path) {
  return configured(config::read_properties(path));
}

SchedulerFactory SchedulerFactory::from_properties(const std::map<std::string, std::string>& properties) {
  std::vector<Property> list;
  list.reserve(properties.size());
  for (const auto& [key, value] : properties) {
    list.push_back({key, value, "properties, entry " + std::to_string(list.size() + 1)});
  }
  return configured(std::move(list));
}

std::unique_ptr<Scheduler> SchedulerFactory::make_scheduler() const {
  auto scheduler = std::make_unique<Scheduler>(open_store(store_url), options);
  if (logging) scheduler->add_listener(std::make_shared<LoggingListener>(options.logger));
  if (audit_path) scheduler->add_listener(std::make_shared<AuditListener>(*audit_path, audit_options));
  return scheduler;
}

}  // namespace tickwork
