#include "sqlite/connection.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <thread>
#include <tickwork/text.hpp>

namespace tickwork::sqlite {

void throw_error(sqlite3* handle) {
  const char* file = sqlite3_db_filename(handle, "main");
  const std::string message = fmt::format("sqlite:{}: {}", printable(file ? file : ""), sqlite3_errmsg(handle));
  if (sqlite3_extended_errcode(handle) == SQLITE_CONSTRAINT_UNIQUE) throw Conflict{message};
  constexpr int primary_code = 0xFF;
  switch (sqlite3_errcode(handle) & primary_code) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_PROTOCOL:
      throw StoreUnavailable{message};
    default:
      throw StoreError{message};
  }
}

Statement prepare(sqlite3* handle, const char* sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v3(handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
    throw_error(handle);
  }
  return Statement{statement};
}

std::string for_table(RecordKind kind, std::string_view sql) {
  return boost::replace_all_copy(std::string{sql}, "@", fmt::format("tickwork_{}", to_string(kind)));
}

Connection::Connection(const std::filesystem::path& path, const SQLiteOptions& options)
    : busy_timeout_{options.busy_timeout.get()} {
  // Even a reader asks for write access, without which SQLite could not remove the -wal and -shm files that it makes.
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI,
                      options.vfs.empty() ? nullptr : options.vfs.c_str());
  handle_.reset(handle);
  if (result != SQLITE_OK) {
    const int cause = sqlite3_system_errno(handle);
    throw StoreError{fmt::format("sqlite:{}: {}{}", printable(path.string()), sqlite3_errmsg(handle),
                                 cause != 0 ? ": " + std::generic_category().message(cause) : "")};
  }
  if (given_.offer_to(handle) != SQLITE_OK) throw_error(handle);
  sqlite3_busy_handler(handle, wait_for_lock, this);
  // With stable plans, a statement is not prepared again when its values change.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);
}

/// SQLite's own handler soon sleeps 100 ms at a time, and would rarely find a gap between a busy scheduler's commits.
int Connection::wait_for_lock(void* self, int waits) {
  auto& connection = *static_cast<Connection*>(self);
  const auto now = std::chrono::steady_clock::now();
  if (waits == 0) connection.waiting_since_ = now;
  if (std::chrono::floor<Duration>(now - connection.waiting_since_) >= connection.busy_timeout_) return 0;
  std::this_thread::sleep_for(Duration{std::min(50 + waits, 500)});
  return 1;
}

sqlite3_stmt* Connection::prepared(RecordKind table, const char* sql) {
  Statement& statement = statements_.at(static_cast<std::size_t>(table))[sql];
  if (!statement) statement = prepare(handle(), for_table(table, sql).c_str());
  return statement.get();
}

std::int64_t Connection::number(const char* sql) {
  Query row = query(sql);
  return row.step() ? row.integer(0) : 0;
}

void Connection::execute(const std::string& sql) {
  if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) throw_error(handle());
}

void Connection::begin_writing() {
  for (;;) {
    query("BEGIN IMMEDIATE").step();
    if (!recent_.begin(number("PRAGMA data_version"))) return;
    const std::int64_t schema = number("PRAGMA schema_version");
    if (std::exchange(unanalysed_schema_, schema) == schema) return;
    if (number("SELECT count(*) FROM sqlite_master WHERE name = 'sqlite_stat1'") == 0) return;
    forget_statistics();
  }
}

/// An ANALYZE of the file while a table of ours was small would have SQLite scan that table however large it grew. The
/// statistics are loaded with the schema, so this is needed only when that has changed. It ends the transaction.
void Connection::forget_statistics() {
  execute("DELETE FROM sqlite_stat1 WHERE tbl GLOB 'tickwork_*'; COMMIT; PRAGMA writable_schema = RESET");
}

void Connection::roll_back() noexcept {
  if (sqlite3_get_autocommit(handle()) == 0) sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace tickwork::sqlite
