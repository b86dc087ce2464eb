#pragma once

#include <absl/container/flat_hash_map.h>
#include <libpq-fe.h>

#include <functional>
#include <memory>
#include <vector>

#include "postgres/settings.hpp"
#include "postgres/wire.hpp"

namespace tickwork::postgres {

struct Statement {
  template <class... Values>
  explicit Statement(std::string text, Values&&... values) : sql{std::move(text)} {
    parameters.reserve(sizeof...(values));
    (parameters.emplace_back(std::forward<Values>(values)), ...);
  }

  std::size_t bytes() const {
    std::size_t sum = 0;
    for (const Parameter& parameter : parameters) sum += parameter.bytes ? parameter.bytes->size() : 0;
    return sum;
  }

  std::string sql;
  std::vector<Parameter> parameters;
};

using Statements = std::vector<Statement>;

/// The rows of one statement, in binary form.
class Rows {
 public:
  explicit Rows(PGresult* result) : result_{result, PQclear} {}

  const PGresult* get() const { return result_.get(); }
  int size() const { return PQntuples(get()); }
  bool is_null(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
  std::string_view bytes(int row, int column) const {
    return {PQgetvalue(get(), row, column), static_cast<std::size_t>(PQgetlength(get(), row, column))};
  }
  std::uint64_t number(int row, int column) const { return number_in(bytes(row, column)); }
  TimePoint time(int row, int column) const {
    return TimePoint{Duration{static_cast<Duration::rep>(number(row, column))}};
  }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

struct Failure {
  /// What went wrong, going by a result that is not a success. It may be null.
  static Failure of(const PGresult* result, const PGconn* connection);

  /// The server itself did not say why, so it may have gone on with what it was sent.
  bool is_silence() const { return sql_state.empty() || sql_state.starts_with("08"); }
  bool is_conflict() const;
  /// Throws the kind of StoreError that fits.
  [[noreturn]] void raise(std::string_view store) const;

  std::string sql_state;
  std::string message;
};

struct Reply {
  /// Of the statements that are known to have succeeded.
  std::vector<Rows> results;
  std::optional<Failure> failure;
};

/// One session. Between transactions it keeps only prepared statements, and those only if it is the server's own: a
/// pooler may stand in between.
class Connection {
 public:
  /// Throws StoreUnavailable.
  explicit Connection(const Settings& settings);

  using OnRows = std::function<void(const Rows&)>;
  /// Adds a statement to the next round trip. The server starts on a large one at once. `on_rows` is called during
  /// that trip, as soon as the result is in.
  void post(const Statement& statement, OnRows on_rows = {});
  std::size_t posted() const { return posted_; }
  /// Makes the round trip. The server runs the statements up to the first that fails.
  Reply try_finish(Milliseconds patience);
  /// Returns the rows of the last statement, or throws.
  Rows finish();

  /// These post and finish.
  Reply try_run(const Statements& statements, Milliseconds patience);
  Rows run(const Statements& statements);
  Rows run(const Statement& statement);

  /// After any failure but a conflict it is not: a new one may reach a server that is better off.
  bool is_sound() const { return is_sound_ && posted_ == 0; }
  /// Between round trips: whether the server has neither hung up nor said anything.
  bool is_quiet() const;
  bool is_in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }

  /// Waits for input, or until `interrupter` can be read. Returns whether any came.
  bool await_input(int interrupter, Milliseconds patience);
  /// The payloads of the notifications that have arrived.
  std::vector<std::string> take_notifications();

 private:
  /// What awaits a result: a statement, or else the preparing of one.
  struct Request {
    OnRows on_rows;
    std::string prepares;
  };

  /// The name that it has in this session, or nothing if that cannot be sent.
  const char* prepare(const std::string& sql);
  bool send(const Statement& statement);
  /// Returns false if the deadline passes before PQgetResult is sure not to block.
  bool await_result(Instant deadline);
  void receive(Reply& reply, std::span<const Request>& unanswered, Milliseconds patience);

  const Settings& settings_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  bool is_sound_ = true;
  bool is_direct_ = false;
  /// Names by their SQL, of which there are only a few dozen kinds.
  absl::flat_hash_map<std::string, std::string> prepared_;
  std::uint64_t names_given_ = 0;
  std::size_t posted_ = 0;
  std::vector<Request> requests_;
  std::optional<Failure> send_failure_;
};

}  // namespace tickwork::postgres
