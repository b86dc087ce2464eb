#include "postgres/connection.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tickwork/job_store.hpp>
#include <tickwork/text.hpp>

namespace tickwork::postgres {
namespace {

constexpr int binary_format = 1;

std::string on_one_line(std::string_view message) {
  std::string line;
  for (const char letter : message) {
    const bool is_space = letter == ' ' || letter == '\n' || letter == '\t';
    if (!is_space || !line.ends_with(' ')) line += is_space ? ' ' : letter;
  }
  if (line.ends_with(' ')) line.pop_back();
  return printable(line);
}

/// The blocking call, because only that one gives up on a silent host and goes on to the next in the URL.
PGconn* connect_to(const Settings& settings) {
  const std::string seconds = std::to_string(std::chrono::ceil<std::chrono::seconds>(settings.stall_limit()).count());
  // The URL overrides what comes before it, and is overridden by what follows.
  const std::array<const char*, 5> keys{"connect_timeout", "fallback_application_name", "dbname", "client_encoding"};
  const std::array<const char*, 5> values{std::getenv("PGCONNECT_TIMEOUT") ? "" : seconds.c_str(), "tickwork",
                                          settings.url.c_str(), "UTF8"};
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

bool await_any(std::span<pollfd> sources, Instant deadline) {
  for (;;) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - std::chrono::steady_clock::now());
    const int ready = ::poll(sources.data(), sources.size(), static_cast<int>(std::max(left, {}).count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace

Failure Failure::of(const PGresult* result, const PGconn* connection) {
  const char* sql_state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return {sql_state ? sql_state : "", on_one_line(message ? message : PQerrorMessage(connection))};
}

bool Failure::is_conflict() const {
  // Serialisation failure, deadlock, unique violation, and a lock that did not come in time.
  return sql_state == "40001" || sql_state == "40P01" || sql_state == "23505" || sql_state == "55P03";
}

void Failure::raise(std::string_view store) const {
  const std::string text = fmt::format("{}: {}", store, message);
  if (is_conflict()) throw Conflict{text};
  // Read-only or timed out in a transaction; out of disk, memory or connections; cancelled or shutting down; I/O.
  constexpr std::array passing_classes{"25", "53", "57", "58"};
  const auto is_its_class = [&](const char* prefix) { return sql_state.starts_with(prefix); };
  if (is_silence() || std::ranges::any_of(passing_classes, is_its_class)) throw StoreUnavailable{text};
  throw StoreError{text};
}

Connection::Connection(const Settings& settings) : settings_{settings}, handle_{connect_to(settings), PQfinish} {
  PGconn* handle = handle_.get();
  if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0 || PQenterPipelineMode(handle) != 1) {
    Failure::of(nullptr, handle).raise(settings.name);
  }
  // Otherwise libpq prints the server's notices.
  PQsetNoticeProcessor(
      handle, [](void*, const char*) {}, nullptr);
  // A pooler makes up the process id that it announces.
  const Reply reply = try_run({Statement{"SELECT pg_backend_pid()"}}, settings.timeout);
  if (reply.failure) reply.failure->raise(settings.name);
  is_direct_ = std::cmp_equal(reply.results.at(0).number(0, 0), PQbackendPID(handle));
}

const char* Connection::prepare(const std::string& sql) {
  const auto [known, is_new] = prepared_.try_emplace(sql);
  std::string& name = known->second;
  if (!is_new) return name.c_str();
  name = fmt::format("tickwork_{}", ++names_given_);
  requests_.push_back({{}, sql});
  return PQsendPrepare(handle_.get(), name.c_str(), sql.c_str(), 0, nullptr) == 1 ? name.c_str() : nullptr;
}

bool Connection::send(const Statement& statement) {
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : statement.parameters) {
    values.push_back(parameter.bytes ? parameter.bytes->data() : nullptr);
    lengths.push_back(parameter.bytes ? static_cast<int>(parameter.bytes->size()) : 0);
  }
  const std::vector formats(values.size(), binary_format);
  PGconn* handle = handle_.get();
  const int count = static_cast<int>(values.size());
  if (is_direct_) {
    const char* name = prepare(statement.sql);
    if (!name ||
        !PQsendQueryPrepared(handle, name, count, values.data(), lengths.data(), formats.data(), binary_format))
      return false;
  } else if (!PQsendQueryParams(handle, statement.sql.c_str(), count, nullptr, values.data(), lengths.data(),
                                formats.data(), binary_format)) {
    return false;
  }
  constexpr std::size_t large = 8192;
  return statement.bytes() < large || (PQsendFlushRequest(handle) == 1 && PQflush(handle) >= 0);
}

void Connection::post(const Statement& statement, OnRows on_rows) {
  ++posted_;
  if (is_sound_ && !send_failure_ && !send(statement)) send_failure_ = Failure::of(nullptr, handle_.get());
  requests_.push_back({std::move(on_rows), {}});
}

bool Connection::await_result(Instant deadline) {
  PGconn* handle = handle_.get();
  for (;;) {
    const bool has_output = PQflush(handle) == 1;
    if (!PQisBusy(handle) || PQstatus(handle) == CONNECTION_BAD) return true;
    pollfd socket{PQsocket(handle), static_cast<short>(has_output ? POLLIN | POLLOUT : POLLIN), 0};
    if (!await_any({&socket, 1}, deadline)) return false;
    if (!PQconsumeInput(handle) && PQstatus(handle) != CONNECTION_BAD) return false;
  }
}

void Connection::receive(Reply& reply, std::span<const Request>& unanswered, Milliseconds patience) {
  PGconn* handle = handle_.get();
  const Instant deadline = std::chrono::steady_clock::now() + patience;
  while (await_result(deadline)) {
    Rows rows{PQgetResult(handle)};
    // A null stands between the results of two statements.
    if (!rows.get() && PQstatus(handle) == CONNECTION_OK) continue;
    const ExecStatusType status = PQresultStatus(rows.get());
    if (status == PGRES_PIPELINE_SYNC) {
      is_sound_ = true;
      return;
    }
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
      const Request& request = unanswered.front();
      unanswered = unanswered.subspan(1);
      if (request.on_rows) request.on_rows(rows);
      if (request.prepares.empty()) reply.results.push_back(std::move(rows));
    } else if (status != PGRES_PIPELINE_ABORTED) {
      if (!reply.failure) reply.failure = Failure::of(rows.get(), handle);
      if (!reply.failure->is_conflict() || PQstatus(handle) != CONNECTION_OK) return;
    }
  }
  if (!reply.failure) reply.failure = {"", "the server did not answer within " + format_duration(patience)};
}

Reply Connection::try_finish(Milliseconds patience) {
  Reply reply;
  const std::vector<Request> requests = std::exchange(requests_, {});
  std::span unanswered{requests};
  posted_ = 0;
  if (!std::exchange(is_sound_, false)) {
    reply.failure = {"", "the connection has failed"};
  } else if (!send_failure_ && PQpipelineSync(handle_.get()) == 1) {
    receive(reply, unanswered, patience);
  } else {
    reply.failure = send_failure_.value_or(Failure::of(nullptr, handle_.get()));
  }
  for (const Request& request : unanswered) prepared_.erase(request.prepares);
  return reply;
}

Rows Connection::finish() {
  Reply reply = try_finish(settings_.timeout);
  if (reply.failure) reply.failure->raise(settings_.name);
  return std::move(reply.results.back());
}

Reply Connection::try_run(const Statements& statements, Milliseconds patience) {
  for (const Statement& statement : statements) post(statement);
  return try_finish(patience);
}

Rows Connection::run(const Statements& statements) {
  for (const Statement& statement : statements) post(statement);
  return finish();
}

Rows Connection::run(const Statement& statement) {
  post(statement);
  return finish();
}

bool Connection::is_quiet() const {
  pollfd socket{PQsocket(handle_.get()), POLLIN, 0};
  return ::poll(&socket, 1, 0) == 0;
}

bool Connection::await_input(int interrupter, Milliseconds patience) {
  std::array<pollfd, 2> sources{{{PQsocket(handle_.get()), POLLIN, 0}, {interrupter, POLLIN, 0}}};
  if (!await_any(sources, std::chrono::steady_clock::now() + patience)) return false;
  if (!PQconsumeInput(handle_.get())) Failure::of(nullptr, handle_.get()).raise(settings_.name);
  return true;
}

std::vector<std::string> Connection::take_notifications() {
  std::vector<std::string> payloads;
  while (const std::unique_ptr<PGnotify, decltype(&PQfreemem)> notification{PQnotifies(handle_.get()), PQfreemem}) {
    payloads.emplace_back(notification->extra);
  }
  return payloads;
}

}  // namespace tickwork::postgres
