#pragma once

#include <gtest/gtest.h>

#include <tickwork/records.hpp>
#include <tickwork/redis_job_store.hpp>

#include "support/mailbox.hpp"
#include "support/redis_server.hpp"

namespace tickwork::redis_test {

/// For tests that do the server no harm.
inline RedisServer& shared_server() {
  static RedisServer server{{.arguments = {"--notify-keyspace-events", "Ex"}}};
  return server;
}

inline std::string url_with(const RedisServer& server, const std::string& login, const std::string& rest = "") {
  return "redis://" + login + "127.0.0.1:" + std::to_string(server.port()) + rest;
}

inline std::string usual_login() { return std::string{":"} + RedisServer::password + "@"; }

/// The full name of one of the keys of the store at a URL from RedisServer::url.
inline std::string key_in(const std::string& url, const std::string& part) {
  return "{" + url.substr(url.rfind('=') + 1) + "}:" + part;
}

/// Checks that `act` throws an `Expected` whose message has `part` and no password.
template <class Expected>
testing::AssertionResult fails_with(const std::string& part, const auto& act) {
  try {
    act();
  } catch (const Expected& error) {
    const std::string message = error.what();
    if (message.find(part) != std::string::npos && message.find("s3cret") == std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline const TimePoint noon = std::chrono::sys_days{std::chrono::year{2027} / 3 / 1} + std::chrono::hours{12};

inline Ref<const Record> owed(const std::string& name, TimePoint due = noon, int priority = 5,
                              const std::string& type = "mail") {
  auto firing = make_ref<FiringRecord>(RecordKey{name});
  firing->job = firing->trigger = RecordKey{"job", "group"};
  firing->type = RecordKey{type};
  firing->due = due;
  firing->priority = priority;
  return firing;
}

inline Batch adding(const std::vector<Ref<const Record>>& records) {
  Batch batch;
  for (const auto& record : records) batch.changes.push_back({{record->kind(), record->key()}, {}, record});
  return batch;
}

inline void add(JobStore& store, const std::vector<Ref<const Record>>& records) {
  Batch batch = adding(records);
  store.begin(Access::write)->commit(batch);
}

inline StoredRecord read_firing(Transaction& transaction, const std::string& name) {
  const RecordId id{RecordKind::firing, RecordKey{name}};
  StoredRecord found;
  transaction.get({&id, 1}, {&found, 1});
  return found;
}

inline void erase_firing(JobStore& store, const std::string& name) {
  const auto transaction = store.begin(Access::write);
  Batch batch;
  batch.changes.push_back({{RecordKind::firing, RecordKey{name}}, read_firing(*transaction, name), {}});
  transaction->commit(batch);
}

inline std::uint64_t firings_in(JobStore& store) { return store.begin(Access::read)->count(RecordKind::firing); }

}  // namespace tickwork::redis_test
