#pragma once

#include <functional>
#include <map>
#include <tickwork/job_store.hpp>
#include <unordered_map>
#include <vector>

#include "entry.hpp"
#include "timing_wheel.hpp"

namespace tickwork::ram {

/// Finds triggers and firings by their place(). They wait in one wheel until a query reaches their time, and from
/// then on in the lane of their type, gate and priority.
class DueIndex {
 public:
  /// Neither does anything for a record that has no place. The record must not change between the two.
  void add(Entry& entry);
  void remove(Entry& entry);

  DueWork due(const DueQuery& query);
  std::vector<Backlog> backlog(TimePoint now, std::uint64_t count_limit);

 private:
  /// It is queued itself while it is asleep.
  struct Lane : detail::TimeHook {
    int priority = 0;
    detail::TimeHeap entries;
  };
  using Lanes = std::map<int, Lane, std::greater<>>;

  /// The lanes of one type and gate. One that has nothing due, as after a look at the future, sleeps until it has, so
  /// that queries do not pay for it again.
  struct Road {
    Lanes awake;
    Lanes asleep;
    detail::TimeHeap alarms;

    Lane& lane(int priority);
    void wake(Lane& sleeper);
    /// Wakes the lanes that may have something due at `now`, and returns the first that has.
    Lanes::iterator first_due(Duration now);
    /// The first lane from `from` on that has something due. Those before it go to sleep.
    Lanes::iterator next_due(Lanes::iterator from, Duration now);
  };

  struct RoadKey {
    RecordKey type;
    RecordKey gate;

    bool operator==(const RoadKey&) const = default;
    struct Hash {
      std::size_t operator()(const RoadKey& key) const { return key.type.hash() * 31 + key.gate.hash(); }
    };
  };
  using Roads = std::unordered_map<RoadKey, Road, RoadKey::Hash>;

  /// How far a query has got on one road.
  struct Cursor {
    Road* road;
    Lanes::iterator lane;
  };

  Roads& roads(const RecordKey& gate) { return gate ? gated_ : open_; }
  Lane& lane_at(const Place& place);
  void enter_lane(Entry& entry, const Place& place);
  void advance(Duration now);
  Duration read_lanes(const DueQuery& query, std::vector<StoredRecord>& records);

  detail::TimingWheel wheel_;
  Roads open_;
  Roads gated_;
  /// Neighbours in a batch mostly share a lane.
  Roads::value_type* last_road_ = nullptr;
  Lane* last_lane_ = nullptr;

  /// Kept between queries for their memory.
  std::vector<Road*> asked_;
  std::vector<Cursor> cursors_;
  detail::TimeHeap::Reader reader_;
};

}  // namespace tickwork::ram
