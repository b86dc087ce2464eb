#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <tickwork/sqlite_job_store.hpp>
#include <tickwork/text.hpp>
#include <tuple>

#include "roster.hpp"
#include "sqlite/fork_guard.hpp"
#include "sqlite/node_file.hpp"
#include "sqlite/queue.hpp"
#include "sqlite/rows.hpp"
#include "sqlite/schema.hpp"
#include "sqlite/writes.hpp"

namespace tickwork {
namespace sqlite {

/// The connections to one file: one that writes, and readers that need not wait for it.
class Database {
 public:
  Database(const std::filesystem::path& path, const SQLiteOptions& options)
      : options_{options},
        writer_{open_checked(std::filesystem::absolute(ForkGuard::checked(path)), options)},
        path_{std::filesystem::canonical(path)},
        nodes{path_} {
    if (options.mode == OpenMode::read_only) give_back(std::move(writer_), Access::read);
  }

  std::string name() const { return "sqlite:" + printable(path_.string()); }

  void check_writable() const {
    if (options_.mode == OpenMode::read_only) throw StoreError{name() + " was opened read-only"};
  }

  std::unique_ptr<Connection> borrow(Access access) {
    fork_guard.check();
    std::unique_lock lock{mutex_};
    if (access == Access::write) {
      check_writable();
      const Duration patience = std::min<Duration>(options_.busy_timeout.get(), std::chrono::hours{24});
      if (!writer_returned_.wait_for(lock, patience, [this] { return writer_ != nullptr; })) {
        throw StoreUnavailable{name() + ": another thread's write is taking too long"};
      }
      return std::move(writer_);
    }
    if (readers_.empty()) {
      lock.unlock();
      return open_reader(path_, options_);
    }
    auto reader = std::move(readers_.back());
    readers_.pop_back();
    return reader;
  }

  void give_back(std::unique_ptr<Connection> connection, Access access) {
    constexpr std::size_t most_idle_readers = 8;
    connection->roll_back();
    const std::lock_guard lock{mutex_};
    if (access == Access::write) {
      writer_ = std::move(connection);
      writer_returned_.notify_one();
    } else if (readers_.size() < most_idle_readers && !connection->is_snapshot()) {
      readers_.push_back(std::move(connection));
    }
  }

  void pass_on(const Hint& hint) {
    bool has_own_node = false;
    watchers->for_each([&](const auto& on_hint) {
      has_own_node = true;
      on_hint(hint);
    });
    // Work that a node here can take up is no reason to wake every other process at each commit.
    if (!has_own_node || hint.due == earliest_time) nodes.touch();
  }

 private:
  SQLiteOptions options_;
  std::mutex mutex_;
  std::condition_variable writer_returned_;
  /// Before the readers, so that it closes last and folds the log into the file.
  std::unique_ptr<Connection> writer_;
  std::vector<std::unique_ptr<Connection>> readers_;
  std::filesystem::path path_;

 public:
  const NodeFile nodes;
  const ForkGuard fork_guard{path_};
  const std::shared_ptr<detail::Watchers> watchers = std::make_shared<detail::Watchers>();
};

/// Writers exclude each other from the start, so nothing that was read can change before the commit.
class FileTransaction final : public Transaction {
 public:
  FileTransaction(Database& database, Access access)
      : database_{database}, access_{access}, connection_{database.borrow(access)} {
    try {
      access == Access::write ? connection_->begin_writing() : void(connection_->query("BEGIN").step());
    } catch (...) {
      end();
      throw;
    }
  }
  ~FileTransaction() override { end(); }

  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override {
    read_records(connection(), ids, found);
  }
  std::vector<StoredRecord> scan(const Scan& scan) override { return scan_records(connection(), scan); }
  std::uint64_t count(RecordKind kind) override { return count_records(connection(), kind); }
  DueWork due(const DueQuery& query) override { return find_due(connection(), query); }
  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override {
    return find_backlog(connection(), now, count_limit);
  }
  std::vector<RunRecord> history(const HistoryQuery& query) override { return read_history(connection(), query); }

  std::uint64_t take_ids(std::size_t count) override {
    const std::uint64_t first = next_id();
    next_id_ = first + count;
    return first;
  }

  void commit(Batch& batch) override {
    write(batch);
    finish(batch.hint);
  }

  void write(const Batch& batch) {
    if (access_ != Access::write) throw StoreError{database_.name() + ": a read transaction cannot commit"};
    write_changes(connection(), batch.changes);
    append_runs(connection(), batch.runs, batch.history_limit);
    if (batch.id_floor > 0) next_id_ = std::max(next_id(), batch.id_floor + 1);
  }

  void finish(const std::optional<Hint>& hint) {
    if (next_id_) connection().query("UPDATE tickwork_meta SET next_id = ?", *next_id_).step();
    sqlite3* handle = connection().handle();
    try {
      connection().query("COMMIT").step();
    } catch (const StoreError& error) {
      // The log may hold the whole commit although it could not be synced.
      if (sqlite3_extended_errcode(handle) == SQLITE_IOERR_FSYNC) throw OutcomeUnknown{error.what()};
      throw;
    }
    connection().recent().note_commit();
    end();
    if (hint) database_.pass_on(*hint);
  }

 private:
  Connection& connection() {
    if (!connection_) throw StoreError{database_.name() + ": the transaction has ended"};
    return *connection_;
  }

  /// It keeps up with the time, so that a file restored from a backup does not repeat ids.
  std::uint64_t next_id() {
    if (next_id_) return *next_id_;
    return std::max(static_cast<std::uint64_t>(connection().number("SELECT next_id FROM tickwork_meta")), first_id());
  }

  void end() {
    if (connection_) database_.give_back(std::move(connection_), access_);
  }

  Database& database_;
  Access access_;
  std::unique_ptr<Connection> connection_;
  std::optional<std::uint64_t> next_id_;
};

struct HintSources final : Registration {
  std::unique_ptr<Registration> this_process;
  std::unique_ptr<Registration> other_processes;
};

}  // namespace sqlite

struct SQLiteJobStore::State : sqlite::Database {
  using Database::Database;
};

SQLiteJobStore::SQLiteJobStore(const std::filesystem::path& path, const SQLiteOptions& options) {
  try {
    state_ = std::make_unique<State>(path, options);
  } catch (const std::filesystem::filesystem_error& error) {
    throw StoreError{fmt::format("sqlite:{}: {}", printable(path.string()), error.code().message())};
  }
}

SQLiteJobStore::~SQLiteJobStore() {
  // Closing the parent's connections in a child could fold and delete the log that the parent writes to.
  if (state_->fork_guard.is_inherited()) std::ignore = state_.release();
}

std::string SQLiteJobStore::name() const { return state_->name(); }

std::unique_ptr<Transaction> SQLiteJobStore::begin(Access access) {
  return std::make_unique<sqlite::FileTransaction>(*state_, access);
}

std::unique_ptr<Registration> SQLiteJobStore::announce(const RecordKey& node) {
  state_->fork_guard.check();
  state_->check_writable();
  return state_->nodes.announce(node);
}

std::optional<bool> SQLiteJobStore::is_present(const RecordKey& node) { return state_->nodes.is_present(node); }

std::unique_ptr<Registration> SQLiteJobStore::watch(const std::function<void(const Hint&)>& on_hint) {
  state_->check_writable();
  auto sources = std::make_unique<sqlite::HintSources>();
  sources->this_process = state_->watchers->add(on_hint);
  sources->other_processes = state_->nodes.watch([on_hint] { on_hint(Hint{}); });
  return sources;
}

void SQLiteJobStore::load(const std::function<bool(Batch&)>& next) {
  sqlite::FileTransaction transaction{*state_, Access::write};
  for (Batch batch; next(batch); batch = {}) {
    try {
      transaction.write(batch);
    } catch (const sqlite::KeyTaken& taken) {
      throw AlreadyExists{fmt::format("{} \"{}\" already exists in {}", to_string(taken.id.kind),
                                      printable(to_string(taken.id.key.to_key())), name())};
    }
  }
  transaction.finish(Hint{});
}

void enqueue(sqlite3* connection, const JobDetail& job, const Trigger& trigger, IfExists if_exists) {
  if (!connection) throw InvalidArgument{"the SQLite connection is null"};
  const std::string request = encode_request(job, trigger, if_exists);
  const sqlite::Statement insert = sqlite::prepare(connection, "INSERT INTO tickwork_inbox (request) VALUES (?)");
  sqlite::Query{insert.get(), std::string_view{request}}.step();
}

}  // namespace tickwork
