#include "transaction.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <tickwork/redis_job_store.hpp>

#include "commit.hpp"
#include "reader.hpp"
#include "scripts.hpp"
#include "steps.hpp"
#include "watch.hpp"

namespace tickwork::redis {
namespace {

class OptimisticTransaction final : public Transaction {
 public:
  OptimisticTransaction(Pool& pool, Access access, Guess most)
      : pool_{pool}, access_{access}, most_{most}, reader_{pool.address(), access} {}

  ~OptimisticTransaction() override {
    if (due_.empty()) return;
    try {
      loan().session().run(release_script(), {token_, pool_.address().hint_channel()});
    } catch (const std::exception&) {
      // The reservation lapses by itself.
    }
  }

  std::optional<TimePoint> store_time() override {
    if (access_ == Access::read || opened_at_) return fetch(server_time);
    if (most_ >= Guess::time) guessed_time_ = loan().session().clock.guess(std::chrono::steady_clock::now());
    if (guessed_time_) return guessed_time_->time;
    open();
    return opened_at_;
  }

  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override {
    if (most_ == Guess::absence && !has_read_ && guess_new_pairs(ids, found)) return;
    read_records(ids, found);
    if (due_.empty()) return;
    bool lacks_job = false;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i].kind != RecordKind::job) continue;
      if (found[i].record) jobs_.push_back(found[i]);
      lacks_job = lacks_job || !found[i].record;
    }
    // Reads see no snapshot. Due work whose job was deleted a moment later must not pass for work that has no job.
    if (lacks_job)
      require_unchanged(due_, [](const StoredRecord& stored) {
        return std::pair{RecordId{stored.record->kind(), stored.record->key()}, stored.version};
      });
  }

  std::vector<StoredRecord> scan(const Scan& scan) override {
    return fetch([&](Session& session) { return reader_.scan(session, scan); });
  }

  std::uint64_t count(RecordKind kind) override {
    return fetch([&](Session& session) { return reader_.count(session, kind); });
  }

  DueWork due(const DueQuery& query) override {
    const bool reserves = access_ == Access::write && !query.gate;
    if (reserves && token_.empty()) token_ = make_token();
    DueWork work = fetch([&](Session& session) { return reader_.due(session, query, reserves ? token_ : ""); });
    if (reserves && !work.records.empty()) due_ = work.records;
    return work;
  }

  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override {
    return fetch([&](Session& session) { return Reader::backlog(session, now, count_limit); });
  }

  std::vector<RunRecord> history(const HistoryQuery& query) override {
    return fetch([&](Session& session) { return Reader::history(session, query); });
  }

  std::uint64_t take_ids(std::size_t count) override {
    require_write();
    return fetch([&](Session& session) { return session.take_ids(count); });
  }

  void commit(Batch& batch) override {
    require_write();
    check_size(batch);
    has_committed_ = true;
    due_.clear();  // The script drops the reservation.
    const Version version = std::ranges::any_of(batch.changes, writes)
                                ? loan().repeatable([](Session& session) { return session.take_version(); })
                                : 0;
    const bool succeeded = commit_batch(loan().session(), pool_.address(),
                                        {batch, reader_, version, token_, jobs_, guessed_records_, guessed_time_});
    loan_.reset();
    if (!succeeded) throw_conflict();
  }

  void confirm() override {
    if (guessed_records_.empty() && !guessed_time_) return;
    require_unchanged(guessed_records_, [](const Change& guess) { return std::pair{guess.id, guess.before.version}; });
  }

 private:
  const std::string& name() const { return pool_.address().name; }

  Pool::Loan& loan() { return loan_ ? *loan_ : loan_.emplace(pool_); }

  template <class Use>
  std::invoke_result_t<Use, Session&> fetch(const Use& use) {
    std::invoke_result_t<Use, Session&> result{};
    read([&](Session& session) { result = use(session); });
    return result;
  }

  void read(const std::function<void(Session&)>& use) {
    if (access_ == Access::read) return Pool::Loan{pool_}.repeatable(use);
    try {
      loan().repeatable([&](Session& session) { opened_at_ ? use(session) : open_with(session, use); });
    } catch (const StoreUnavailable&) {
      due_.clear();  // Releasing the reservation would only wait out another deadline.
      throw;
    }
    has_read_ = true;
    if (!guessed_time_) return;
    if (*opened_at_ < guessed_time_->earliest() || *opened_at_ > guessed_time_->latest(opening_asked_)) {
      throw Conflict{name() + ": the server's clock is not where it was expected"};
    }
    guessed_time_.reset();
  }

  void open() {
    read([](Session&) {});
    has_read_ = false;
  }

  /// A write transaction's first round trip takes two things along: the watch, and the time.
  void open_with(Session& session, const std::function<void(Session&)>& use) {
    if (!session.claimed.empty() && state_of_watch(session.try_call(watch_question())) != Watch::clean) {
      session.claimed = {};
    }
    if (session.claimed.empty()) {
      session.post_aside({"UNWATCH"});
      session.post_aside(watch_command(pool_.address()));
    }
    session.post_aside({"TIME"});
    opening_asked_ = std::chrono::steady_clock::now();
    use(session);
    std::vector<Reply> replies = session.take_asides();
    session.is_watching = std::ranges::none_of(replies, &Reply::is_error);
    opened_at_ = parse_server_time(session.checked(std::move(replies.back())));
    session.clock.note(*opened_at_, opening_asked_);
  }

  void read_records(std::span<const RecordId> ids, std::span<StoredRecord> found) {
    read([&](Session& session) {
      std::ranges::fill(found, StoredRecord{});
      // What was claimed is known as of the opening, so it must not come after a read that saw a later state.
      if (access_ == Access::write && !has_read_) session.claimed.take(ids, found);
      reader_.get(session, ids, found);
      const auto pause = std::ranges::find(ids, RecordKind::pause, &RecordId::kind);
      if (access_ == Access::write && !has_read_ && pause != ids.end()) {
        session.last_pause = {*pause, found[static_cast<std::size_t>(pause - ids.begin())]};
      }
    });
  }

  /// Answers without asking, if these are the records that a few new jobs with their triggers need.
  bool guess_new_pairs(std::span<const RecordId> ids, std::span<StoredRecord> found) {
    // To check more than this in a script costs more than to read them.
    constexpr std::size_t most_guessed = 64;
    if (!guessed_time_ || guessed_records_.size() + ids.size() > most_guessed) return false;
    const auto& pause = loan().session().last_pause;
    const auto can_guess = [&](const RecordId& id) {
      return id.kind == RecordKind::job || id.kind == RecordKind::trigger ||
             (pause && pause->first == id && !(pause->second.record && pause->second.record->is_damaged()));
    };
    if (!std::ranges::all_of(ids, can_guess)) return false;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i].kind == RecordKind::pause) found[i] = pause->second;
      guessed_records_.push_back({ids[i], found[i], found[i].record});
    }
    return true;
  }

  /// `describe` gives an item's id, and the version that it must still have.
  void require_unchanged(const auto& items, const auto& describe) {
    std::vector<RecordId> ids;
    std::vector<Version> versions;
    for (const auto& item : items) std::tie(ids.emplace_back(), versions.emplace_back()) = describe(item);
    std::vector<StoredRecord> present(ids.size());
    read_records(ids, present);
    if (!std::ranges::equal(present, versions, {}, &StoredRecord::version)) throw_conflict();
  }

  void require_write() const {
    if (access_ != Access::write) throw StoreError{name() + ": a read transaction cannot write"};
    if (has_committed_) throw StoreError{name() + ": the transaction has committed already"};
  }

  void check_size(const Batch& batch) const {
    const auto changed =
        std::ranges::count_if(batch.changes, [](const Change& change) { return change.after != change.before.record; });
    if (static_cast<std::size_t>(changed) > RedisJobStore::max_changes) {
      throw InvalidArgument{fmt::format("{}: one call can change {} records on Redis, and this one would change {}",
                                        name(), RedisJobStore::max_changes, changed)};
    }
    if (batch.id_floor > INT64_MAX / 4 * 3) throw InvalidArgument{name() + ": the ids are too high for Redis to count"};
  }

  [[noreturn]] void throw_conflict() const { throw Conflict{name() + ": another commit changed the same records"}; }

  Pool& pool_;
  Access access_;
  Guess most_;
  Reader reader_;
  /// A write transaction keeps one session, because that is where its watch is.
  std::optional<Pool::Loan> loan_;
  /// The server's time at the first round trip, and when that began.
  std::optional<TimePoint> opened_at_;
  Deadline opening_asked_;
  bool has_read_ = false;
  bool has_committed_ = false;
  /// What it has said without asking, until the server has confirmed it.
  std::optional<TimeGuess> guessed_time_;
  std::vector<Change> guessed_records_;
  /// The name of its reservation, what that holds, and the jobs that were read since.
  std::string token_;
  std::vector<StoredRecord> due_;
  std::vector<StoredRecord> jobs_;
};

}  // namespace

std::unique_ptr<Transaction> begin_transaction(Pool& pool, Access access, Guess most) {
  return std::make_unique<OptimisticTransaction>(pool, access, most);
}

std::string make_token() {
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device()};
    return std::mt19937_64{seed};
  }();
  return fmt::format("{:x}-{}", random(), ::getpid());
}

std::string hint_text(const Hint& hint) {
  return fmt::format("{} {}", hint.origin, hint.due.time_since_epoch().count());
}

Hint parse_hint(std::string_view text) {
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) return {};
  const auto origin = parse_number<std::uint64_t>(text.substr(0, space));
  const auto micros = parse_number<Duration::rep>(text.substr(space + 1));
  if (!origin || !micros) return {};
  return {*origin, std::clamp(TimePoint{Duration{*micros}}, earliest_time, latest_time)};
}

}  // namespace tickwork::redis
