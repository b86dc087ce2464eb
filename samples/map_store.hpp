#pragma once

// A whole JobStore: one std::map under one mutex. It passes the conformance suite. A store for real use would index
// Record::place(), owner() and calendar(), where this one searches.

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <tickwork/job_store.hpp>

namespace sample {

using namespace tickwork;

class MapStore final : public JobStore {
 public:
  std::string name() const override { return "map"; }
  std::unique_ptr<Transaction> begin(Access /*access*/) override { return std::make_unique<Session>(*this); }

 private:
  using Table = std::map<RecordKey, StoredRecord>;

  /// Holds the mutex from beginning to end, so that no commit can conflict.
  class Session final : public Transaction {
   public:
    explicit Session(MapStore& store) : store_{store}, lock_{store.mutex_} {}

    void get(std::span<const RecordId> ids, std::span<StoredRecord> found) override {
      for (std::size_t i = 0; i < ids.size(); ++i) {
        const Table& table = store_.tables_[ids[i].kind];
        if (const auto entry = table.find(ids[i].key); entry != table.end()) found[i] = entry->second;
      }
    }

    std::vector<StoredRecord> scan(const Scan& scan) override {
      const Table& table = store_.tables_[scan.kind];
      std::vector<StoredRecord> found;
      for (auto entry = table.upper_bound(scan.after); entry != table.end() && found.size() < scan.limit; ++entry) {
        if (matches(*entry->second.record, scan)) found.push_back(entry->second);
      }
      return found;
    }

    std::uint64_t count(RecordKind kind) override { return store_.tables_[kind].size(); }

    DueWork due(const DueQuery& query) override {
      DueWork work;
      for (const StoredRecord& stored : waiting_behind(query.gate)) {
        const Place place = *stored.record->place();
        if (std::ranges::find(query.types, place.type) == query.types.end()) continue;
        if (place.due <= query.now) {
          work.records.push_back(stored);
        } else {
          work.next = std::min(place.due, work.next.value_or(latest_time));
        }
      }
      std::ranges::sort(work.records, [](const StoredRecord& first, const StoredRecord& second) {
        const Place a = *first.record->place();
        const Place b = *second.record->place();
        return a.priority != b.priority ? a.priority > b.priority : a.due < b.due;
      });
      work.records.resize(std::min(work.records.size(), query.limit));
      return work;
    }

    std::vector<Backlog> backlog(TimePoint now, std::uint64_t /*count_limit*/) override {
      std::map<std::string, Backlog> by_type;
      for (const StoredRecord& stored : waiting_behind({})) {
        const Place place = *stored.record->place();
        if (place.due > now) continue;
        const std::string type{place.type.name()};
        Backlog& entry = by_type.try_emplace(type, Backlog{type, 0, place.due}).first->second;
        ++entry.count;
        entry.oldest = std::min(entry.oldest, place.due);
      }
      std::vector<Backlog> found;
      found.reserve(by_type.size());
      for (const auto& [type, entry] : by_type) found.push_back(entry);
      return found;
    }

    std::vector<RunRecord> history(const HistoryQuery& query) override {
      std::vector<RunRecord> found;
      std::ranges::copy_if(store_.runs_, std::back_inserter(found),
                           [&](const auto& run) { return run.matches(query); });
      if (!query.oldest_first) std::ranges::reverse(found);
      found.resize(std::min(found.size(), query.limit));
      return found;
    }

    std::uint64_t take_ids(std::size_t count) override {
      return std::exchange(store_.next_id_, store_.next_id_ + count);
    }

    void commit(Batch& batch) override {
      for (const Change& change : batch.changes) {
        Table& table = store_.tables_[change.id.kind];
        if (!change.after) {
          table.erase(change.id.key);
        } else if (change.after != change.before.record) {
          table[change.id.key] = {change.after, ++store_.last_version_};
        }
      }
      for (const RunRecord& run : batch.runs) store_.runs_.emplace_back(run).id = ++store_.last_run_;
      while (!batch.runs.empty() && store_.runs_.size() > batch.history_limit) store_.runs_.pop_front();
      store_.next_id_ = std::max(store_.next_id_, batch.id_floor + 1);
    }

   private:
    static bool matches(const Record& record, const Scan& scan) {
      if (scan.by == Scan::By::owner) return record.owner() == scan.value;
      if (scan.by == Scan::By::calendar) return record.calendar() == scan.value;
      return (!scan.group || record.key().group() == *scan.group) &&
             record.key().name().find(scan.name_contains) != std::string_view::npos;
    }

    std::vector<StoredRecord> waiting_behind(const RecordKey& gate) {
      std::vector<StoredRecord> found;
      for (const RecordKind kind : {RecordKind::trigger, RecordKind::firing}) {
        for (const auto& [key, stored] : store_.tables_[kind]) {
          if (const auto place = stored.record->place(); place && place->gate == gate) found.push_back(stored);
        }
      }
      return found;
    }

    MapStore& store_;
    std::lock_guard<std::mutex> lock_;
  };

  std::mutex mutex_;
  std::map<RecordKind, Table> tables_;
  std::deque<RunRecord> runs_;
  Version last_version_ = 0;
  std::uint64_t last_run_ = 0;
  std::uint64_t next_id_ = first_id();
};

}  // namespace sample
