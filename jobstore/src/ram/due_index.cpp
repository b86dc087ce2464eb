#include "due_index.hpp"

#include <algorithm>

#include "prefetch.hpp"

namespace tickwork::ram {

DueIndex::Lane& DueIndex::Road::lane(int priority) {
  if (const auto sleeper = asleep.find(priority); sleeper != asleep.end()) return sleeper->second;
  Lane& found = awake[priority];
  found.priority = priority;
  return found;
}

void DueIndex::Road::wake(Lane& sleeper) {
  alarms.erase(sleeper);
  awake.insert(asleep.extract(sleeper.priority));
}

DueIndex::Lanes::iterator DueIndex::Road::first_due(Duration now) {
  while (!alarms.empty() && alarms.front()->time() <= now) wake(static_cast<Lane&>(*alarms.front()));
  return next_due(awake.begin(), now);
}

DueIndex::Lanes::iterator DueIndex::Road::next_due(Lanes::iterator from, Duration now) {
  while (from != awake.end() && from->second.entries.front()->time() > now) {
    Lane& idle = from->second;
    idle.set_time(idle.entries.front()->time());
    alarms.push(idle);
    asleep.insert(awake.extract(from++));
  }
  return from;
}

DueIndex::Lane& DueIndex::lane_at(const Place& place) {
  if (!last_road_ || last_road_->first.type != place.type || last_road_->first.gate != place.gate) {
    last_lane_ = nullptr;
    last_road_ = &*roads(place.gate).try_emplace({place.type, place.gate}).first;
  }
  if (!last_lane_ || last_lane_->priority != place.priority) last_lane_ = &last_road_->second.lane(place.priority);
  return *last_lane_;
}

void DueIndex::enter_lane(Entry& entry, const Place& place) {
  Lane& lane = lane_at(place);
  lane.entries.push(entry);
  if (lane.is_queued() && entry.time() < lane.time()) last_road_->second.wake(lane);
}

void DueIndex::add(Entry& entry) {
  const auto place = entry.record->place();
  if (!place) return;
  entry.set_time(place->due.time_since_epoch());
  if (!wheel_.insert(entry)) enter_lane(entry, *place);
}

void DueIndex::remove(Entry& entry) {
  if (!entry.is_queued()) return;
  if (entry.is_in_wheel()) return wheel_.erase(entry);

  const auto place = entry.record->place();
  Lane& lane = lane_at(*place);
  lane.entries.erase(entry);
  if (!lane.entries.empty()) return;

  Road& road = last_road_->second;
  if (lane.is_queued()) road.wake(lane);
  road.awake.erase(place->priority);
  last_lane_ = nullptr;
  if (!road.awake.empty() || !road.asleep.empty()) return;
  roads(place->gate).erase({place->type, place->gate});
  last_road_ = nullptr;
}

void DueIndex::advance(Duration now) {
  while (!wheel_.empty() && wheel_.earliest() <= now) {
    wheel_.turn([this](detail::TimeHook& hook) {
      auto& entry = static_cast<Entry&>(hook);
      enter_lane(entry, *entry.record->place());
    });
  }
  wheel_.follow(now);
}

/// Merges the lanes under `cursors_`, one priority at a time. The records get only their versions. Returns the first
/// time after `now` that it met.
Duration DueIndex::read_lanes(const DueQuery& query, std::vector<StoredRecord>& records) {
  const Duration now = query.now.time_since_epoch();
  const auto priority_of = [](const Cursor& cursor) { return cursor.lane->first; };
  Duration next = Duration::max();
  std::ranges::make_heap(cursors_, {}, priority_of);
  while (!cursors_.empty() && records.size() < query.limit) {
    reader_.clear();
    for (const int top = priority_of(cursors_.front()); !cursors_.empty() && priority_of(cursors_.front()) == top;) {
      std::ranges::pop_heap(cursors_, {}, priority_of);
      Cursor& cursor = cursors_.back();
      reader_.add(cursor.lane->second.entries);
      cursor.lane = cursor.road->next_due(std::next(cursor.lane), now);
      if (cursor.lane == cursor.road->awake.end()) {
        cursors_.pop_back();
      } else {
        std::ranges::push_heap(cursors_, {}, priority_of);
      }
    }
    for (const auto* hook = reader_.next(); hook && records.size() < query.limit; hook = reader_.next()) {
      if (hook->time() > now) {
        next = std::min(next, hook->time());
        break;
      }
      const auto& entry = *static_cast<const Entry*>(hook);
      detail::prefetch_to_write(entry.record.get());
      records.push_back({.record = {}, .version = entry.version()});
    }
  }
  return next;
}

DueWork DueIndex::due(const DueQuery& query) {
  const Duration now = query.now.time_since_epoch();
  advance(now);

  asked_.clear();
  Roads& candidates = roads(query.gate);
  for (const RecordKey& type : query.types) {
    if (const auto found = candidates.find({type, query.gate}); found != candidates.end()) {
      asked_.push_back(&found->second);
    }
  }
  std::ranges::sort(asked_);
  asked_.erase(std::unique(asked_.begin(), asked_.end()), asked_.end());
  cursors_.clear();
  for (Road* road : asked_) {
    if (const auto lane = road->first_due(now); lane != road->awake.end()) cursors_.push_back({road, lane});
  }

  DueWork work;
  constexpr std::size_t usual_batch = 32;
  if (!cursors_.empty()) work.records.reserve(std::min(query.limit, usual_batch));
  Duration next = std::min(read_lanes(query, work.records), wheel_.earliest());
  for (StoredRecord& stored : work.records) {
    const Entry& entry = Entry::of(stored.version);
    stored.record = entry.record;
    // These have long left the cache, and a claim is about to read them.
    detail::prefetch_to_write(entry.record->key().address());
    detail::prefetch_to_write(entry.job.get());
  }
  for (const Road* road : asked_) {
    if (!road->alarms.empty()) next = std::min(next, road->alarms.front()->time());
  }
  if (next != Duration::max()) work.next = TimePoint{next};

  // With time to spare, it sorts what comes next, so that a crowd at one instant does not start late for that.
  using namespace std::chrono_literals;
  if (work.records.empty() && next > now + 20ms && wheel_.earliest() <= now + 1s) advance(wheel_.earliest());
  return work;
}

std::vector<Backlog> DueIndex::backlog(TimePoint now, std::uint64_t count_limit) {
  const Duration until = now.time_since_epoch();
  advance(until);
  std::vector<Backlog> backlogs;
  for (auto& [key, road] : open_) {
    reader_.clear();
    for (auto lane = road.first_due(until); lane != road.awake.end(); lane = road.next_due(std::next(lane), until)) {
      reader_.add(lane->second.entries);
    }
    const detail::TimeHook* hook = reader_.next();
    if (!hook) continue;
    Backlog& backlog = backlogs.emplace_back(Backlog{std::string{key.type.name()}, 0, TimePoint{hook->time()}});
    for (; hook && hook->time() <= until && backlog.count < count_limit; hook = reader_.next()) ++backlog.count;
  }
  std::ranges::sort(backlogs, {}, &Backlog::type);
  return backlogs;
}

}  // namespace tickwork::ram
