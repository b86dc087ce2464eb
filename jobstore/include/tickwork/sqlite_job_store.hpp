#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <tickwork/job_store.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/queries.hpp>

struct sqlite3;

namespace tickwork {

struct SQLiteOptions {
  OpenMode mode = OpenMode::create;
  /// Lets a new store be made inside a database that has other tables, which it switches to WAL mode. Otherwise such a
  /// file is refused, since it is more often a mistyped path.
  bool share_file = false;
  /// How long a call waits for another process's write before it throws StoreUnavailable.
  AnyDuration busy_timeout = std::chrono::seconds{5};
  /// The most memory that the writer keeps pages in.
  std::size_t cache_bytes = std::size_t{32} << 20U;
  /// Writes that would make the file longer than this many pages fail as on a full disk. Zero is no limit.
  std::uint32_t max_pages = 0;
  /// The name of a registered SQLite VFS. Empty is the default one.
  std::string vfs{};
};

/// A store in one SQLite file on a local disk, which any number of processes may share. Every commit is synced.
/// A node lives exactly as long as its process holds a lock in the file PATH-nodes.
class SQLiteJobStore final : public JobStore {
 public:
  /// A new file has mode 0600. One that is damaged, another program's or of a newer format is a StoreError, and is left
  /// as it was.
  explicit SQLiteJobStore(const std::filesystem::path& path, const SQLiteOptions& options = {});
  ~SQLiteJobStore() override;

  std::string name() const override;
  std::unique_ptr<Transaction> begin(Access access) override;
  std::unique_ptr<Registration> announce(const RecordKey& node) override;
  std::optional<bool> is_present(const RecordKey& node) override;
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override;
  void load(const std::function<bool(Batch&)>& next) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Puts a job in the inbox of the store that `connection` is open on, as part of that connection's transaction: the job
/// exists exactly if that commits. A started scheduler takes it up within its poll interval, and a delay counts from
/// then.
void enqueue(sqlite3* connection, const JobDetail& job, const Trigger& trigger, IfExists if_exists = IfExists::fail);

}  // namespace tickwork
