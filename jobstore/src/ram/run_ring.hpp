#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <span>
#include <tickwork/record.hpp>
#include <vector>

#include "prefetch.hpp"

namespace tickwork::ram {

/// The newest runs. Their ids are consecutive, so an id tells where its run is.
class RunRing {
 public:
  /// Makes room for `count` more, within `limit`.
  void prepare(std::size_t count, std::size_t limit) {
    const std::size_t wanted = std::min(runs_.size() + count, limit);
    // Each growth moves every run, while room that is not used yet costs only addresses.
    if (wanted > runs_.capacity()) runs_.set_capacity(std::min(wanted * 16, limit));
  }

  /// Moves from `runs`.
  void append(std::span<RunRecord> runs, std::size_t limit) noexcept {
    constexpr std::size_t lookahead = 8;
    for (RunRecord& run : runs) {
      // The run that makes way has long left the cache, and so have its keys.
      if (runs_.full() && runs_.size() > 2 * lookahead) {
        detail::prefetch_to_write(&runs_[2 * lookahead], sizeof(RunRecord));
        detail::prefetch_to_write(runs_[lookahead].fire_id.address());
        detail::prefetch_to_write(runs_[lookahead].job.address());
      }
      run.id = next_id_++;
      runs_.push_back(std::move(run));
    }
    if (runs_.size() > limit) runs_.erase_begin(runs_.size() - limit);
  }

  std::vector<RunRecord> select(const HistoryQuery& query) const {
    const std::uint64_t oldest = next_id_ - runs_.size();
    std::uint64_t low = oldest;
    std::uint64_t high = next_id_;
    if (query.after && query.oldest_first) low = std::clamp(*query.after, oldest - 1, next_id_ - 1) + 1;
    if (query.after && !query.oldest_first) high = std::clamp(*query.after, oldest, next_id_);

    std::vector<RunRecord> found;
    while (low < high && found.size() < query.limit) {
      const RunRecord& run = runs_[(query.oldest_first ? low++ : --high) - oldest];
      if (run.matches(query)) found.push_back(run);
    }
    return found;
  }

 private:
  boost::circular_buffer<RunRecord> runs_;
  std::uint64_t next_id_ = 1;
};

}  // namespace tickwork::ram
