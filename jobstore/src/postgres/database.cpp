#include "postgres/database.hpp"

#include <fmt/core.h>

#include "postgres/schema.hpp"

namespace tickwork::postgres {
namespace {

enum SurveyColumn : std::uint8_t { has_schema, has_relations, has_store, channel_name };

Statement survey(const std::string& schema) {
  return Statement{R"(
    SELECT count(n.oid), count(c.oid), count(c.oid) FILTER (WHERE c.relname = 'tickwork_format'),
           'tickwork_' || left(encode(sha256(convert_to($1::text, 'UTF8')), 'hex'), 32)
    FROM pg_catalog.pg_namespace n LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid
    WHERE n.nspname = $1::text)",
                   schema};
}

Statement lock_schema(const std::string& schema) {
  return Statement{"SELECT pg_advisory_xact_lock(hashtextextended('tickwork ' || $1::text, 0))", schema};
}

}  // namespace

Database::Database(std::string_view url, OpenMode mode)
    : settings_{parse_url(url)}, mode_{mode}, quoted_schema_{quote_schema(settings_.schema)} {
  find_or_create();
}

void Database::find_or_create() {
  Pool::Loan loan{pool_, Access::write};
  Rows found = std::move(loan.open({survey(settings_.schema)}).back());
  Connection& connection = loan.connection();
  if (!found.number(0, has_store) && mode_ == OpenMode::create) {
    // Of nodes that start together, one makes the store, and the others find it when their turn comes.
    found =
        connection.run({Statement{"BEGIN ISOLATION LEVEL READ COMMITTED"},
                        Statement{"SELECT set_config('idle_in_transaction_session_timeout', $1::bigint::text, true)",
                                  settings_.stall_limit()},
                        lock_schema(settings_.schema), survey(settings_.schema)});
    if (!found.number(0, has_relations)) {
      Statements steps;
      if (!found.number(0, has_schema)) steps.emplace_back("CREATE SCHEMA " + quoted_schema_);
      steps.emplace_back("SET LOCAL search_path = " + quoted_schema_ + ", pg_temp");
      steps.emplace_back("DO $schema$ BEGIN " + schema_sql() + " END $schema$");
      steps.emplace_back("INSERT INTO tickwork_format VALUES ($1::bigint, $2)", schema_format,
                         found.bytes(0, channel_name));
      steps.emplace_back("SELECT setval('ids', $1, false)", first_id());
      steps.emplace_back("COMMIT");
      steps.push_back(survey(settings_.schema));
      found = connection.run(steps);
    }
  }
  if (!found.number(0, has_store)) {
    throw StoreError{fmt::format("{}: {}", settings_.name,
                                 found.number(0, has_relations)
                                     ? "the schema holds tables that are not a Tickwork store"
                                     : "there is no such store")};
  }
  const Rows format =
      connection.run(Statement{"SELECT max(version), max(channel) FROM " + quoted_schema_ + ".tickwork_format"});
  if (check_format(format, 0) < schema_format && mode_ != OpenMode::read_only) migrate(connection);
  channel_ = format.bytes(0, 1);
}

void Database::migrate(Connection& connection) {
  // Indexing takes as long as the store is large, and nodes that start meanwhile wait for it.
  const Milliseconds patience = std::max<Milliseconds>(settings_.timeout, std::chrono::hours{1});
  const Reply reply = connection.try_run(
      {Statement{"BEGIN ISOLATION LEVEL READ COMMITTED"},
       Statement{"SET LOCAL search_path = " + quoted_schema_ + ", pg_temp"},
       Statement{
           "SELECT set_config('statement_timeout', $1::bigint::text, true), set_config('lock_timeout', '0', true)",
           patience},
       lock_schema(settings_.schema),
       Statement{"SELECT set_config('lock_timeout', $1::bigint::text, true)", settings_.timeout},
       Statement{fmt::format("DO $schema$ BEGIN IF (SELECT version FROM tickwork_format) = 1 THEN {} "
                             "UPDATE tickwork_format SET version = {}; END IF; END $schema$",
                             migration_sql(), schema_format)},
       Statement{"COMMIT"}},
      patience);
  if (reply.failure)
    reply.failure->raise(fmt::format("{}: cannot migrate it to format {}", settings_.name, schema_format));
}

std::int64_t Database::check_format(const Rows& rows, int column) const {
  const std::int64_t format = to_bigint(rows.number(0, column));
  if (format == 0) throw StoreError{settings_.name + ": the store is damaged: tickwork_format holds no version"};
  if (format > schema_format) {
    throw StoreError{fmt::format("{}: the store has format {}, which is newer than this version of Tickwork reads ({})",
                                 settings_.name, format, schema_format)};
  }
  return format;
}

bool Database::is_time_to_tidy() {
  const Instant now = std::chrono::steady_clock::now();
  Instant due = next_tidying_.load();
  return now >= due && next_tidying_.compare_exchange_strong(due, now + settings_.stall_limit());
}

Database::Start Database::begin(Pool::Loan& loan, Access access) {
  const bool writes = access == Access::write;
  if (writes && mode_ == OpenMode::read_only) throw StoreError{settings_.name + " was opened read-only"};

  Statements steps;
  if (!writes || is_time_to_tidy()) {
    steps.emplace_back("BEGIN ISOLATION LEVEL READ COMMITTED");
    steps.emplace_back("SELECT " + quoted_schema_ + (writes ? ".tidy()" : ".settled_run()"));
    steps.emplace_back("COMMIT");
  }
  steps.emplace_back(writes ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                            : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  steps.emplace_back("SELECT * FROM " + quoted_schema_ + ".prepare_transaction($1, $2, $3)", quoted_schema_, writes,
                     settings_.timeout);
  const Instant asked = std::chrono::steady_clock::now();
  const std::vector<Rows> results = loan.open(steps);
  const Start start{results.back().time(0, 0), check_format(results.back(), 1),
                    writes ? std::nullopt : std::optional{results[1].number(0, 0)}};
  if (writes) loan.clock().note(start.time, asked);
  return start;
}

std::optional<Database::Start> Database::guess_start(Pool::Loan& loan) {
  if (!loan.is_warm() || std::chrono::steady_clock::now() >= next_tidying_.load()) return std::nullopt;
  return Start{loan.clock().now(), schema_format, std::nullopt};
}

void Database::post_begin(Pool::Loan& loan) {
  ServerClock& clock = loan.clock();
  const Instant asked = std::chrono::steady_clock::now();
  loan.connection().post(Statement{"BEGIN ISOLATION LEVEL READ COMMITTED"});
  loan.connection().post(
      Statement{
          fmt::format(
              "SELECT now, {0}.check_reckoning($3, format = $4::bigint) FROM {0}.prepare_transaction($1, true, $2)",
              quoted_schema_),
          quoted_schema_, settings_.timeout, clock.now(), schema_format},
      [&clock, asked](const Rows& rows) { clock.note(rows.time(0, 0), asked); });
}

}  // namespace tickwork::postgres
