#pragma once

#include <functional>
#include <map>

#include "simulation/tables.hpp"
#include "simulation/world.hpp"

namespace tickwork::simulation {

/// A commit on its way to the store.
struct Commit {
  Process* author;
  /// The time by which its transaction decided.
  TimePoint decided_at;
  /// As Process::call_removes was then.
  bool call_removes;
  Batch batch;
};

/// The odds, one in so many, of each fault at each call of the store. Zero is never.
struct Faults {
  std::size_t delay = 0;
  std::size_t error = 0;
  std::size_t crash = 0;
  std::size_t freeze = 0;
  /// A delay is at most this long.
  Duration longest_delay{};
  /// At commits only. A stall leaves time for whole runs between a transaction's reads and its commit.
  std::size_t stall = 0;
  std::size_t lost_reply = 0;
};

/// The weakest store that the contract allows: every read sees the latest state, and only a commit checks versions.
/// Before and after each call its caller may be held up, cut off or killed, and a commit whose reply is lost may land
/// at once, late or never.
class SimulatedStore final : public JobStore {
 public:
  /// With `presence` it sees which nodes live, as SQLite does. Without, they keep leases and it has its own clock.
  SimulatedStore(World& world, bool presence) : world_{world}, has_presence_{presence} {}

  std::string name() const override { return "simulation:"; }
  std::unique_ptr<Transaction> begin(Access access) override;
  std::unique_ptr<Registration> announce(const RecordKey& node) override;
  std::optional<bool> is_present(const RecordKey& node) override;
  std::unique_ptr<Registration> watch(const std::function<void(const Hint&)>& on_hint) override;

  const Tables& tables() const { return tables_; }
  bool has_presence() const { return has_presence_; }
  bool has_commits_in_flight() const { return in_flight_ > 0; }

  Faults faults;
  /// In World::elapsed().
  Duration down_until{};
  /// Called after each commit that lands.
  std::function<void(const Commit&)> on_commit;

 private:
  class Session;

  /// Where faults strike. Returns whether the calling process can reach the store.
  bool travel();
  /// Returns false on a conflict.
  bool land(const Commit& commit);
  void land_late(Commit commit);

  World& world_;
  const bool has_presence_;
  Process network_{world_, "network"};
  Tables tables_;
  std::optional<RunRecord> last_run_;
  Version last_version_ = 0;
  std::uint64_t next_id_ = 1;
  int in_flight_ = 0;
  std::map<RecordKey, const Process*> present_;
  std::map<int, std::function<void(const Hint&)>> watchers_;
  int last_watcher_ = 0;
};

}  // namespace tickwork::simulation
