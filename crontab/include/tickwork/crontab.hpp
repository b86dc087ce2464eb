#pragma once

/// Users' crontab files, as crontab(5) of Debian and of cronie define them. docs/crontab.md has the details.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/command_job.hpp>
#include <vector>

namespace tickwork {

/// A line that has a command, with the settings above it worked in.
struct CrontabEntry {
  /// From 1.
  std::size_t line = 0;
  /// Its name depends on the line's times and command alone, so equal lines have one name until they are stored.
  JobDetail job;
  /// None for `@reboot`, and for a line that can never fire.
  std::optional<Trigger> trigger;
  bool at_start = false;
};

/// A crontab that has been read, and has no bad line.
class Crontab {
 public:
  static constexpr std::size_t max_bytes = 900'000;
  /// Of one line, and of all the variables that one line sees.
  static constexpr std::size_t max_line_bytes = 65'536;
  static constexpr std::size_t max_entries = 10'000;
  static constexpr std::size_t max_settings = 1000;

  /// Throws InvalidArgument with a line of text for each bad line: "`source`:3: " and what is wrong.
  explicit Crontab(std::string text, std::string_view source = "crontab");

  /// As it was written.
  const std::string& text() const { return text_; }
  const std::vector<CrontabEntry>& entries() const { return entries_; }
  /// What cron accepts, but probably not as its author meant it. Each starts as an error does.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::string text_;
  std::vector<CrontabEntry> entries_;
  std::vector<std::string> warnings_;
};

/// A place for one crontab in a store. It holds the text, and a job for each entry, in the group `name()`.
class StoredCrontab {
 public:
  /// Each table's text is kept by a job in this group, which never runs.
  static constexpr std::string_view text_group = "crontab-text";

  /// The store's own table, "crontab". Its jobs have the type command_job_type. A null clock is the system's.
  explicit StoredCrontab(std::shared_ptr<JobStore> store, std::shared_ptr<Clock> clock = {});
  /// The table "crontab:`file`". Its jobs have that name as their type too, so they run only where it is registered.
  StoredCrontab(std::shared_ptr<JobStore> store, const std::filesystem::path& file, std::shared_ptr<Clock> clock = {});

  const std::string& name() const { return name_; }
  const std::string& job_type() const { return type_; }

  /// None if no table is installed.
  std::optional<std::string> text() const;

  /// Replaces the table. Lines that were there before keep their keys, and with them their history, pause and next
  /// time. The text is stored first and the jobs follow one by one: after a crash, refresh() finishes the work.
  void install(const Crontab& table);
  /// Makes the jobs agree with the stored text.
  void refresh();
  /// Returns whether there was a table.
  bool remove();

  /// Does what cron does when it starts: forgets the times that passed while nothing ran the table, except on lines
  /// that catch up, takes the machine's zone afresh, and makes the `@reboot` lines due. Call it just before
  /// `scheduler.start()`.
  void boot(Scheduler& scheduler);

 private:
  /// It declares under the table's name, so that no application's prune() takes the lines.
  Scheduler make_client() const;

  std::shared_ptr<JobStore> store_;
  std::shared_ptr<Clock> clock_;
  std::string name_;
  std::string type_;
};

/// Whether the job is a line of a stored crontab, or the text of one.
bool belongs_to_crontab(const JobInfo& job);

/// Whether this is the key of a job that only keeps a table's text, and so is not for people to see or act on.
bool is_crontab_text(const Key& job);

class CrontabJobRefused : public Error {
 public:
  using Error::Error;
};

/// Throws CrontabJobRefused if the stored job belongs to a crontab. Deleting or replacing it would last only until the
/// table is next read, or would lose the table.
void refuse_crontab_job(const Scheduler& scheduler, const Key& job);

}  // namespace tickwork
