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
    found = connection.run(
        {Statement{"BEGIN ISOLATION LEVEL READ COMMITTED"},
         Statement{"SELECT set_config('idle_in_transaction_session_timeout', $1::bigint::text, true)",
                   settings_.stall_limit()},
         Statement{"SELECT pg_advisory_xact_lock(hashtextextended('tickwork ' || $1::text, 0))", settings_.schema},
         survey(settings_.schema)});
    if (!found.number(0, has_relations)) {
      Statements steps;
      if (!found.number(0, has_schema)) steps.emplace_back("CREATE SCHEMA " + quoted_schema_);
      steps.emplace_back("SET LOCAL search_path = " + quoted_schema_ + ", pg_temp");
      steps.emplace_back("DO $schema$ BEGIN " + schema_sql() + " END $schema$");
      steps.emplace_back("INSERT INTO tickwork_format VALUES ($1::bigint, $2)", std::int64_t{format_version},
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
  check_format(connection.run(Statement{"SELECT max(version) FROM " + quoted_schema_ + ".tickwork_format"}), 0);
  channel_ = connection.run(Statement{"SELECT max(channel) FROM " + quoted_schema_ + ".tickwork_format"}).bytes(0, 0);
}

void Database::check_format(const Rows& rows, int column) const {
  const std::uint64_t format = rows.number(0, column);
  if (format == 0) throw StoreError{settings_.name + ": the store is damaged: tickwork_format holds no version"};
  if (format > format_version) {
    throw StoreError{fmt::format("{}: the store has format {}, which is newer than this version of Tickwork reads ({})",
                                 settings_.name, format, format_version)};
  }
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
  const std::vector<Rows> results = loan.open(steps);
  check_format(results.back(), 1);
  return {results.back().time(0, 0), writes ? std::nullopt : std::optional{results[1].number(0, 0)}};
}

}  // namespace tickwork::postgres
