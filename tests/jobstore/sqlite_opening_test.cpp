#include <sys/stat.h>

#include <list>
#include <tickwork/record_codec.hpp>

#include "sqlite_fixture.hpp"

namespace tickwork::conformance {
namespace {

class SqliteOpening : public SqliteTest {
 protected:
  void make_filled_store() const {
    Records records;
    for (int i = 0; i < 500; ++i) records.push_back(make_trigger(numbered_key(i)));
    put_records(*open(), records);
  }

  /// In every mode, with the file named and nothing in its folder changed.
  void expect_refused(std::string_view why) const {
    const auto before = files();
    for (const OpenMode mode : {OpenMode::create, OpenMode::existing, OpenMode::read_only}) {
      const std::string message = message_from([&] { open({.mode = mode}); });
      EXPECT_TRUE(mentions(message, path.string()) && mentions(message, why)) << message;
      EXPECT_TRUE(files() == before) << "changed in mode " << static_cast<int>(mode);
    }
  }

  /// Root ignores the modes of files, so a process that is to meet them gives up being root.
  void become_an_ordinary_owner() const {
    constexpr uid_t nobody = 65534;
    if (::geteuid() != 0) return;
    if (::chown(folder.path().c_str(), nobody, nobody) != 0 || ::setgid(nobody) != 0 || ::setuid(nobody) != 0) {
      throw std::runtime_error{"cannot stop being root"};
    }
  }
};

TEST_F(SqliteOpening, EveryFileIsForItsOwnerAlone) {
  const mode_t old_mask = ::umask(0);
  const auto scheduler = make_scheduler();
  scheduler->start();
  scheduler->schedule_job({.key = "job", .type = "mail"}, SimpleTrigger::after(1s));
  clock->advance(1s);
  ::umask(old_mask);

  Names names;
  for (const auto& entry : fs::directory_iterator{folder.path()}) {
    names.push_back(entry.path().filename());
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry;
  }
  std::ranges::sort(names);
  EXPECT_EQ(names, (Names{"jobs.db", "jobs.db-nodes", "jobs.db-shm", "jobs.db-wal"}));
}

TEST_F(SqliteOpening, AnEmptyFileBecomesAPrivateStore) {
  write_file(path, "");
  fs::permissions(path, fs::perms::all);
  put_records(*open(), {make_job(RecordKey{"job"})});
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(SqliteOpening, AClosedStoreIsOneFileThatHoldsEverything) {
  const Records records = full_records(RecordKey{"one"});
  {
    const auto store = open();
    put_records(*store, records);
    EXPECT_EQ(store->begin(Access::read)->count(RecordKind::job), 1U);
  }
  EXPECT_EQ(files().size(), 1U);
  const auto store = open({.mode = OpenMode::existing});
  for (const auto& record : records) {
    EXPECT_EQ(differences(*get_one(*store->begin(Access::read), id_of(*record)).record, *record), "");
  }
}

TEST_F(SqliteOpening, SeveralProcessesCreateOneFileAtOnce) {
  constexpr int processes = 6;
  for (int round = 0; round < 8; ++round) {
    path = folder.path() / (std::to_string(round) + ".db");
    std::array<int, 2> start{};
    ASSERT_EQ(::pipe(start.data()), 0);
    std::list<Child> children;
    for (int i = 0; i < processes; ++i) {
      children.emplace_back([&](const Child::Say& say) {
        ::close(start[1]);
        if (char byte = 0; ::read(start[0], &byte, 1) != 0) return;
        put_records(*open({.busy_timeout = 60s}), {make_job(numbered_key(i))});
        say("done");
      });
    }
    for (const int end : start) ::close(end);
    for (const Child& child : children) EXPECT_EQ(child.hear(), "done");
    EXPECT_EQ(open()->begin(Access::read)->count(RecordKind::job), std::uint64_t{processes});
    EXPECT_EQ(Sql{path}.run("SELECT count(*) FROM tickwork_meta"), "1");
  }
}

TEST_F(SqliteOpening, AFileThatIsNotAStoreIsRefusedUntouched) {
  for (const std::string& bytes :
       {std::string{"\n"}, std::string{"0 9 * * * report\n"}, std::string(8192, 'x'), std::string(4096, '\0')}) {
    write_file(path, bytes);
    expect_refused(bytes.size() == 1 ? "store" : "not a database");
  }
}

TEST_F(SqliteOpening, AnotherProgramsDatabaseIsRefusedUntouched) {
  Sql{path}.run("CREATE TABLE orders (id); INSERT INTO orders VALUES (1)");
  expect_refused("another program's database");
  Sql{path}.run("PRAGMA journal_mode = WAL");
  expect_refused("another program's database");
}

TEST_F(SqliteOpening, TheLogThatAnotherProgramsCrashLeftIsNotFoldedIn) {
  {
    const Sql sql{path};
    sqlite3_db_config(sql.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    sql.run("PRAGMA journal_mode = WAL; CREATE TABLE orders (id)");
  }
  const auto before = files();
  EXPECT_THROW(open(), StoreError);
  for (const char* name : {"jobs.db", "jobs.db-wal"}) EXPECT_TRUE(files().at(name) == before.at(name)) << name;
}

TEST_F(SqliteOpening, AStoreMayShareAFileWhenAsked) {
  Sql{path}.run("CREATE TABLE orders (id); INSERT INTO orders VALUES (7); PRAGMA user_version = 42");
  put_records(*open({.share_file = true}), {make_job(RecordKey{"job"})});
  EXPECT_EQ(open()->begin(Access::read)->count(RecordKind::job), 1U);
  EXPECT_EQ(Sql{path}.run("SELECT id FROM orders; PRAGMA user_version"), "7|42");
}

TEST_F(SqliteOpening, ATruncatedFileIsRefusedUntouched) {
  make_filled_store();
  const std::string whole = bytes_of(path);
  for (const std::size_t size : {std::size_t{1}, std::size_t{50}, std::size_t{100}, std::size_t{4096}, whole.size() / 2,
                                 whole.size() - 4096, whole.size() - 1}) {
    SCOPED_TRACE(size);
    write_file(path, whole.substr(0, size));
    expect_refused("");
  }
}

TEST_F(SqliteOpening, ANewerFormatIsRefusedUntouched) {
  make_filled_store();
  Sql{path}.run("UPDATE tickwork_meta SET format = format + 1");
  expect_refused("format " + std::to_string(format_version + 1) + ", which is newer");
  Sql{path}.run("DELETE FROM tickwork_meta");
  expect_refused("no format version");
}

TEST_F(SqliteOpening, OnlyCreateMakesAStore) {
  for (const bool has_empty_file : {false, true}) {
    if (has_empty_file) write_file(path, "");
    const auto before = files();
    for (const OpenMode mode : {OpenMode::existing, OpenMode::read_only}) {
      const std::string message = message_from([&] { open({.mode = mode}); });
      EXPECT_TRUE(mentions(message, path.string()) && mentions(message, "no store")) << message;
      EXPECT_TRUE(files() == before);
    }
  }
}

TEST_F(SqliteOpening, LookingAtAStoreChangesNothing) {
  make_filled_store();
  const auto before = files();
  for (const OpenMode mode : {OpenMode::existing, OpenMode::read_only}) {
    EXPECT_EQ(make_scheduler({.mode = mode})->status().triggers, 500U);
    EXPECT_TRUE(files() == before);
  }
  const std::string message = message_from([&] { open({.mode = OpenMode::read_only})->begin(Access::write); });
  EXPECT_TRUE(mentions(message, "read-only")) << message;
}

TEST_F(SqliteOpening, AReadOnlyFileIsRefusedForWritingAndCanBeRead) {
  path = folder.path() / "100%41?#.db";
  const Child child{[&](const Child::Say& say) {
    become_an_ordinary_owner();
    make_filled_store();
    fs::permissions(path, fs::perms::owner_read);
    const auto before = files();
    say(message_from([&] { open(); }));
    const auto reader = open({.mode = OpenMode::read_only});
    say(std::to_string(reader->begin(Access::read)->count(RecordKind::trigger)));
    say(files() == before ? "untouched" : "changed");

    fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
    const auto writer = open();
    put_records(*writer, {make_trigger(RecordKey{"one more"})});
    fs::permissions(path, fs::perms::owner_read);
    say(std::to_string(reader->begin(Access::read)->count(RecordKind::trigger)));
  }};
  const std::string message = child.hear();
  EXPECT_TRUE(mentions(message, path.string()) && mentions(message, "read-only")) << message;
  EXPECT_EQ(child.hear(), "500");
  EXPECT_EQ(child.hear(), "untouched");
  EXPECT_EQ(child.hear(), "501") << "a reader must not lock out a later writer, nor miss its work";
}

TEST_F(SqliteOpening, APathThatCannotHoldAStoreIsNamed) {
  for (const fs::path& bad : {folder.path() / "missing" / "jobs.db", folder.path()}) {
    const std::string message = message_from([&] { SQLiteJobStore{bad}; });
    EXPECT_TRUE(mentions(message, bad.string())) << message;
  }
  EXPECT_TRUE(files().empty());
}

TEST_F(SqliteOpening, AUrlHoldsAPlainPath) {
  const fs::path odd = fs::canonical(folder.path()) / "it's 100%? a=b#é.db";
  EXPECT_EQ(open_store("sqlite:" + odd.string())->name(), "sqlite:" + odd.string());
  EXPECT_TRUE(fs::exists(odd));
  for (const char* url :
       {"sqlite:", "sqlite::memory:", "sqlite:///jobs.db", "sqlite:~/jobs.db", "sqlite:j.db?mode=ro", "jobs.db"}) {
    EXPECT_THROW(open_store(url), InvalidArgument) << url;
  }
}

}  // namespace
}  // namespace tickwork::conformance
