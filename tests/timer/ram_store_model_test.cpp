#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <tickwork/ram_job_store.hpp>
#include <tickwork/scheduler.hpp>

namespace tickwork {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint store_epoch = std::chrono::sys_days{2027y / 1 / 1};

struct Probe final : Record {
  Probe(RecordKind of_kind, RecordKey with_key) : Record{of_kind, std::move(with_key)} {}

  std::optional<Place> place() const override {
    return due ? std::optional{Place{type, gate, priority, *due}} : std::nullopt;
  }
  RecordKey owner() const override { return owned_by; }
  RecordKey calendar() const override { return on_calendar; }

  RecordKey type;
  RecordKey gate;
  int priority = 0;
  std::optional<TimePoint> due;
  RecordKey owned_by;
  RecordKey on_calendar;
};

/// Replaces whatever is stored under each id.
void write_probes(JobStore& store, const std::vector<RecordId>& ids, const std::vector<Ref<const Record>>& records) {
  const auto transaction = store.begin(Access::write);
  std::vector<StoredRecord> found(ids.size());
  transaction->get(ids, found);
  Batch batch;
  for (std::size_t i = 0; i < ids.size(); ++i) batch.changes.push_back({ids[i], found[i], records[i]});
  transaction->commit(batch);
}

/// Does the same random things to a store and to a sorted map, and compares every answer.
class RAMJobStoreModel : public testing::TestWithParam<unsigned> {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  RecordKind any_kind() { return record_kinds[below(3)]; }
  RecordKey any_key() { return RecordKey{"n" + std::to_string(below(60)), "g" + std::to_string(below(3))}; }
  RecordKey any_type() { return RecordKey{"type" + std::to_string(below(3))}; }
  RecordKey maybe_name() { return below(3) == 0 ? RecordKey{std::to_string(below(2))} : RecordKey{}; }
  TimePoint any_time() {
    if (below(40) == 0) return below(2) == 0 ? earliest_time : latest_time;
    const Duration offset{static_cast<Duration::rep>(below(std::size_t{1} << below(40)))};
    return below(3) == 0 ? now_ - offset : now_ + offset;
  }

  Ref<const Probe> any_probe(const RecordId& id) {
    auto probe = make_ref<Probe>(id.kind, id.key);
    probe->type = any_type();
    probe->gate = maybe_name();
    probe->priority = static_cast<int>(below(5)) - 2;
    if (id.kind != RecordKind::job && below(8) != 0) probe->due = any_time();
    probe->owned_by = maybe_name();
    probe->on_calendar = maybe_name();
    return probe;
  }

  void change_some(bool mostly_erase) {
    std::set<std::pair<RecordKind, RecordKey>> chosen;
    for (std::size_t count = below(25); count > 0; --count) chosen.emplace(any_kind(), any_key());
    std::vector<RecordId> ids;
    std::vector<Ref<const Record>> records;
    for (const auto& slot : chosen) {
      ids.push_back({slot.first, slot.second});
      if ((below(12) == 0) != mostly_erase) {
        model_.erase(slot);
        records.emplace_back();
      } else {
        records.emplace_back(model_[slot] = any_probe(ids.back()));
      }
    }
    write_probes(store_, ids, records);
  }

  void check_due(TimePoint now) {
    const std::vector<RecordKey> types{any_type(), any_type()};
    const DueQuery query{types, maybe_name(), now, 1 + below(60)};
    std::set<const Record*> due;
    std::vector<std::pair<int, TimePoint>> expected;
    std::optional<TimePoint> next;
    for (const auto& [slot, probe] : model_) {
      if (!probe->due || probe->gate != query.gate || std::ranges::count(types, probe->type) == 0) continue;
      if (*probe->due > now) {
        next = std::min(next.value_or(latest_time), *probe->due);
        continue;
      }
      due.insert(probe.get());
      expected.emplace_back(-probe->priority, *probe->due);
    }
    std::ranges::sort(expected);
    expected.resize(std::min(expected.size(), query.limit));

    const DueWork work = store_.begin(Access::read)->due(query);
    std::vector<std::pair<int, TimePoint>> actual;
    for (const StoredRecord& stored : work.records) {
      ASSERT_EQ(due.erase(stored.record.get()), 1U);
      actual.emplace_back(-stored.record->place()->priority, stored.record->place()->due);
    }
    ASSERT_EQ(actual, expected);
    if (actual.size() == query.limit) return;
    ASSERT_TRUE(!work.next || *work.next > now);
    ASSERT_TRUE(!next || (work.next && *work.next <= *next));
  }

  void check_backlog(TimePoint now) {
    std::map<std::string, Backlog> by_type;
    for (const auto& [slot, probe] : model_) {
      if (!probe->due || probe->gate || *probe->due > now) continue;
      const std::string type{probe->type.name()};
      Backlog& backlog = by_type.try_emplace(type, Backlog{type, 0, latest_time}).first->second;
      ++backlog.count;
      backlog.oldest = std::min(backlog.oldest, *probe->due);
    }
    std::vector<Backlog> expected;
    expected.reserve(by_type.size());
    for (const auto& [type, backlog] : by_type) expected.push_back(backlog);
    ASSERT_EQ(store_.begin(Access::read)->backlog(now, 1000), expected);
  }

  static bool selects(const Scan& scan, const Probe& probe) {
    if (probe.kind() != scan.kind || probe.key() <= scan.after) return false;
    if (scan.by != Scan::By::key) return scan.value == (scan.by == Scan::By::owner ? probe.owner() : probe.calendar());
    return (!scan.group || probe.key().group() == *scan.group) &&
           probe.key().name().find(scan.name_contains) != std::string_view::npos;
  }

  void check_scan() {
    Scan scan{.kind = any_kind(), .by = static_cast<Scan::By>(below(3)), .limit = 1 + below(100)};
    if (scan.by != Scan::By::key) scan.value = RecordKey{std::to_string(below(2))};
    if (scan.by == Scan::By::key && below(2) == 0) scan.group = any_key().group();
    if (scan.by == Scan::By::key && below(2) == 0) scan.name_contains = std::to_string(below(10));
    if (below(2) == 0) scan.after = any_key();
    std::vector<const Record*> expected;
    std::uint64_t count = 0;
    for (const auto& [slot, probe] : model_) {
      if (selects(scan, *probe) && expected.size() < scan.limit) expected.push_back(probe.get());
      if (probe->kind() == scan.kind) ++count;
    }
    const auto transaction = store_.begin(Access::read);
    std::vector<const Record*> actual;
    for (const StoredRecord& stored : transaction->scan(scan)) actual.push_back(stored.record.get());
    ASSERT_EQ(actual, expected);
    ASSERT_EQ(transaction->count(scan.kind), count);
  }

  std::mt19937_64 random_{GetParam()};
  RAMJobStore store_;
  std::map<std::pair<RecordKind, RecordKey>, Ref<const Probe>> model_;
  TimePoint now_ = store_epoch;
};

TEST_P(RAMJobStoreModel, AnswersAsASortedMapDoes) {
  for (int step = 0; step < 800 && !HasFailure(); ++step) {
    change_some(step / 200 % 2 == 1);
    now_ += Duration{static_cast<Duration::rep>(below(std::size_t{1} << below(32)))};
    check_due(below(6) == 0 ? any_time() : now_);
    if (below(10) == 0) check_backlog(below(3) == 0 ? any_time() : now_);
    // The long stretches without a scan let the indexes of firings lapse.
    if (step % 400 < 100) check_scan();
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RAMJobStoreModel, testing::Range(0U, 6U));

TEST(RAMJobStore, DrainsAMassDueAtOneInstantInOrderAndCanBeFilledAgain) {
  RAMJobStore store;
  const std::vector<RecordKey> types{RecordKey{"type"}};
  std::vector<RecordId> ids;
  std::vector<Ref<const Record>> records;
  for (int i = 0; i < 70'000; ++i) {
    ids.push_back({RecordKind::trigger, RecordKey{std::to_string(i)}});
    auto probe = make_ref<Probe>(RecordKind::trigger, ids.back().key);
    probe->type = types[0];
    probe->due = store_epoch;
    records.emplace_back(probe);
  }
  for (int round = 0; round < 2; ++round) {
    write_probes(store, ids, records);
    for (std::size_t drained = 0; drained < ids.size();) {
      const auto transaction = store.begin(Access::write);
      Batch batch;
      for (const StoredRecord& stored : transaction->due({types, {}, store_epoch, 4096}).records) {
        ASSERT_EQ(stored.record, records[drained]);
        batch.changes.push_back({ids[drained++], stored, {}});
      }
      ASSERT_FALSE(batch.changes.empty());
      transaction->commit(batch);
    }
    EXPECT_EQ(store.begin(Access::read)->count(RecordKind::trigger), 0U);
    EXPECT_TRUE(std::ranges::all_of(records, &Ref<const Record>::is_only_owner));
  }
}

TEST(RAMJobStore, HistoryKeepsTheNewestAndPagesBothWays) {
  RAMJobStore store;
  for (int attempt = 1; attempt <= 10; ++attempt) {
    Batch batch;
    batch.runs.emplace_back().attempt = attempt;
    batch.history_limit = attempt < 8 ? 6 : 4;
    store.begin(Access::write)->commit(batch);
  }
  for (const bool oldest_first : {false, true}) {
    std::vector<int> attempts;
    HistoryQuery query{.oldest_first = oldest_first, .limit = 3};
    for (int page = 0; page < 3; ++page) {
      for (const RunRecord& run : store.begin(Access::read)->history(query)) {
        attempts.push_back(run.attempt);
        query.after = run.id;
      }
    }
    EXPECT_EQ(attempts, (oldest_first ? std::vector{7, 8, 9, 10} : std::vector{10, 9, 8, 7}));
  }
}

TEST(RAMJobStore, ARegistrationEndsHintsAndPresence) {
  RAMJobStore store;
  const RecordKey node{"node"};
  int hints = 0;
  auto watching = store.watch([&](const Hint&) { ++hints; });
  auto presence = store.announce(node);
  Batch batch;
  batch.hint = Hint{};
  store.begin(Access::write)->commit(batch);
  EXPECT_EQ(store.is_present(node), true);

  watching.reset();
  presence.reset();
  store.begin(Access::write)->commit(batch);
  EXPECT_EQ(hints, 1);
  EXPECT_EQ(store.is_present(node), false);
}

TEST(RamStore, TheFirstListingSortsKeysThatShareLongBeginnings) {
  std::mt19937 random{1};
  const auto any_text = [&] {
    std::string text(1 + random() % 16, 'a');
    while (random() % 3 != 0) text += random() % 2 == 0 ? "é" : "b";
    return text;
  };
  Scheduler scheduler{std::make_shared<RAMJobStore>()};
  std::set<std::pair<std::string, std::string>> expected;
  for (int i = 0; i < 2000; ++i) {
    const Key key{any_text(), i % 2 == 0 ? any_text() : std::string{default_group}};
    scheduler.add_job({.key = key, .type = "type"}, IfExists::keep);
    expected.emplace(key.group, key.name);
  }
  std::vector<std::pair<std::string, std::string>> listed;
  for (const JobInfo& job : scheduler.get_jobs({.limit = 2000}).items)
    listed.emplace_back(job.detail.key.group, job.detail.key.name);
  EXPECT_EQ(listed, std::vector(expected.begin(), expected.end()));
}

}  // namespace
}  // namespace tickwork
