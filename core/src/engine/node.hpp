#pragma once

#include "engine/housekeeper.hpp"
#include "engine/notifier.hpp"
#include "engine/pace.hpp"
#include "engine/worker_pool.hpp"

namespace tickwork::detail {

/// A started scheduler as the store sees it. Each turn is one commit, which stores the attempts that have ended, claims
/// what is due, and writes the node's own record. That record is its heartbeat, the fence that another node's takeover
/// removes, and its way to learn whether a commit whose reply was lost has landed.
///
/// It belongs to the scheduler thread.
class Node {
 public:
  /// When the next turn is needed. Runs that end ask for one too.
  struct Next {
    std::optional<TimePoint> due{};
    std::optional<SteadyTime> deadline{};
    SteadyTime poll{};
    bool can_claim = false;
  };

  Node(Engine& engine, WorkerPool& pool, Notifier& notifier);

  /// Unless `active`, it claims nothing. Throws a StoreError, after which the next turn picks up where this left off.
  Next take_turn(bool active, bool has_news);
  /// Takes in what has ended. Returns whether nothing is queued or running.
  bool pool_is_idle();
  bool has_unstored_endings() const { return !ended_.empty() || !doubts_.empty(); }
  /// Whether it has yet to make a commit, and hear of it, since the store last failed.
  bool has_failed() const { return has_failed_; }
  void note_stall() { pace_.reset(); }
  /// Removes the node's record.
  void leave();
  /// Lets other nodes see that this one has gone, whether or not it could leave.
  void vanish() { presence_.reset(); }

 private:
  /// What a turn sets out to do.
  struct Agenda {
    std::shared_ptr<const JobTypes::Snapshot> types;
    SteadyTime now;
    bool active = false;
    bool claims = false;
    bool tidies = false;
    bool must_write = false;
    /// Whether the pool could take another batch beside `room`.
    bool has_spare_room = false;
    std::size_t room = 0;
    std::size_t free_threads = 0;
    std::size_t look_ahead = 0;
  };

  /// What a turn's commit holds.
  struct Turn {
    std::optional<std::uint64_t> sequence;
    /// The earlier turn that this one found had landed. It then did nothing else.
    std::optional<std::size_t> landed_doubt;
    bool was_removed = false;
    bool clock_is_trusted = true;
    bool has_more = false;
    /// How many of `ended_` it stores.
    std::size_t endings = 0;
    Retention retention;
    ClaimResult claimed;
    std::vector<RecordKey> stop_requests;
    decltype(Metrics::runs) outcomes{};
    Events events;
  };

  Agenda make_agenda(bool active, bool has_news);
  Turn play(Workspace& workspace, const Agenda& agenda);
  void store_endings(Workspace& workspace);
  void write_own_record(Workspace& workspace, const Agenda& agenda, Turn& turn);
  bool returns_soon(const Agenda& agenda, const Turn& turn) const;
  void act_on(Turn turn, bool collected_soon);
  void count(const Turn& turn);
  void set_aside(const ClaimResult& claimed);
  Next next_after(const Agenda& agenda, const Turn& turn) const;
  bool replan_some();

  Engine& engine_;
  WorkerPool& pool_;
  Notifier& notifier_;
  /// Null on a store that goes by leases.
  std::unique_ptr<Registration> presence_;
  TimePoint start_time_;
  Housekeeper housekeeper_;
  Pace pace_;

  WorkerPool::Load load_;
  Executions ended_;
  /// Turns whose commits may or may not have landed. At most one has.
  std::vector<Turn> doubts_;
  std::uint64_t sequence_ = 0;
  /// That of the last turn which is known to have landed.
  std::uint64_t landed_sequence_ = 0;
  bool has_joined_ = false;
  bool has_failed_ = false;
  SteadyTime next_poll_;
  SteadyTime next_heartbeat_;
  std::size_t passed_over_ = 0;
  Retention retention_;

  RecordIds set_aside_;
  RecordIds reported_;
  SteadyTime set_aside_until_;
  /// Where the pass over all triggers has got to, after the clock was corrected.
  std::optional<Scan> replanning_;
};

}  // namespace tickwork::detail
