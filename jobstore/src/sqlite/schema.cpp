#include "sqlite/schema.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <boost/algorithm/string/replace.hpp>
#include <thread>
#include <tickwork/text.hpp>

namespace tickwork::sqlite {
namespace {

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

constexpr std::string_view record_table = R"(
  CREATE TABLE @ (
    id INTEGER PRIMARY KEY,
    key_group TEXT NOT NULL, key_name TEXT NOT NULL,
    owner_group TEXT, owner_name TEXT, calendar TEXT,
    gate TEXT, type TEXT, rank INTEGER, due INTEGER,
    definition TEXT NOT NULL, state TEXT NOT NULL);
  CREATE UNIQUE INDEX @_key ON @ (key_group, key_name);)";
constexpr std::string_view owner_index =
    "CREATE INDEX @_owner ON @ (owner_group, owner_name, key_group, key_name) WHERE owner_name IS NOT NULL;";
/// Claims come and go with every run, are few, and are seldom looked for. So this one is the cheapest to keep up.
constexpr std::string_view claims_index = "CREATE INDEX @_owner ON @ (id) WHERE owner_name IS NOT NULL;";
constexpr std::string_view calendar_index =
    "CREATE INDEX @_calendar ON @ (calendar, key_group, key_name) WHERE calendar IS NOT NULL;";
constexpr std::string_view queue_index = "CREATE INDEX @_queue ON @ (gate, type, rank, due) WHERE gate IS NOT NULL;";
constexpr std::string_view other_tables = R"(
  CREATE TABLE tickwork_meta (format INTEGER NOT NULL, next_id INTEGER NOT NULL, last_run INTEGER NOT NULL);
  CREATE TABLE tickwork_inbox (id INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0), request TEXT NOT NULL);
  CREATE TABLE tickwork_history (
    id INTEGER PRIMARY KEY,
    job_group TEXT NOT NULL, job_name TEXT NOT NULL, outcome TEXT NOT NULL, end_time INTEGER NOT NULL,
    run TEXT NOT NULL);)";

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view why) {
  throw StoreError{fmt::format("sqlite:{}: {}", printable(path.string()), why)};
}

std::string schema() {
  std::string sql{other_tables};
  for (const RecordKind kind : record_kinds) {
    if (kind != RecordKind::request) sql += for_table(kind, record_table);
  }
  for (const RecordKind kind : {RecordKind::job, RecordKind::trigger}) sql += for_table(kind, owner_index);
  sql += for_table(RecordKind::firing, claims_index);
  for (const RecordKind kind : {RecordKind::trigger, RecordKind::firing}) sql += for_table(kind, queue_index);
  sql += for_table(RecordKind::trigger, calendar_index);
  return sql + fmt::format("INSERT INTO tickwork_meta VALUES ({}, {}, 0);", format_version, first_id());
}

/// Returns the size of the file.
std::uintmax_t find_or_make_file(const std::filesystem::path& path, OpenMode mode) {
  // Unlike open and close, mknod cannot drop the locks that SQLite holds on the file for another thread.
  if (mode == OpenMode::create && ::mknod(path.c_str(), S_IFREG | owner_only, 0) != 0 && errno != EEXIST) {
    const int cause = errno;
    if (!std::filesystem::exists(path)) refuse(path, "it cannot be made: " + std::generic_category().message(cause));
  }
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse(path, "there is no store here: " + error.message());
  return size;
}

std::filesystem::path log_of(const Connection& connection) {
  return sqlite3_filename_wal(sqlite3_db_filename(connection.handle(), "main"));
}

bool is_read_only(const Connection& connection) { return sqlite3_db_readonly(connection.handle(), "main") == 1; }

std::string snapshot_uri(std::string path) {
  for (const char special : {'%', '?', '#'}) {
    boost::replace_all(path, std::string(1, special), fmt::format("%{:02X}", int{special}));
  }
  return "file://" + path + "?immutable=1";
}

/// Closing the last connection folds a log that a crash left into the file. Only a store's writer may do that.
void spare_old_log(Connection& connection) {
  std::error_code missing;
  const bool has_log = std::filesystem::file_size(log_of(connection), missing) > 0 && !missing;
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);
}

/// Throws for anything but a store of this format, or a database in which one may be made.
bool holds_store(Connection& connection, const std::filesystem::path& path, const SQLiteOptions& options) {
  Query tables = connection.query("SELECT count(*), total(name = 'tickwork_meta') FROM sqlite_master");
  tables.step();
  if (tables.integer(1) == 0) {
    if (tables.integer(0) > 0 && !options.share_file) {
      refuse(path, "it is another program's database; to keep a store in it, set SQLiteOptions::share_file");
    }
    if (options.mode != OpenMode::create) refuse(path, "it holds no store");
    return false;
  }
  const std::int64_t format = connection.number("SELECT format FROM tickwork_meta");
  if (format > format_version) {
    refuse(path, fmt::format("it has format {}, which is newer than this program's {}", format, format_version));
  }
  if (format != format_version) refuse(path, "it is damaged: it has no format version");
  return true;
}

/// SQLite does not wait for the lock that this needs.
void switch_to_wal(Connection& connection, const std::filesystem::path& path, Duration timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    try {
      Query mode = connection.query("PRAGMA journal_mode = WAL");
      if (mode.step() && mode.text(0) == "wal") return;
      refuse(path, "its file system does not allow a write-ahead log");
    } catch (const StoreUnavailable&) {
      if (std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start) >= timeout) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
}

}  // namespace

std::unique_ptr<Connection> open_checked(const std::filesystem::path& path, const SQLiteOptions& options) {
  const std::uintmax_t size = find_or_make_file(path, options.mode);
  auto connection =
      options.mode == OpenMode::read_only ? open_reader(path, options) : std::make_unique<Connection>(path, options);
  if (options.mode != OpenMode::read_only && is_read_only(*connection)) refuse(path, "it is read-only for this user");
  spare_old_log(*connection);
  const bool exists = holds_store(*connection, path, options);
  // SQLite takes one byte for an empty database, and fills a last page that was cut short with zeros.
  if (size % static_cast<std::uintmax_t>(connection->number("PRAGMA page_size")) != 0) {
    refuse(path, "it is not a store, or was cut short");
  }
  if (options.mode == OpenMode::read_only) return connection;

  if (size == 0) ::chmod(path.c_str(), owner_only);
  connection->execute("PRAGMA synchronous = FULL");
  switch_to_wal(*connection, path, options.busy_timeout.get());
  if (!exists) {
    connection->execute("BEGIN IMMEDIATE");
    if (!holds_store(*connection, path, options)) connection->execute(schema());
    connection->execute("COMMIT");
  }
  sqlite3_db_config(connection->handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  // A longer log than SQLite's default lets a checkpoint write each hot page once for many commits.
  connection->execute(
      fmt::format("PRAGMA cache_size = -{}; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;"
                  "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY",
                  options.cache_bytes / 1024));
  if (options.max_pages > 0) connection->execute(fmt::format("PRAGMA max_page_count = {}", options.max_pages));
  return connection;
}

std::unique_ptr<Connection> open_reader(const std::filesystem::path& path, const SQLiteOptions& options) {
  auto connection = std::make_unique<Connection>(path, options);
  // SQLite would make -wal and -shm files that this reader could not remove, and that would lock out the next writer.
  if (std::error_code ignored; is_read_only(*connection) && !std::filesystem::exists(log_of(*connection), ignored)) {
    connection = std::make_unique<Connection>(snapshot_uri(path.string()), options);
  }
  spare_old_log(*connection);
  connection->execute("PRAGMA query_only = ON");
  return connection;
}

}  // namespace tickwork::sqlite
