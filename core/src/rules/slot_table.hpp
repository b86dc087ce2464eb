#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <tickwork/job_store.hpp>
#include <vector>

namespace tickwork::detail {

/// Numbers the records of one transaction from zero, in the order in which they are first named. Emptying it costs
/// nothing for each bucket, so it serves a transaction of one record as well as one of thousands.
class SlotTable {
 public:
  static constexpr std::size_t none = SIZE_MAX;

  std::size_t size() const { return ids_.size(); }
  std::span<RecordId> ids() { return ids_; }

  std::size_t find(RecordKind kind, const RecordKey& key) {
    const Bucket& found = bucket(kind, key);
    return is_used(found) ? found.ticket - first_ticket_ : none;
  }

  /// The rules ask for one record several times, and go through a batch in the order in which it was read. So the last
  /// slot of a kind, or as far again beyond it, is usually the one, and needs no hashing.
  [[gnu::always_inline]] std::size_t find_or_add(RecordKind kind, const RecordKey& key) {
    const Trail& trail = trails_[static_cast<std::size_t>(kind)];
    return holds(trail.last, kind, key) ? trail.last : follow_trail(kind, key);
  }

  /// For a record that is probably new here.
  std::size_t add(RecordKind kind, const RecordKey& key) {
    if (ids_.size() * 3 > mask_) grow();
    Bucket& found = bucket(kind, key);
    if (is_used(found)) return found.ticket - first_ticket_;
    found = {hash_of(kind, key), first_ticket_ + static_cast<std::uint32_t>(ids_.size())};
    ids_.push_back({kind, key});
    return ids_.size() - 1;
  }

  void clear() {
    const std::size_t used = ids_.size();
    ids_.clear();
    if (ids_.capacity() > most_kept) {
      *this = {};
    } else {
      // A busy node's next transaction is as large as this one was.
      start_afresh(used, std::min(mask_ + 1, std::bit_ceil(used * 3 + fewest_buckets / 2)));
    }
  }

  /// One huge batch must not pin its memory for good.
  static constexpr std::size_t most_kept = 300'000;

 private:
  static constexpr std::size_t fewest_buckets = 32;

  struct Bucket {
    std::uint32_t hash = 0;
    /// The slot, counted from `first_ticket_`. A lower one is left from before, and means that the bucket is free.
    std::uint32_t ticket = 0;
  };
  struct Trail {
    std::size_t last = 0;
    std::size_t stride = 0;
  };

  static std::uint32_t hash_of(RecordKind kind, const RecordKey& key) {
    return static_cast<std::uint32_t>(key.hash() + static_cast<std::size_t>(kind) * 3);
  }
  bool is_used(const Bucket& bucket) const { return bucket.ticket >= first_ticket_; }
  bool holds(std::size_t slot, RecordKind kind, const RecordKey& key) const {
    return slot < ids_.size() && ids_[slot].key.address() == key.address() && ids_[slot].kind == kind;
  }

  [[gnu::always_inline]] Bucket& bucket(RecordKind kind, const RecordKey& key) {
    const std::uint32_t hash = hash_of(kind, key);
    for (std::size_t at = hash;; ++at) {
      Bucket& found = buckets_[at & mask_];
      if (!is_used(found)) return found;
      if (found.hash != hash) continue;
      const RecordId& id = ids_[found.ticket - first_ticket_];
      if (id.kind == kind && id.key == key) return found;
    }
  }

  [[gnu::noinline]] std::size_t follow_trail(RecordKind kind, const RecordKey& key) {
    Trail& trail = trails_[static_cast<std::size_t>(kind)];
    if (!holds(trail.last + trail.stride, kind, key)) trail.stride = add(kind, key) - trail.last;
    return trail.last += trail.stride;
  }

  /// Frees every bucket, by voiding the tickets that were given out.
  void start_afresh(std::size_t tickets, std::size_t buckets) {
    first_ticket_ += static_cast<std::uint32_t>(tickets);
    if (first_ticket_ > UINT32_MAX / 2) {
      std::ranges::fill(buckets_, Bucket{});
      first_ticket_ = 1;
    }
    if (buckets > buckets_.size()) buckets_.resize(buckets);
    mask_ = buckets - 1;
  }

  [[gnu::noinline]] void grow() {
    start_afresh(ids_.size(), (mask_ + 1) * 4);
    for (std::uint32_t ticket = first_ticket_; const RecordId& id : ids_) {
      bucket(id.kind, id.key) = {hash_of(id.kind, id.key), ticket++};
    }
  }

  std::vector<RecordId> ids_;
  /// Open-addressed. Only the first `mask_ + 1` are in use.
  std::vector<Bucket> buckets_ = std::vector<Bucket>(fewest_buckets);
  std::size_t mask_ = fewest_buckets - 1;
  std::uint32_t first_ticket_ = 1;
  std::array<Trail, record_kinds.size()> trails_{};
};

}  // namespace tickwork::detail
