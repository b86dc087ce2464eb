#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tickwork/audit_listener.hpp>
#include <tickwork/scheduler.hpp>

namespace tickwork {

/// Makes schedulers from properties: Tickwork's own, and Quartz's common ones. docs/configuration.md lists them.
///
///     auto scheduler = SchedulerFactory::from_file("quartz.properties").make_scheduler();
///
/// Reading throws InvalidArgument, naming the line, for a key that is unknown or asks for what Tickwork does not do,
/// and for a bad value. No message holds a password.
struct SchedulerFactory {
  /// Reads a Java properties file, in UTF-8. Throws Error if it cannot.
  static SchedulerFactory from_file(const std::filesystem::path& path);
  static SchedulerFactory from_properties(const std::map<std::string, std::string>& properties);

  /// Opens the store, and returns a new scheduler that has its listeners and is not started.
  std::unique_ptr<Scheduler> make_scheduler() const;

  /// What the properties said. Change them first for what text cannot say, such as a clock or a logger.
  std::string store_url = "ram:";
  SchedulerOptions options{};
  /// Adds an AuditListener.
  std::optional<std::filesystem::path> audit_path{};
  AuditOptions audit_options{};
  /// Adds a LoggingListener, on `options.logger` if that is set.
  bool logging = false;
};

}  // namespace tickwork
