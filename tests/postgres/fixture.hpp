#pragma once

#include <gtest/gtest.h>
#include <libpq-fe.h>

#include <thread>
#include <tickwork/postgres_job_store.hpp>
#include <tickwork/records.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/simple_trigger.hpp>

#include "support/mailbox.hpp"
#include "support/postgres_server.hpp"

namespace tickwork::postgres_test {

using namespace std::chrono_literals;

/// The one server of this program.
inline PostgresServer& server() {
  static PostgresServer instance;
  return instance;
}

inline std::string with_port(std::string url, std::uint16_t port) {
  const std::string old = ":" + std::to_string(server().port()) + "/";
  return url.replace(url.find(old), old.size(), ":" + std::to_string(port) + "/");
}

/// A session of the application's own.
class Client {
 public:
  explicit Client(const std::string& url = server().database_url()) : handle_{PQconnectdb(url.c_str()), PQfinish} {}

  PGconn* get() const { return handle_.get(); }
  bool run(const std::string& sql) const {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(get(), sql.c_str()), PQclear};
    return PQresultStatus(result.get()) == PGRES_COMMAND_OK || PQresultStatus(result.get()) == PGRES_TUPLES_OK;
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
};

/// For what the server does in its own time, and announces to nobody.
inline bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
    if (holds()) return true;
  }
  return false;
}

template <class Exception>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

inline Ref<const Record> owed_firing(const std::string& name, std::string_view type = "t", Duration due = 1s) {
  auto firing = make_ref<FiringRecord>(RecordKey{name});
  firing->job = firing->trigger = RecordKey{"job", "group"};
  firing->type = RecordKey{type};
  firing->due = TimePoint{due};
  return firing;
}

inline RunRecord run_of(std::string_view fire_id) {
  RunRecord run;
  run.fire_id = RecordKey{fire_id};
  run.job = run.trigger = RecordKey{"job", "group"};
  run.type = run.node = RecordKey{"t"};
  return run;
}

inline Change creation(const Ref<const Record>& record) { return {{record->kind(), record->key()}, {}, record}; }

inline void commit(Transaction& transaction, std::vector<Change> changes, std::vector<RunRecord> runs = {}) {
  Batch batch;
  batch.changes = std::move(changes);
  batch.runs = std::move(runs);
  transaction.commit(batch);
}

inline void add(JobStore& store, const Ref<const Record>& record) {
  commit(*store.begin(Access::write), {creation(record)});
}

inline std::vector<StoredRecord> due(Transaction& transaction, std::size_t limit) {
  const std::array types{RecordKey{"t"}, RecordKey{"u"}};
  return transaction.due({types, {}, TimePoint{1h}, limit}).records;
}

inline std::uint64_t count(JobStore& store, RecordKind kind) { return store.begin(Access::read)->count(kind); }

/// Each test has a schema of its own.
class PostgresTest : public ::testing::Test {
 protected:
  std::string url = server().url();
  std::string schema = url.substr(url.rfind('=') + 1);
};

}  // namespace tickwork::postgres_test
