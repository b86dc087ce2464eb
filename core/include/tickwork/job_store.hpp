#pragma once

/// The contract of a store. It keeps records, finds the due ones and commits batches; every rule about firing is in
/// the scheduler. <tickwork/testing/store_conformance.hpp> checks an implementation.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tickwork/error.hpp>
#include <tickwork/record.hpp>
#include <vector>

namespace tickwork {

struct RecordId {
  RecordKind kind;
  RecordKey key;

  friend bool operator==(const RecordId&, const RecordId&) = default;
};

/// The store's own token for one state of a record, handed back when that state is replaced. Zero means absent.
using Version = std::uint64_t;

struct StoredRecord {
  /// Null where there is no such record; a DamagedRecord where it cannot be read.
  Ref<const Record> record;
  Version version = 0;
};

/// Selects records of one kind. They come in the order of their keys.
struct Scan {
  enum class By : std::uint8_t { key, owner, calendar };

  RecordKind kind = RecordKind::job;
  /// Unless it is `key`, only the records whose owner() or calendar() is `value`.
  By by = By::key;
  RecordKey value{};
  /// With By::key: only this group, and only names that contain this text, in the same case.
  std::optional<std::string> group{};
  std::string name_contains{};
  /// Only keys after this one.
  RecordKey after{};
  std::size_t limit = 1000;
};

/// Selects triggers and firings by their place(). The cost must not grow with what waits elsewhere.
struct DueQuery {
  std::span<const RecordKey> types;
  RecordKey gate;
  TimePoint now;
  std::size_t limit = 0;
};

struct DueWork {
  /// Due at or before `now`: the highest priority first, then the earliest. In a write transaction the store may
  /// leave out records that another transaction is claiming.
  std::vector<StoredRecord> records;
  /// A time after `now`, and no later than the first at which more is due. It counts only where fewer records than
  /// the limit were found.
  std::optional<TimePoint> next;
};

/// What is due, and behind no gate, for one job type.
struct Backlog {
  std::string type;
  std::uint64_t count = 0;
  TimePoint oldest;

  friend bool operator==(const Backlog&, const Backlog&) = default;
};

/// Replaces what this transaction read, `before`, with `after`. A null record is an absent one. Where the two are
/// the same, nothing is written, but the commit still depends on that state.
struct Change {
  RecordId id;
  StoredRecord before;
  Ref<const Record> after;
};

/// Tells other schedulers that a commit holds something they should not wait a poll for.
struct Hint {
  /// Tells a scheduler its own hints from others'. Zero for one that the store makes itself.
  std::uint64_t origin = 0;
  /// When the work is due. The earliest time stands for news of any kind, such as a request in the inbox.
  TimePoint due = earliest_time;
};

struct Batch {
  /// At most one for each record.
  std::vector<Change> changes;
  /// Appended to the history in this order, each with an id above all before it.
  std::vector<RunRecord> runs;
  /// Where there are runs, all but about this many of the newest are dropped.
  std::size_t history_limit = SIZE_MAX;
  /// From now on, take_ids gives only higher numbers than this.
  std::uint64_t id_floor = 0;
  std::optional<Hint> hint;
};

/// Thrown by a write transaction that lost a race with another. Nothing was changed; the scheduler starts over.
class Conflict : public StoreUnavailable {
 public:
  using StoreUnavailable::StoreUnavailable;
};

enum class Access : std::uint8_t { read, write };

/// What a write transaction may answer without asking its server. Each includes those before it.
enum class Guess : std::uint8_t {
  /// get(): that a record is still as the store last saw it.
  records,
  /// store_time(). The transaction claims nothing.
  time,
  /// get(): that there is no such job or trigger.
  absence,
};

/// A few reads and at most one commit, all on one thread. Destroying it without a commit changes nothing.
/// Every call has a deadline, and throws a StoreError when the store fails.
class Transaction {
 public:
  virtual ~Transaction() = default;

  /// A moment since begin() was called, by the store's own clock, if it has one.
  virtual std::optional<TimePoint> store_time() { return std::nullopt; }

  /// Fills `found`, which is as long as `ids` and starts out empty, in the same order.
  virtual void get(std::span<const RecordId> ids, std::span<StoredRecord> found) = 0;
  virtual std::vector<StoredRecord> scan(const Scan& scan) = 0;
  virtual std::uint64_t count(RecordKind kind) = 0;
  virtual DueWork due(const DueQuery& query) = 0;
  /// One entry for each type that has work due, in the order of their names. Counting may stop at `count_limit`.
  virtual std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) = 0;
  virtual std::vector<RunRecord> history(const HistoryQuery& query) = 0;

  /// The first of `count` (1 to max_ids) consecutive numbers, above all that committed transactions took before this
  /// call. No two committed transactions get the same number. A new store counts from first_id().
  virtual std::uint64_t take_ids(std::size_t count) = 0;
  static constexpr std::size_t max_ids = 8192;

  /// Applies all of `batch` durably, or none of it. Throws Conflict unless each record is still as it was read: a
  /// store whose write transactions exclude each other has nothing to check. Throws OutcomeUnknown where it cannot
  /// tell what happened. It may move from `batch`.
  virtual void commit(Batch& batch) = 0;
  /// Stands in for a commit that has nothing to write. Either throws Conflict if the transaction guessed wrong.
  virtual void confirm() {}
};

/// Keeps something going until it is destroyed.
class Registration {
 public:
  virtual ~Registration() = default;
};

/// Where schedules are kept. Thread-safe, and any number of schedulers may share one.
class JobStore {
 public:
  virtual ~JobStore() = default;

  /// For messages, and so without any password: "sqlite:/var/lib/shop/jobs.db".
  virtual std::string name() const = 0;

  /// A thread has one transaction at a time. It must not outlive the store.
  virtual std::unique_ptr<Transaction> begin(Access access) = 0;
  /// A write transaction that may save round trips by guessing. Nothing that it says counts until it has committed or
  /// confirmed, and those check every guess, whether or not the batch names the record.
  virtual std::unique_ptr<Transaction> begin_guessing(Guess /*most*/) { return begin(Access::write); }

  /// A store that can see for itself which nodes live marks `node` as present until the result is destroyed or the
  /// process dies. The others return null, and no answer from is_present: their nodes keep leases.
  virtual std::unique_ptr<Registration> announce(const RecordKey& /*node*/) { return nullptr; }
  virtual std::optional<bool> is_present(const RecordKey& /*node*/) { return std::nullopt; }

  /// Calls `on_hint`, which is quick and uses no store, with the hints of commits until the result is destroyed.
  /// Hints only shorten a wait, so a store may lose them, or return null.
  virtual std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& /*on_hint*/) { return nullptr; }

  /// Says that a transaction is about to read the job or trigger with this key. It must be quick, and take no lock.
  virtual void prefetch(const RecordKey& /*key*/) const noexcept {}

  /// The most firings that one commit claims ahead of free threads. More spread the fixed cost of a commit; fewer stay
  /// in the processor's cache.
  virtual std::size_t batch_size() const { return 4096; }

  /// What an operator should know about the set-up, such as a server that does not persist. Reported at start.
  virtual std::vector<std::string> warnings() { return {}; }

  /// Adds, all or nothing, the batches that `next` fills in until it returns false or throws. They hold only new
  /// records and runs; a key that is taken is an AlreadyExists. The default gathers them in memory.
  virtual void load(const std::function<bool(Batch&)>& next);
};

/// Where a new store starts to count ids. It grows with the time, so that not even another store repeats them.
std::uint64_t first_id();

}  // namespace tickwork
