#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tickwork/audit_listener.hpp>
#include <vector>

#include "file.hpp"
#include "ledger.hpp"

namespace tickwork::audit {

/// The files of an audit trail, shared with other threads and processes.
///
/// Byte 0 of the lock file is held for each write. Each node that starts runs holds one more byte for as long as its
/// Trail lives, which tells the others that it will close those runs itself.
class Trail {
 public:
  struct Entry {
    std::string line;
    /// If set, `line` is written only while that run is open, and `otherwise` in its place.
    std::optional<std::uint64_t> closes{};
    std::string otherwise{};
  };

  Trail(const std::filesystem::path& path, const AuditOptions& options);
  ~Trail();

  /// If it throws, the entry waits for a later call.
  void append(Entry entry);

  /// Says that this trail closes the runs of `node`.
  void answer_for(const std::string& node);
  bool answers_for(const std::string& node);
  /// The open runs that no living Trail answers for.
  std::vector<JobRun> orphaned_runs();

 private:
  class Turn;

  void enqueue(Entry entry);
  void flush();
  void follow_path();
  void reopen();
  void end_torn_line(const File& file);
  void write(std::string_view line);
  const Ledger& current_ledger();
  void rotate();
  void delete_old_files(std::size_t keep) const;

  const std::filesystem::path path_;
  const std::filesystem::path ledger_path_;
  const AuditOptions options_;

  std::mutex mutex_;
  std::unique_ptr<File> file_;
  const File lock_;
  /// The size of the file, as of this Trail's last turn.
  std::uint64_t size_ = 0;
  Ledger ledger_;
  std::set<std::string> nodes_;

  std::deque<Entry> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t dropped_ = 0;
  bool last_turn_timed_out_ = false;
};

}  // namespace tickwork::audit
