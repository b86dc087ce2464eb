// Monitor: the soonest work and the latest failures. Stores give neither in that order, so both are found by widening a
// window until it holds enough.

#include <algorithm>
#include <charconv>
#include <numeric>
#include <tickwork/monitor.hpp>
#include <tickwork/text.hpp>

#include "monitor/reading.hpp"
#include "scheduler/info.hpp"

namespace tickwork {
namespace {

/// `window(width, limit)` gives what lies within `width`, but no more than `limit`. This finds a window that holds at
/// least `wanted` and is not cut short, unless even `widest` holds too few. Where a crowd comes within `narrowest`, it
/// gives all that is before the crowd, and some of it.
std::vector<StoredRecord> smallest_window(std::size_t wanted, std::uint64_t narrowest, std::uint64_t widest,
                                          const auto& window) {
  const std::size_t limit = wanted * 3;
  std::uint64_t too_narrow = 0;
  std::uint64_t too_wide = 0;
  std::vector<StoredRecord> few;
  std::vector<StoredRecord> crowd;
  while (crowd.empty() || too_wide - too_narrow > narrowest) {
    const std::uint64_t wider =
        too_narrow > widest / 4 ? widest : std::min(std::max(too_narrow * 4, narrowest), widest);
    const std::uint64_t width = crowd.empty() ? wider : std::midpoint(too_narrow, too_wide);
    std::vector<StoredRecord> found = window(width, limit);
    if (found.size() >= limit) {
      too_wide = width;
      crowd = std::move(found);
    } else if (found.size() >= wanted || width == widest) {
      return found;
    } else {
      too_narrow = width;
      few = std::move(found);
    }
  }
  const auto id_of = [](const StoredRecord& stored) { return RecordId{stored.record->kind(), stored.record->key()}; };
  for (StoredRecord& stored : crowd) {
    if (std::ranges::find(few, id_of(stored), id_of) == few.end()) few.push_back(std::move(stored));
  }
  return few;
}

UpcomingRun upcoming_of(const Record& record) {
  const Place place = *record.place();
  const std::string type{place.type.name()};
  if (record.kind() == RecordKind::trigger) {
    return {static_cast<const TriggerRecord&>(record).job.to_key(), record.key().to_key(), type, place.due, {}};
  }
  const auto& firing = static_cast<const FiringRecord&>(record);
  return {firing.job.to_key(), firing.trigger.to_key(), type, place.due, std::string{firing.key().name()}};
}

std::optional<std::uint64_t> number_of(std::string_view fire_id) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(fire_id.data(), fire_id.data() + fire_id.size(), number, 16);
  return error == std::errc{} && end == fire_id.data() + fire_id.size() ? std::optional{number} : std::nullopt;
}

/// The failures whose numbers are above `low` and at most `high`; the oldest first.
std::vector<StoredRecord> failures_between(Transaction& transaction, std::uint64_t low, std::uint64_t high,
                                           std::size_t limit) {
  auto found =
      transaction.scan({.kind = RecordKind::failure, .after = detail::Workspace::key_for(low), .limit = limit});
  const RecordKey last = detail::Workspace::key_for(high);
  std::erase_if(found, [&](const StoredRecord& stored) { return stored.record->key() > last; });
  return found;
}

/// The highest number of a failure up to `high`, or zero.
std::uint64_t last_failure(Transaction& transaction, std::uint64_t high) {
  std::uint64_t low = 0;
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto above = failures_between(transaction, middle, high, 1);
    if (above.empty()) {
      high = middle;
    } else {
      low = number_of(above.front().record->key().name()).value_or(middle + 1);
    }
  }
  return low;
}

}  // namespace

std::vector<UpcomingRun> Monitor::upcoming(std::size_t count) const {
  constexpr std::size_t most = 100;
  constexpr std::uint64_t second = 1'000'000;
  constexpr auto year = static_cast<std::uint64_t>(Duration{std::chrono::days{366}}.count());
  detail::check_count("the number of upcoming runs", count, most);

  const auto records = detail::read_store(scheduler_, [&](detail::Workspace& workspace) {
    Transaction& transaction = workspace.transaction();
    // The window opens where the oldest work fell due.
    TimePoint from = workspace.now();
    for (const Backlog& backlog : transaction.backlog(from, 1)) from = std::min(from, backlog.oldest);
    const auto overdue = static_cast<std::uint64_t>((workspace.now() - from).count());
    return smallest_window(count, second, overdue + year, [&](std::uint64_t width, std::size_t limit) {
      const TimePoint until = from + Duration{static_cast<Duration::rep>(width)};
      std::vector<RecordKey> types;
      for (const Backlog& backlog : transaction.backlog(until, 1)) types.emplace_back(backlog.type);
      if (types.empty()) return std::vector<StoredRecord>{};
      return transaction.due({.types = types, .gate = {}, .now = until, .limit = limit}).records;
    });
  });

  std::vector<UpcomingRun> runs;
  for (const StoredRecord& stored : records) {
    if (stored.record->place()) runs.push_back(upcoming_of(*stored.record));
  }
  std::ranges::stable_sort(runs, {}, &UpcomingRun::time);
  runs.resize(std::min(runs.size(), count));
  return runs;
}

Page<FailedFiring> Monitor::latest_failures(std::size_t count, std::string_view before) const {
  constexpr std::size_t most = 1000;
  detail::check_count("the number of failures", count, most);
  const auto end = before.empty() ? std::optional{UINT64_MAX} : number_of(before);
  if (end.value_or(0) == 0) throw InvalidArgument{fmt::format("\"{}\" is not a fire id", printable(before))};

  auto records = detail::read_store(scheduler_, [&](detail::Workspace& workspace) {
    const std::uint64_t last = last_failure(workspace.transaction(), *end - 1);
    // One more than is asked for tells whether there is a next page.
    return smallest_window(count + 1, count + 1, last, [&](std::uint64_t width, std::size_t limit) {
      return failures_between(workspace.transaction(), last - width, last, limit);
    });
  });

  Page<FailedFiring> page;
  std::ranges::sort(records, std::greater{}, [](const StoredRecord& stored) { return stored.record->key(); });
  if (records.size() > count) {
    records.resize(count);
    page.next = records.back().record->key().to_key();
  }
  for (const StoredRecord& stored : records) {
    if (stored.record->is_damaged()) {
      page.unreadable.push_back(detail::describe_damage(*stored.record));
    } else {
      page.items.push_back(detail::info_of(static_cast<const FailureRecord&>(*stored.record)));
    }
  }
  return page;
}

}  // namespace tickwork
