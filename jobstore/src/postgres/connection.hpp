#pragma once

#include <libpq-fe.h>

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
  /// For an integer of any width that is not negative, and for a bigint that is.
  std::uint64_t number(int row, int column) const {
    std::uint64_t value = 0;
    for (const char byte : bytes(row, column)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }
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

/// One session. Nothing is kept in it between transactions, so a pooler may stand in between.
class Connection {
 public:
  /// Throws StoreUnavailable.
  explicit Connection(const Settings& settings);

  /// Runs the statements in one round trip, up to the first that fails.
  Reply try_run(const Statements& statements, Milliseconds patience);
  /// Returns the rows of the last statement, or throws.
  Rows run(const Statements& statements);
  Rows run(Statement statement);

  /// After any failure but a conflict it is not: a new one may reach a server that is better off.
  bool is_sound() const { return is_sound_; }
  bool is_in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }

  /// Waits for input, or until `interrupter` can be read. Returns whether any came.
  bool await_input(int interrupter, Milliseconds patience);
  /// The payloads of the notifications that have arrived.
  std::vector<std::string> take_notifications();

 private:
  bool send(const Statement& statement);
  /// Returns false if the deadline passes before PQgetResult is sure not to block.
  bool await_result(Instant deadline);
  void receive(Reply& reply, Milliseconds patience);

  const Settings& settings_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
  bool is_sound_ = true;
};

}  // namespace tickwork::postgres
