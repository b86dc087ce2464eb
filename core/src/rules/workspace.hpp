#pragma once

#include <span>
#include <tickwork/job_store.hpp>
#include <tickwork/records.hpp>
#include <tickwork/scheduler_options.hpp>
#include <vector>

#include "rules/events.hpp"
#include "rules/slot_table.hpp"

namespace tickwork::detail {

class DefinitionCache;

/// A clock that is set back by more than this was wrong, and so was what it planned.
inline constexpr Duration large_step = std::chrono::hours{3};

/// The time by which one transaction decides.
struct Moment {
  TimePoint now;
  bool trusted = true;
};

/// How many runs the history keeps, and how many failures are kept apart from it.
struct Retention {
  std::size_t runs = SIZE_MAX;
  std::size_t failures = SIZE_MAX;
};

/// "trigger \"reports.daily\"", for messages.
std::string label(RecordKind kind, const RecordKey& key);
/// What is wrong with a damaged record, for messages.
std::string describe_damage(const Record& record);

/// One page of a scan.
template <class R>
struct Found {
  std::vector<const R*> records;
  std::vector<const Record*> damaged;
  /// Where the next page starts, if there may be one.
  RecordKey next;
};

/// All that the firing rules see of the world: the records of one transaction, with their own changes laid over them.
/// It turns those changes into one conditional Batch.
///
/// A pointer that it returns stays valid until close(), but shows the record as it was: after an edit, use the
/// reference that edit() gave, or find the record again.
class Workspace {
 public:
  /// `definitions` is needed only for writing.
  explicit Workspace(const SchedulerOptions& options, DefinitionCache* definitions = nullptr)
      : options_{options}, definitions_{definitions} {}

  void open(Transaction& transaction, Moment moment, bool has_listeners = false);
  /// Commits the changes, if there are any. Returns the earliest time for which they made work due, unless that is so
  /// far off that a poll will find it.
  std::optional<TimePoint> commit(std::uint64_t origin);
  /// Forgets everything, but keeps its memory for the next transaction.
  void close();

  TimePoint now() const { return moment_.now; }
  bool clock_is_trusted() const { return moment_.trusted; }
  /// Whether a moment that is past must have been read from a clock that has been corrected since.
  bool is_by_wrong_clock(TimePoint past) const { return past - now() > large_step; }
  TimePoint corrected(TimePoint past) const { return is_by_wrong_clock(past) ? now() : past; }
  const SchedulerOptions& options() const { return options_; }
  DefinitionCache& definitions() { return *definitions_; }
  /// For the reads that need not see this workspace's changes.
  Transaction& transaction() { return *transaction_; }

  // ---- Reading

  /// Null where there is none. Throws UnreadableRecord for a damaged one.
  template <class R>
  const R* find(const RecordKey& key) {
    const Record* record = current(slot(R::record_kind, key));
    if (record && record->is_damaged()) throw UnreadableRecord{describe_damage(*record)};
    return static_cast<const R*>(record);
  }
  /// Null for a damaged one too.
  template <class R>
  const R* find_readable(const RecordKey& key) {
    const Record* record = current(slot(R::record_kind, key));
    return record && !record->is_damaged() ? static_cast<const R*>(record) : nullptr;
  }
  /// Throws NotFound where there is none.
  template <class R>
  const R& get(const RecordKey& key) {
    if (const R* record = find<R>(key)) return *record;
    throw NotFound{"there is no " + label(R::record_kind, key)};
  }
  const Record* find(RecordKind kind, const RecordKey& key) { return current(slot(kind, key)); }

  /// Notes a record that will be needed. All that were noted are read together, when the first is.
  void expect(RecordKind kind, const RecordKey& key) { slots_.add(kind, key); }
  /// The same for one that must be no older than what has been read so far. If it was read already, it may have been
  /// changed since, so the commit depends on it.
  void expect_fresh(RecordKind kind, const RecordKey& key);
  /// Takes in a record that the transaction returned, and gives its present state here, which may be null.
  const Record* adopt(StoredRecord stored);

  Found<Record> scan_any(const Scan& query);
  /// The kind is R's.
  template <class R>
  Found<R> scan(Scan query) {
    query.kind = R::record_kind;
    Found<Record> found = scan_any(query);
    Found<R> typed{{}, std::move(found.damaged), std::move(found.next)};
    for (const Record* record : found.records) typed.records.push_back(static_cast<const R*>(record));
    return typed;
  }
  /// The same with no limit.
  template <class R>
  Found<R> scan_all(Scan query) {
    constexpr std::size_t page_size = 10'000;
    query.limit = page_size;
    Found<R> all;
    do {
      Found<R> page = scan<R>(query);
      all.records.insert(all.records.end(), page.records.begin(), page.records.end());
      all.damaged.insert(all.damaged.end(), page.damaged.begin(), page.damaged.end());
      query.after = page.next;
    } while (query.after);
    return all;
  }
  /// Whether `record`, as it is found here, is this workspace's own work.
  bool has_changed(const Record& record) {
    const std::size_t index = slot(record.kind(), record.key());
    return as_read_[index].record.get() != &record;
  }
  /// Whether this workspace made the record. It does not ask the store.
  bool has_added(RecordKind kind, const RecordKey& key);
  /// The records that this workspace changed so that they wait behind no gate and are due.
  std::vector<const Record*> newly_due() const;

  // ---- Writing

  /// A private copy of the record's present state, to change until the enclosing attempt() ends.
  template <class R>
  R& edit(const R& record) {
    const std::size_t index = slot(R::record_kind, record.key());
    if (states_[index].last_write <= sealed_writes_)
      replace(index, make_ref<R>(static_cast<const R&>(*current(index))));
    return writable<R>(index);
  }
  /// An empty record, in place of any that has this key.
  template <class R>
  R& create(const RecordKey& key) {
    const std::size_t index = slot(R::record_kind, key);
    replace(index, make_ref<R>(key));
    return writable<R>(index);
  }
  /// The same without asking the store, for a key made from next_id().
  template <class R>
  R& create_unique(RecordKey key) {
    const std::size_t index = add_known(R::record_kind, key, {});
    replace(index, make_ref<R>(std::move(key)));
    return writable<R>(index);
  }
  void erase(RecordKind kind, const RecordKey& key) { replace(slot(kind, key), {}); }
  /// Makes the commit fail if someone else changes, makes or removes this record first.
  void depend_on(RecordKind kind, const RecordKey& key) {
    const std::size_t index = slot(kind, key);
    states_[index].depended_on = true;
  }

  /// Above every id that was committed before the last call of expect_ids, or else before open().
  std::uint64_t next_id();
  void expect_ids(std::size_t count);
  /// next_id() as a key. These sort by age.
  RecordKey next_key(std::string_view group = {}) { return key_for(next_id(), group); }
  static RecordKey key_for(std::uint64_t id, std::string_view group = {});

  void add_run(RunRecord&& run);
  std::span<const RunRecord> runs() const { return batch_.runs; }
  /// Wakes other schedulers for something that is not a due time.
  void announce_news() { news_ = true; }
  /// Rises with each write.
  std::size_t writes() const { return journal_.size() + batch_.runs.size(); }

  /// Gates where a place may have come free: see wake_waiters.
  std::vector<RecordKey> gates_to_check;
  /// Unless it is set, this transaction drops nothing.
  Retention retention;

  // ---- Telling

  bool has_listeners() const { return has_listeners_; }
  /// Events are dropped with the changes that they came with.
  void emit(Event event) { events_.push_back(std::move(event)); }
  void report(Problem::Kind kind, std::string message) { emit(Problem{kind, std::move(message), now()}); }
  /// Emits a change if anyone listens. `subject` is the job or trigger concerned, if any.
  void changed(ScheduleChange::Kind kind, const Record* subject, std::string_view name = {}) {
    if (has_listeners_) emit_change(kind, subject, name);
  }
  /// Replaces `events` with those that were emitted since the last call.
  void take_events(Events& events) {
    events.clear();
    if (!events_.empty()) events.swap(events_);
  }

  /// Runs `step`, and undoes all that it did if it throws.
  template <class Step>
  void attempt(Step&& step) {
    const Marks marks{journal_.size(), batch_.runs.size(), events_.size()};
    sealed_writes_ = marks.journal;
    try {
      step();
    } catch (...) {
      roll_back(marks);
      throw;
    }
  }
  /// The same, but gives the text of what `step` threw. A failing store is not the step's fault, and is thrown on.
  template <class Step>
  std::optional<std::string> failure_of(Step&& step) {
    try {
      attempt(step);
      return std::nullopt;
    } catch (const StoreError&) {
      throw;
    } catch (...) {
      return describe_exception(std::current_exception());
    }
  }

 private:
  struct State {
    const Record* current = nullptr;
    /// The length of the journal after the last write to it; zero while it is as it was read.
    std::uint32_t last_write = 0;
    bool depended_on = false;
  };
  struct Written {
    /// Null for an erasure.
    Ref<const Record> record;
    std::uint32_t slot;
    std::uint32_t previous_write;
  };
  struct Marks {
    std::size_t journal;
    std::size_t runs;
    std::size_t events;
  };

  /// Reads the record if need be.
  [[gnu::always_inline]] std::size_t slot(RecordKind kind, const RecordKey& key) {
    const std::size_t index = slots_.find_or_add(kind, key);
    if (index >= states_.size()) [[unlikely]]
      read_expected();
    return index;
  }
  std::size_t add_known(RecordKind kind, const RecordKey& key, StoredRecord&& stored);
  void read_expected();
  const Record* current(std::size_t index) const { return states_[index].current; }
  bool is_changed(std::size_t index) const { return current(index) != as_read_[index].record.get(); }
  template <class R>
  R& writable(std::size_t index) {
    // Only this workspace has seen the record, which it made itself.
    return const_cast<R&>(static_cast<const R&>(*current(index)));
  }
  void replace(std::size_t index, Ref<const Record>&& record);
  void roll_back(const Marks& marks);
  void emit_change(ScheduleChange::Kind kind, const Record* subject, std::string_view name);

  const SchedulerOptions& options_;
  DefinitionCache* definitions_;
  Transaction* transaction_ = nullptr;
  Moment moment_;
  bool has_listeners_ = false;

  /// The slots that have been read come first, and have an entry in each of the two lists. The rest are expected.
  SlotTable slots_;
  std::vector<StoredRecord> as_read_;
  std::vector<State> states_;
  std::vector<Written> journal_;
  /// So much of the journal must stay as it is, for the attempt under way to be undone.
  std::size_t sealed_writes_ = 0;
  Batch batch_;
  Events events_;
  bool news_ = false;

  std::uint64_t next_id_ = 0;
  std::size_t ids_left_ = 0;
  std::size_t ids_to_take_ = 1;
};

}  // namespace tickwork::detail
