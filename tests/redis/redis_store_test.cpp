#include <algorithm>
#include <random>
#include <tickwork/ram_job_store.hpp>

#include "redis_support.hpp"

namespace tickwork::redis_test {
namespace {

std::vector<std::string> due_names(Transaction& transaction, std::size_t limit, TimePoint now = noon) {
  const std::vector types{RecordKey{"mail"}, RecordKey{"post"}, RecordKey{"wire"}};
  std::vector<std::string> names;
  for (const StoredRecord& stored : transaction.due({types, {}, now, limit}).records) {
    names.emplace_back(stored.record->key().name());
  }
  return names;
}

TEST(RedisStore, PrefixesAndDatabasesDoNotSeeEachOther) {
  RedisServer& server = shared_server();
  const auto open = [&](const std::string& rest) { return open_store(url_with(server, usual_login(), rest)); };
  add(*open("/3?prefix=shop"), {owed("a")});
  EXPECT_EQ(firings_in(*open("/3?prefix=shop")), 1U);
  for (const char* other : {"/3", "/4?prefix=shop", "?prefix=shop", "/3?prefix=shop:records", "/3?prefix=sh*"}) {
    EXPECT_EQ(firings_in(*open(other)), 0U) << other;
  }
  EXPECT_EQ(open("/3")->name(), url_with(server, "", "/3?prefix=tickwork"));
}

TEST(RedisStore, AnAclUserNeedsOnlyTheStoresKeysAndChannels) {
  RedisServer& server = shared_server();
  server.command(
      {"ACL", "SETUSER", "shop", "on", ">s3cret@/:?#%", "~{acl}:*", "&{acl}:*", "+@all", "-@dangerous", "+info"});
  RedisJobStore store{url_with(server, "shop:s3cret%40%2F:%3F%23%25@", "?prefix=acl")};
  EXPECT_TRUE(store.warnings().empty());
  add(store, {owed("a")});
  EXPECT_EQ(due_names(*store.begin(Access::write), 5), std::vector<std::string>{"a"});

  server.command({"ACL", "SETUSER", "shop", "-zadd"});
  EXPECT_TRUE(fails_with<StoreError>("ZADD", [&] { add(store, {owed("b")}); }));
  EXPECT_EQ(firings_in(store), 1U);
}

TEST(RedisStore, NoMessageHoldsAPassword) {
  const RedisServer& server = shared_server();
  const auto opening = [&](const std::string& login, const std::string& rest = "") {
    return [url = url_with(server, login, rest)] { open_store(url); };
  };
  EXPECT_TRUE(fails_with<StoreError>("refused the user name or password", opening(":s3cret-but-wrong@")));
  EXPECT_TRUE(fails_with<StoreError>("refused the user name or password", opening("s3cret-but-wrong@")));
  EXPECT_TRUE(fails_with<StoreError>("needs a password", opening("")));
  EXPECT_TRUE(fails_with<StoreError>("out of range", opening(usual_login(), "/99")));
  for (const char* login :
       {":s3cret/x@", ":s3cret?x@", ":s3cret#x@", ":s3cret@x@", ":s3cret%@", ":s3cret x@", "s3cret/"}) {
    EXPECT_TRUE(fails_with<InvalidArgument>("Redis URL", opening(login))) << login;
  }
  for (const char* rest : {"/s3cret", "/-1", "?password=s3cret", "?timeout=s3cret", "?timeout=0s",
                           "?prefix=", "?prefix=s3cret%7D", "00000"}) {
    EXPECT_TRUE(fails_with<InvalidArgument>("Redis URL", opening(usual_login(), rest))) << rest;
  }
  const std::string with_tls = "rediss" + url_with(server, usual_login()).substr(5);
  EXPECT_TRUE(fails_with<InvalidArgument>("TLS", [&] { open_store(with_tls); }));
}

TEST(RedisStore, OpenModesAreHonoured) {
  const std::string url = shared_server().url();
  for (const OpenMode mode : {OpenMode::existing, OpenMode::read_only}) {
    EXPECT_TRUE(fails_with<StoreError>("no store", [&] { open_store(url, mode); }));
  }
  EXPECT_EQ(shared_server().command({"KEYS", key_in(url, "*")}), "");
  open_store(url);
  add(*open_store(url, OpenMode::existing), {owed("a")});
  const auto store = open_store(url, OpenMode::read_only);
  EXPECT_EQ(due_names(*store->begin(Access::read), 5).size(), 1U);
  EXPECT_TRUE(fails_with<StoreError>("read-only", [&] { store->begin(Access::write); }));
}

TEST(RedisStore, ANewerFormatIsRefusedUntouched) {
  RedisServer& server = shared_server();
  const std::string url = server.url();
  server.command({"SET", key_in(url, "format"), "2"});
  EXPECT_TRUE(fails_with<StoreError>("newer", [&] { open_store(url); }));
  EXPECT_EQ(server.command({"KEYS", key_in(url, "*")}), key_in(url, "format"));

  server.command({"SET", key_in(url, "format"), "1"});
  RedisJobStore store{url};
  server.command({"SET", key_in(url, "format"), "2"});
  EXPECT_TRUE(fails_with<StoreError>("format 2", [&] { add(store, {owed("a")}); }));
  EXPECT_EQ(firings_in(store), 0U);
}

TEST(RedisStore, AnotherProgramsKeysAreRefusedUntouched) {
  RedisServer& server = shared_server();
  for (const char* command : {"SET", "RPUSH"}) {
    const std::string url = server.url();
    const std::string key = key_in(url, "format");
    server.command({command, key, "mine"});
    const std::string before = server.command({"DUMP", key});
    EXPECT_TRUE(fails_with<StoreError>(key, [&] { open_store(url); })) << command;
    EXPECT_EQ(server.command({"KEYS", key_in(url, "*")}), key);
    EXPECT_EQ(server.command({"DUMP", key}), before);
  }
}

TEST(RedisStore, AKeyOfTheWrongTypeFailsTheWholeCommit) {
  const std::string url = shared_server().url();
  RedisJobStore store{url};
  shared_server().command({"SET", key_in(url, "lanes"), "mine"});
  EXPECT_TRUE(fails_with<StoreError>(key_in(url, "lanes"), [&] { add(store, {owed("a")}); }));
  EXPECT_EQ(firings_in(store), 0U);
}

TEST(RedisStore, AwkwardTextStaysTextAndSortsByBytes) {
  std::vector<std::string> names{"a",   "a\tb", "a\nb",         "a\r\n$1", "a b",   "a\x1f@", "a\x01", "%s",
                                 "{x}", "[a",   "]] return --", "(",       "a\x7f", "é",      "+",     "-"};
  RedisJobStore store{shared_server().url()};
  for (const std::string& name : names) add(store, {owed(name, noon, 5, name)});
  std::ranges::sort(names);

  const auto transaction = store.begin(Access::read);
  const auto backlog = transaction->backlog(noon, 10);
  ASSERT_EQ(backlog.size(), names.size());
  RecordKey after;
  for (std::size_t i = 0; i < names.size(); ++i) {
    after = transaction->scan({.kind = RecordKind::firing, .after = after, .limit = 1}).at(0).record->key();
    EXPECT_EQ(after.name(), names[i]);
    EXPECT_EQ(backlog[i].type, names[i]);
    EXPECT_EQ(transaction->due({{&after, 1}, {}, noon, 5}).records.at(0).record->key(), after);
  }
}

TEST(RedisStore, FindsTheSameDueWorkAsTheRamStoreInEveryCentury) {
  std::minstd_rand random{7};
  const std::array<std::string, 3> types{"mail", "post", "wire"};
  for (const TimePoint start : {earliest_time, noon, latest_time - Duration{600}}) {
    for (const unsigned priorities : {2U, 1000U}) {
      std::vector<Ref<const Record>> records;
      for (int i = 0; i < 600; ++i) {
        const int priority = static_cast<int>(random() % priorities) - 1;
        records.push_back(owed(std::to_string(i), start + Duration{i}, priority, types.at(random() % 3)));
      }
      RedisJobStore redis{shared_server().url()};
      RAMJobStore ram;
      add(redis, records);
      add(ram, records);
      for (const int offset : {0, 1, 45, 333, 599}) {
        const TimePoint now = start + Duration{offset};
        for (const std::size_t limit : {1U, 7U, 1000U}) {
          EXPECT_EQ(due_names(*redis.begin(Access::write), limit, now),
                    due_names(*ram.begin(Access::read), limit, now));
        }
        EXPECT_EQ(redis.begin(Access::read)->backlog(now, 1000), ram.begin(Access::read)->backlog(now, 1000));
      }
    }
  }
}

TEST(RedisStore, WorkThatIsPassedOverForAReservationIsAnnouncedWhenThatEnds) {
  RedisJobStore store{shared_server().url()};
  add(store, {owed("a", noon - Duration{2}), owed("b", noon - Duration{1}, 5, "post"), owed("c")});
  Mailbox<Hint> hints;
  const auto watch = store.watch([&](const Hint& hint) { hints.put(hint); });

  // A reservation lapses on a stalled machine, so this tries until one has held.
  for (int tries = 0; tries < 100; ++tries) {
    auto first = store.begin(Access::write);
    ASSERT_EQ(due_names(*first, 2), (std::vector<std::string>{"a", "b"}));
    ASSERT_EQ(due_names(*store.begin(Access::read), 5).size(), 3U);
    if (due_names(*store.begin(Access::write), 5) != std::vector<std::string>{"c"}) continue;
    first.reset();
    EXPECT_EQ(hints.take().due, noon);
    EXPECT_EQ(due_names(*store.begin(Access::write), 5).size(), 3U);
    return;
  }
  FAIL() << "nothing was ever reserved";
}

TEST(RedisStore, DueWorkWhoseJobHasJustGoneIsAConflict) {
  RedisJobStore store{shared_server().url()};
  add(store, {owed("a")});
  const auto transaction = store.begin(Access::write);
  ASSERT_EQ(due_names(*transaction, 1).size(), 1U);
  const RecordId job{RecordKind::job, RecordKey{"job", "group"}};
  StoredRecord found;
  EXPECT_NO_THROW(transaction->get({&job, 1}, {&found, 1}));
  erase_firing(store, "a");
  EXPECT_THROW(transaction->get({&job, 1}, {&found, 1}), Conflict);
}

TEST(RedisStore, ADamagedRecordCanBeErased) {
  RedisServer& server = shared_server();
  const std::string url = server.url();
  const std::string table = key_in(url, "records:firing");
  RedisJobStore store{url};
  add(store, {owed("cut"), owed("overwritten"), owed("whole")});
  const std::string value = server.command({"HGET", table, "\tcut"});
  server.command({"HSET", table, "\tcut", value.substr(0, value.size() - 5), "\toverwritten", "junk"});
  for (const char* name : {"cut", "overwritten"}) {
    EXPECT_TRUE(read_firing(*store.begin(Access::read), name).record->is_damaged());
    erase_firing(store, name);
  }
  EXPECT_EQ(firings_in(store), 1U);
  EXPECT_EQ(due_names(*store.begin(Access::write), 5), std::vector<std::string>{"whole"});
  EXPECT_EQ(store.begin(Access::read)->backlog(noon, 5).at(0).count, 1U);
}

TEST(RedisStore, ACommitPastTheLimitIsRefusedWhole) {
  RedisJobStore store{shared_server().url()};
  const std::vector records(RedisJobStore::max_changes + 1, owed("a"));
  EXPECT_TRUE(fails_with<InvalidArgument>("500000", [&] { add(store, records); }));
  EXPECT_EQ(firings_in(store), 0U);
}

}  // namespace
}  // namespace tickwork::redis_test
