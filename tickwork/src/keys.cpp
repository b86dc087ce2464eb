// Every key that SchedulerFactory takes, and what it does.

#include "keys.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <tickwork/parse_time.hpp>
#include <tickwork/text.hpp>

namespace tickwork::config {
namespace {

using Setter = void (*)(Draft&, const Property&);

/// A stray backslash joins the next line to a value, so only a plain word is sure to hold no password.
std::string not_this(const Property& property) {
  const bool plain = property.value.size() <= 80 && property.value.find_first_of("=:@/ \t") == std::string::npos;
  if (property.value.starts_with('"')) return ", without quotes";
  if (plain) return fmt::format(", not \"{}\"", printable(property.value));
  return property.value.find('#') == std::string::npos ? "" : "; a comment needs a line of its own";
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool to_flag(const Property& property) {
  const std::string word = lower_case(property.value);
  if (word != "true" && word != "false") throw InvalidArgument{"must be true or false" + not_this(property)};
  return word == "true";
}

std::size_t to_count(const Property& property, std::size_t least) {
  const char* end = property.value.data() + property.value.size();
  std::size_t count = 0;
  const auto [stop, error] = std::from_chars(property.value.data(), end, count);
  if (error != std::errc{} || stop != end || count < least) {
    throw InvalidArgument{fmt::format("must be a whole number, {} or more{}", least, not_this(property))};
  }
  return count;
}

AnyDuration to_milliseconds(const Property& property) {
  return std::chrono::duration<std::size_t, std::milli>{to_count(property, 1)};
}

AnyDuration to_duration(const Property& property) {
  try {
    if (const Duration duration = parse_duration(property.value); duration > Duration::zero()) return duration;
  } catch (const InvalidArgument&) {
    // Its message quotes the value.
  }
  throw InvalidArgument{"must be a positive duration with its unit, such as 30s or 5m" + not_this(property)};
}

const std::string& to_text(const Property& property) {
  if (property.value.empty()) throw InvalidArgument{"has no value"};
  if (property.value.starts_with('"') || property.value.starts_with('\'')) {
    throw InvalidArgument{"must be written without quotes"};
  }
  return property.value;
}

/// A path or URL, which would lead somewhere else with a comment as part of it.
const std::string& to_location(const Property& property) {
  if (property.value.find(" #") != std::string::npos || property.value.find("\t#") != std::string::npos) {
    throw InvalidArgument{"ends in a comment, which needs a line of its own"};
  }
  return to_text(property);
}

std::string cited(const Property& property) { return property.place + ": " + printable(property.key); }

void ignore(Draft& /*draft*/, const Property& /*property*/) {}

void set_name(Draft& draft, const Property& property) {
  if (!is_utf8(property.value)) throw InvalidArgument{"is not UTF-8: save the file as UTF-8, or write \\uXXXX"};
  draft.factory.options.name = to_text(property);
}

void set_threads(Draft& draft, const Property& property) { draft.factory.options.threads = to_count(property, 1); }

void set_store_url(Draft& draft, const Property& property) {
  if (to_location(property).starts_with("jdbc:")) {
    throw InvalidArgument{"is a JDBC URL: write postgresql://user:password@host/database or sqlite:PATH"};
  }
  draft.factory.store_url = property.value;
  draft.has_store_url = true;
}

void set_lease(Draft& draft, const Property& property) {
  draft.factory.options.lease = to_duration(property);
  draft.has_lease = true;
}

void set_store_class(Draft& draft, const Property& property) {
  draft.names_ram_store = to_text(property) == "org.quartz.simpl.RAMJobStore" || property.value == "RAMJobStore";
  if (!draft.names_ram_store) draft.needs_database = cited(property);
}

void set_clustered(Draft& draft, const Property& property) {
  if (to_flag(property)) draft.needs_database = cited(property);
}

void note_database(Draft& draft, const Property& property) { draft.suggests_database = cited(property); }

void check_pool_class(Draft& /*draft*/, const Property& property) {
  if (property.value == "org.quartz.simpl.SimpleThreadPool" || property.value == "SimpleThreadPool") return;
  throw InvalidArgument{"must be org.quartz.simpl.SimpleThreadPool" + not_this(property) +
                        "; for a pool of your own, set SchedulerOptions::executor"};
}

void add_plugin(Draft& draft, const Property& property) {
  if (property.value.starts_with("org.quartz.plugins.history.Logging")) {
    draft.factory.logging = true;
  } else if (property.value != "org.quartz.plugins.management.ShutdownHookPlugin") {
    throw InvalidArgument{"names a Java plug-in that has no counterpart: declare jobs and add listeners in code"};
  }
}

void refuse_remote(Draft& /*draft*/, const Property& property) {
  if (to_flag(property)) throw InvalidArgument{"must be false: a client opens the same store, and is never started"};
}

void refuse_transaction(Draft& /*draft*/, const Property& property) {
  if (to_flag(property)) throw InvalidArgument{"must be false: a job opens its own transactions"};
}

void refuse_interrupt(Draft& /*draft*/, const Property& property) {
  if (to_flag(property)) throw InvalidArgument{"must be false: call Scheduler::shutdown(grace) to stop running jobs"};
}

void refuse_listener(Draft& /*draft*/, const Property& /*property*/) {
  throw InvalidArgument{"names a Java listener: call Scheduler::add_listener"};
}

void refuse_context(Draft& /*draft*/, const Property& /*property*/) {
  throw InvalidArgument{"has no counterpart: give jobs what they need through Scheduler::register_job's factory"};
}

struct Rule {
  /// "*" stands for any text. The first rule that matches counts.
  std::string pattern;
  Setter set;
};

std::vector<Rule> own_rules() {
  using P = const Property&;
  return {
      {"tickwork.store", set_store_url},
      {"tickwork.name", set_name},
      {"tickwork.threads", set_threads},
      {"tickwork.misfire_threshold", [](Draft& d, P p) { d.factory.options.misfire_threshold = to_duration(p); }},
      {"tickwork.history_limit", [](Draft& d, P p) { d.factory.options.history_limit = to_count(p, 0); }},
      {"tickwork.failure_limit", [](Draft& d, P p) { d.factory.options.failure_limit = to_count(p, 0); }},
      {"tickwork.poll_interval", [](Draft& d, P p) { d.factory.options.poll_interval = to_duration(p); }},
      {"tickwork.heartbeat", [](Draft& d, P p) { d.factory.options.heartbeat = to_duration(p); }},
      {"tickwork.lease", set_lease},
      {"tickwork.distrust_early_clock", [](Draft& d, P p) { d.factory.options.distrust_early_clock = to_flag(p); }},
      {"tickwork.distrust_clock_jumps", [](Draft& d, P p) { d.factory.options.distrust_clock_jumps = to_flag(p); }},
      {"tickwork.logging", [](Draft& d, P p) { d.factory.logging = to_flag(p); }},
      {"tickwork.audit.path", [](Draft& d, P p) { d.factory.audit_path = to_location(p); }},
      {"tickwork.audit.include_data", [](Draft& d, P p) { d.factory.audit_options.include_data = to_flag(p); }},
      {"tickwork.audit.rotate_bytes", [](Draft& d, P p) { d.factory.audit_options.rotate_bytes = to_count(p, 1); }},
      {"tickwork.audit.keep_files", [](Draft& d, P p) { d.factory.audit_options.keep_files = to_count(p, 0); }},
  };
}

std::vector<Rule> all_rules() {
  std::vector<Rule> rules = own_rules();
  const auto add = [&](const std::string& prefix, std::initializer_list<const char*> names, Setter set) {
    for (const char* name : names) rules.push_back({"org.quartz." + prefix + name, set});
  };
  add("scheduler.", {"instanceName"}, set_name);
  add("scheduler.", {"rmi.export", "rmi.proxy", "jmx.proxy"}, refuse_remote);
  add("scheduler.", {"wrapJobExecutionInUserTransaction"}, refuse_transaction);
  add("scheduler.", {"interruptJobsOnShutdown", "interruptJobsOnShutdownWithWait"}, refuse_interrupt);
  add("scheduler.",
      {"instanceId",
       "instanceIdGenerator.*",
       "threadName",
       "makeSchedulerThreadDaemon",
       "idleWaitTime",
       "threadsInheritContextClassLoaderOfInitializer",
       "dbFailureRetryInterval",
       "classLoadHelper.class",
       "jobFactory.*",
       "userTransactionURL",
       "skipUpdateCheck",
       "batchTriggerAcquisitionMaxCount",
       "batchTriggerAcquisitionFireAheadTimeWindow",
       "jmx.export",
       "jmx.objectName",
       "jmx.proxy.*",
       "rmi.registryHost",
       "rmi.registryPort",
       "rmi.serverPort",
       "rmi.createRegistry",
       "rmi.bindName"},
      ignore);

  add("threadPool.", {"class"}, check_pool_class);
  add("threadPool.", {"threadCount"}, set_threads);
  add("threadPool.",
      {"threadPriority", "threadNamePrefix", "makeThreadsDaemons", "threadsInheritGroupOfInitializingThread",
       "threadsInheritContextClassLoaderOfInitializingThread"},
      ignore);

  add("jobStore.", {"class"}, set_store_class);
  add("jobStore.", {"isClustered"}, set_clustered);
  add("jobStore.", {"misfireThreshold"},
      [](Draft& draft, const Property& ms) { draft.factory.options.misfire_threshold = to_milliseconds(ms); });
  add("jobStore.", {"clusterCheckinInterval"},
      [](Draft& draft, const Property& ms) { draft.factory.options.heartbeat = to_milliseconds(ms); });
  add("jobStore.",
      {"driverDelegateClass",
       "driverDelegateInitString",
       "dataSource",
       "nonManagedTXDataSource",
       "tablePrefix",
       "useProperties",
       "useDBLocks",
       "maxMisfiresToHandleAtATime",
       "dontSetAutoCommitFalse",
       "selectWithLockSQL",
       "dontSetNonManagedTXConnectionAutoCommitFalse",
       "txIsolationLevelSerializable",
       "txIsolationLevelReadCommitted",
       "acquireTriggersWithinLock",
       "lockOnInsert",
       "lockHandler.*",
       "doubleCheckLockMisfireHandler",
       "dbRetryInterval",
       "makeThreadsDaemons",
       "threadsInheritInitializersClassLoadContext"},
      note_database);
  add("", {"dataSource.*"}, note_database);

  add("", {"plugin.*.class"}, add_plugin);
  add("", {"plugin.*", "threadExecutor.*", "managementRESTService.*"}, ignore);
  add("", {"jobListener.*", "triggerListener.*"}, refuse_listener);
  add("", {"context.key.*"}, refuse_context);
  return rules;
}

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all = all_rules();
  return all;
}

const Rule* rule_for(const std::string& key) {
  const auto found = std::ranges::find_if(
      rules(), [&](const Rule& rule) { return ::fnmatch(rule.pattern.c_str(), key.c_str(), 0) == 0; });
  return found == rules().end() ? nullptr : &*found;
}

/// How many letters must be added, dropped or changed for `key` to match `pattern`, whatever their case.
std::size_t edits_between(const std::string& key, const std::string& pattern) {
  std::vector<std::size_t> row(key.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char wanted : lower_case(pattern)) {
    const std::size_t step = wanted == '*' ? 0 : 1;
    std::size_t diagonal = std::exchange(row[0], row[0] + step);
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t changed = diagonal + (key[i - 1] == wanted ? 0 : step);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + step, row[i - 1] + step}));
    }
  }
  return row.back();
}

[[noreturn]] void throw_unknown(const Property& property) {
  const std::string key = lower_case(to_utf8(property.key, 200));
  // A name that is right but for its prefix, or for want of one, is near too.
  const auto distance = [&](const Rule& rule) {
    const bool same_name = lower_case(rule.pattern).ends_with('.' + key.substr(key.rfind('.') + 1));
    return std::min(edits_between(key, rule.pattern), same_name ? std::size_t{3} : SIZE_MAX);
  };
  const Rule& nearest = *std::ranges::min_element(rules(), {}, distance);
  const bool is_near = distance(nearest) <= 3 || key.starts_with("org.quartz.") || key.starts_with("tickwork.");
  if (!is_near) {
    // It is not quoted: it could be the rest of a password, on a line of its own.
    throw InvalidArgument{property.place + R"(: unknown key; keys begin with "tickwork." or "org.quartz.")"};
  }
  throw InvalidArgument{fmt::format(R"({}: unknown key "{}"; the nearest is "{}")", property.place,
                                    printable(to_utf8(property.key, 200)), nearest.pattern)};
}

}  // namespace

bool is_known_key(const std::string& key) { return rule_for(key) != nullptr; }

void apply(const Property& property, Draft& draft) {
  const Rule* rule = rule_for(property.key);
  if (!rule) throw_unknown(property);
  try {
    rule->set(draft, property);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{cited(property) + ' ' + error.what()};
  }
}

}  // namespace tickwork::config
