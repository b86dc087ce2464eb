#pragma once

#include <sqlite3.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tickwork/record_codec.hpp>
#include <tickwork/sqlite_job_store.hpp>

#include "sqlite/recent_records.hpp"
#include "sqlite/row_buffer.hpp"

namespace tickwork::sqlite {

/// Throws the StoreError that fits the connection's last result, naming its file.
[[noreturn]] void throw_error(sqlite3* handle);

struct Finalizer {
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, Finalizer>;

Statement prepare(sqlite3* handle, const char* sql);

inline std::int64_t clamped(std::uint64_t number) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(number, INT64_MAX));
}

/// A value to bind, or else NULL.
template <class T>
std::optional<T> only_if(bool present, T value) {
  return present ? std::optional{value} : std::nullopt;
}

/// One use of a prepared statement. The texts that are bound must outlive it.
class Query {
 public:
  template <class... Values>
  explicit Query(sqlite3_stmt* statement, const Values&... values) : statement_{statement} {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }
  ~Query() { sqlite3_reset(statement_); }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;

  /// Returns whether there is a row.
  bool step() {
    const int result = sqlite3_step(statement_);
    if (result != SQLITE_ROW && result != SQLITE_DONE) throw_error(sqlite3_db_handle(statement_));
    return result == SQLITE_ROW;
  }

  std::int64_t integer(int column) const { return sqlite3_column_int64(statement_, column); }
  TimePoint time(int column) const { return TimePoint{Duration{integer(column)}}; }
  /// Valid until the next step.
  std::string_view text(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return bytes ? std::string_view{bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))} : "";
  }

 private:
  void check(int result) const {
    if (result != SQLITE_OK) throw_error(sqlite3_db_handle(statement_));
  }
  void bind(int index, std::integral auto number) {
    check(sqlite3_bind_int64(statement_, index, static_cast<std::int64_t>(number)));
  }
  void bind(int index, TimePoint time) { bind(index, time.time_since_epoch().count()); }
  void bind(int index, std::string_view text) {
    check(sqlite3_bind_text64(statement_, index, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                              SQLITE_UTF8));
  }
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    value ? bind(index, *value) : check(sqlite3_bind_null(statement_, index));
  }

  sqlite3_stmt* statement_;
};

/// One connection, with its prepared statements and its codec. For one thread at a time.
class Connection {
 public:
  /// Takes an absolute path, or a "file:" URI.
  Connection(const std::filesystem::path& path, const SQLiteOptions& options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// `sql` must be a literal: it is prepared once, and known again by its address. Each "@" in it stands for `table`.
  template <class... Values>
  Query query(RecordKind table, const char* sql, const Values&... values) {
    return Query{prepared(table, sql), values...};
  }
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    return Query{prepared(RecordKind::job, sql), values...};
  }
  /// Calls `add(buffer, i)` for each of `count` items, and `use(buffer, first)` to run a statement on `tickwork_given`
  /// whenever that is full, and at the end. `first` is the item that the portion began with.
  void in_portions(std::size_t count, const auto& add, const auto& use) {
    for (std::size_t next = 0; next < count;) {
      const std::size_t first = next;
      given_.clear();
      while (next < count && !given_.is_full()) add(given_, next++);
      if (!given_.empty()) use(given_, first);
    }
  }
  /// The first column of the first row, or zero.
  std::int64_t number(const char* sql);
  /// For statements that run once.
  void execute(const std::string& sql);
  /// Begins a write transaction.
  void begin_writing();
  /// Ends any transaction that is open.
  void roll_back() noexcept;

  /// Whether it takes the file for one that nobody writes. It then serves for one transaction only.
  bool is_snapshot() const { return sqlite3_uri_boolean(sqlite3_db_filename(handle(), "main"), "immutable", 0) != 0; }

  sqlite3* handle() const { return handle_.get(); }
  RecordCodec& codec() { return codec_; }
  RecentRecords& recent() { return recent_; }

 private:
  struct Closer {
    void operator()(sqlite3* handle) const { sqlite3_close(handle); }
  };

  sqlite3_stmt* prepared(RecordKind table, const char* sql);
  void forget_statistics();
  static int wait_for_lock(void* self, int waits);

  Duration busy_timeout_;
  std::chrono::steady_clock::time_point waiting_since_;
  RowBuffer given_;
  std::unique_ptr<sqlite3, Closer> handle_;
  std::array<boost::unordered_flat_map<const char*, Statement>, record_kinds.size()> statements_;
  RecordCodec codec_;
  RecentRecords recent_;
  /// The schema's version when forget_statistics() last ran.
  std::int64_t unanalysed_schema_ = -1;
};

/// `sql` with the name of the kind's table in place of each "@".
std::string for_table(RecordKind kind, std::string_view sql);

}  // namespace tickwork::sqlite
