#include "transaction.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <tickwork/redis_job_store.hpp>
#include <tickwork/text.hpp>

#include "reader.hpp"
#include "scripts.hpp"
#include "steps.hpp"

namespace tickwork::redis {
namespace {

class OptimisticTransaction final : public Transaction {
 public:
  OptimisticTransaction(Pool& pool, Access access) : pool_{pool}, access_{access}, reader_{pool.address(), access} {}

  ~OptimisticTransaction() override {
    if (due_.empty()) return;
    try {
      pool_.once([&](Session& session) { session.run(release_script(), {token_, pool_.address().hint_channel()}); });
    } catch (const std::exception&) {
      // The reservation lapses by itself.
    }
  }

  std::optional<TimePoint> store_time() override { return read(server_time); }

  void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override {
    read([&](Session& session) { reader_.get(session, ids, found); });
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (ids[i].kind == RecordKind::job && !found[i].record) return check_due_work_is_still_there();
    }
  }

  std::vector<StoredRecord> scan(const Scan& scan) override {
    return read([&](Session& session) { return reader_.scan(session, scan); });
  }

  std::uint64_t count(RecordKind kind) override {
    return read([&](Session& session) { return reader_.count(session, kind); });
  }

  DueWork due(const DueQuery& query) override {
    const bool reserves = access_ == Access::write && !query.gate;
    if (reserves && token_.empty()) token_ = make_token();
    DueWork work = read([&](Session& session) { return reader_.due(session, query, reserves ? token_ : ""); });
    if (reserves && !work.records.empty()) due_ = work.records;
    return work;
  }

  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit) override {
    return read([&](Session& session) { return Reader::backlog(session, now, count_limit); });
  }

  std::vector<RunRecord> history(const HistoryQuery& query) override {
    return read([&](Session& session) { return Reader::history(session, query); });
  }

  std::uint64_t take_ids(std::size_t count) override {
    require_write();
    return read([&](Session& session) { return session.take_ids(count); });
  }

  void commit(Batch& batch) override {
    require_write();
    check_size(batch);
    has_committed_ = true;
    due_.clear();  // The script drops the reservation.
    const bool writes = std::ranges::any_of(
        batch.changes, [](const Change& change) { return change.after && change.after != change.before.record; });
    const Version version = writes ? pool_.repeatable([](Session& session) { return session.take_version(); }) : 0;
    pool_.once([&](Session& session) { send(session, arguments_of(session, batch, version)); });
  }

 private:
  const std::string& name() const { return pool_.address().name; }

  template <class Use>
  std::invoke_result_t<Use, Session&> read(const Use& use) {
    try {
      return pool_.repeatable(use);
    } catch (const StoreUnavailable&) {
      due_.clear();  // Releasing the reservation would only wait out another deadline.
      throw;
    }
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

  /// Reads see no snapshot. Due work whose job was deleted a moment later must not pass for work that has no job.
  void check_due_work_is_still_there() {
    if (due_.empty()) return;
    std::vector<RecordId> ids;
    ids.reserve(due_.size());
    for (const StoredRecord& stored : due_) ids.push_back({stored.record->kind(), stored.record->key()});
    std::vector<StoredRecord> present(ids.size());
    read([&](Session& session) { reader_.get(session, ids, present); });
    if (!std::ranges::equal(present, due_, {}, &StoredRecord::version, &StoredRecord::version)) throw_conflict();
  }

  [[noreturn]] void throw_conflict() const { throw Conflict{name() + ": another commit changed the same records"}; }

  /// `version` is zero if no record is written.
  Words arguments_of(Session& session, const Batch& batch, Version version) const {
    Steps steps{session.codec, version};
    for (const Change& change : batch.changes) {
      const bool unlists = change.before.record && change.after != change.before.record;
      steps.add(change, unlists ? reader_.listing_of(*change.before.record) : Listing{});
    }
    for (const RunRecord& run : batch.runs) steps.add(run);

    const bool grows = version != 0 || !batch.runs.empty() || batch.id_floor != 0;
    Words arguments{token_, pool_.address().hint_channel(), batch.hint ? hint_text(*batch.hint) : ""};
    arguments.add(format_version).add(grows ? 1 : 0).add(batch.id_floor).add(batch.runs.size());
    arguments.add(batch.history_limit > INT32_MAX ? "" : std::to_string(batch.history_limit));
    steps.append_to(arguments);
    return arguments;
  }

  void send(Session& session, const Words& arguments) const {
    constexpr Duration time_for_each_word{20};
    const auto unknown = [](std::string_view why) {
      return OutcomeUnknown{fmt::format("{}; the change may or may not have been stored", why)};
    };
    try {
      Reply reply =
          session.try_run(commit_script(), arguments, time_for_each_word * static_cast<int>(arguments.size()));
      if (reply.is_error() && reply.text().starts_with("PARTIAL"))
        throw unknown(name() + ": " + printable(reply.text()));
      if (session.checked(std::move(reply)).integer() == 0) throw_conflict();
    } catch (const NoAnswer& error) {
      throw unknown(error.what());
    }
  }

  Pool& pool_;
  Access access_;
  Reader reader_;
  bool has_committed_ = false;
  /// The name of its reservation, and what that holds.
  std::string token_;
  std::vector<StoredRecord> due_;
};

}  // namespace

std::unique_ptr<Transaction> begin_transaction(Pool& pool, Access access) {
  return std::make_unique<OptimisticTransaction>(pool, access);
}

std::string make_token() {
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device()};
    return std::mt19937_64{seed};
  }();
  return fmt::format("{:x}-{}", random(), ::getpid());
}

TimePoint server_time(Connection& connection) {
  const Reply time = connection.call({"TIME"});
  const auto part = [&](std::size_t index) { return parse_number<Duration::rep>(time[index].text()).value_or(0); };
  return TimePoint{std::chrono::seconds{part(0)} + Duration{part(1)}};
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
