#include <tickwork/postgres_job_store.hpp>

#include "postgres/listener.hpp"
#include "postgres/transaction.hpp"

namespace tickwork {

PostgresJobStore::PostgresJobStore(std::string_view url, OpenMode mode)
    : database_{std::make_unique<postgres::Database>(url, mode)} {}

PostgresJobStore::~PostgresJobStore() = default;

std::string PostgresJobStore::name() const { return database_->settings().name; }

std::unique_ptr<Transaction> PostgresJobStore::begin(Access access) {
  return std::make_unique<postgres::PostgresTransaction>(*database_, access);
}

std::unique_ptr<Transaction> PostgresJobStore::begin_guessing(Guess most) {
  return std::make_unique<postgres::PostgresTransaction>(*database_, Access::write, most);
}

std::unique_ptr<Registration> PostgresJobStore::watch(const std::function<void(const Hint&)>& on_hint) {
  if (!database_->settings().listens) return nullptr;
  return std::make_unique<postgres::Listener>(*database_, on_hint);
}

std::vector<std::string> PostgresJobStore::warnings() {
  postgres::Pool::Loan loan{database_->pool(), Access::read};
  const postgres::Rows rows = std::move(loan.open({postgres::Statement{R"(
    SELECT setting || ' is off on the server, so ' || outcome
    FROM (VALUES ('fsync', 'a power cut can lose or corrupt the schedule'),
                 ('autovacuum', 'the store grows and slows down unless you vacuum it')) risks (setting, outcome)
    WHERE current_setting(setting) = 'off')"}})
                                            .back());
  std::vector<std::string> warnings;
  warnings.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) warnings.push_back(name().append(": ").append(rows.bytes(row, 0)));
  return warnings;
}

void PostgresJobStore::load(const std::function<bool(Batch&)>& next) {
  postgres::PostgresTransaction{*database_, Access::write}.load(next);
}

void PostgresJobStore::enqueue(PGconn* connection, const JobDetail& job, const Trigger& trigger, IfExists if_exists,
                               std::string_view schema) {
  if (!connection) throw InvalidArgument{"enqueue needs a connection"};
  const std::string quoted_schema = postgres::quote_schema(schema);
  const std::string sql = "SELECT " + quoted_schema + ".enqueue_bytes($1)";
  const std::string request = encode_request(job, trigger, if_exists);
  const char* value = request.data();
  const int length = static_cast<int>(request.size());
  const int is_binary = 1;
  const bool commits = PQtransactionStatus(connection) == PQTRANS_IDLE;
  const postgres::Rows rows{PQexecParams(connection, sql.c_str(), 1, nullptr, &value, &length, &is_binary, 0)};
  if (PQresultStatus(rows.get()) == PGRES_TUPLES_OK) return;

  const auto failure = postgres::Failure::of(rows.get(), connection);
  if (commits && failure.is_silence()) throw OutcomeUnknown{"the job may or may not be enqueued: " + failure.message};
  failure.raise("cannot enqueue in the schema " + quoted_schema);
}

}  // namespace tickwork
