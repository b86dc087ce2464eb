#pragma once

#include <array>
#include <map>
#include <tickwork/job.hpp>

#include "simulation/store.hpp"

namespace tickwork::simulation {

/// What a job's name promises, whatever else its definitions say. The model goes by this, and not by the records.
namespace cast {
inline constexpr std::string_view always_alone = "alone";
inline constexpr std::string_view always_at_most_once = "once";
/// It is always followed by `follower`, which is stored first and never removed.
inline constexpr std::string_view always_followed = "leader";
inline constexpr std::string_view follower = "follower";
/// The group whose jobs always count against `limit`.
inline constexpr std::string_view always_limited = "limited";
inline constexpr std::string_view limit = "pool";
}  // namespace cast

/// How often the things happened that the checks are about.
struct Tally {
  std::array<std::uint64_t, static_cast<std::size_t>(Outcome::lost) + 1> outcomes{};
  std::uint64_t commits = 0;
  std::uint64_t takeovers = 0;
  std::uint64_t hand_backs = 0;
  std::uint64_t coalesced = 0;
  /// Of every commit, its author aside, and its time.
  std::uint64_t digest = 0;

  friend bool operator==(const Tally&, const Tally&) = default;
};

/// Watches every commit and every run, and fails the world when a guarantee is broken.
class Model {
 public:
  /// What a job did.
  struct Conduct {
    bool returned = false;
    bool saved = false;
    bool unscheduled = false;
  };

  Model(World& world, const SimulatedStore& store, Duration lease, Tally& tally)
      : world_{world}, store_{store}, tables_{store.tables()}, lease_{lease}, tally_{tally} {}

  void add_node(const RecordKey& id, const Process& process) { nodes_[id].process = &process; }
  void committed(const Commit& commit);
  void started(const JobExecutionContext& context);
  void ended(const JobExecutionContext& context, Conduct conduct);

  /// Whether the run's claim was taken or cancelled, so that its stop token has to be set.
  bool must_stop(const JobExecutionContext& context) const;
  /// Something that was due or under way at `since` and still is; empty if there is none.
  std::string find_unfinished(TimePoint since) const;

 private:
  struct Attempt {
    Ref<const FiringRecord> claim;
    const Process* process = nullptr;
    /// What its job had saved when it was claimed.
    std::optional<std::uint64_t> saved;
    bool started = false;
    std::optional<Conduct> conduct;
    bool given_up = false;
    bool taken = false;
  };
  struct Firing {
    Ref<const FiringRecord> first;
    std::uint64_t fencing_number = 0;
    int next_attempt = 1;
    int crashes = 0;
    bool succeeded = false;
  };
  struct NodeState {
    const Process* process = nullptr;
    Duration last_commit{};
  };

  /// Fails with `what` unless `holds`, and returns `holds`.
  bool require(bool holds, const char* what, const Record& subject);
  void trace(const Commit& commit);

  void check_node(const Commit& commit, const Change& change);
  void check_release(const Commit& commit, const FiringRecord& before, const FiringRecord* after);
  void check_own_release(const FiringRecord& before, const FiringRecord* after, const RunRecord* run);
  void check_takeover(const FiringRecord& before, const FiringRecord* after, const RunRecord& run);
  void check_last_run(const Commit& commit, const FiringRecord& before, const RunRecord& run, bool is_listed);
  void check_birth(const Commit& commit, const FiringRecord& firing);
  void check_claim(const Commit& commit, const FiringRecord* before, const FiringRecord& firing);
  void check_overlap(const FiringRecord& firing);
  void check_progress(const Commit& commit, const TriggerRecord& before, const TriggerRecord* after);
  void check_slots(const TriggerRecord& before, const TriggerRecord& after, const FiringRecord& firing);
  /// Whether a run that `commit` ends asked for triggers of this job to be removed.
  bool unschedules(const Commit& commit, const RecordKey& job) const;

  World& world_;
  const SimulatedStore& store_;
  const Tables& tables_;
  Duration lease_;
  Tally& tally_;

  /// By fencing number.
  std::map<std::uint64_t, Attempt> attempts_;
  std::map<RecordKey, Firing> firings_;
  std::map<RecordKey, NodeState> nodes_;
  /// Of each job's last run as a non-concurrent one.
  std::map<RecordKey, std::uint64_t> last_fencing_number_;
};

}  // namespace tickwork::simulation
