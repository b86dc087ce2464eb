#pragma once

#include <bit>
#include <cstdint>
#include <tickwork/job_store.hpp>

#include "time_hook.hpp"

namespace tickwork::ram {

/// Holds one record, and is queued while that has a place(). A job shares the entry of the trigger that has its key,
/// so that one look-up finds both. Its address is their Version.
struct Entry : detail::TimeHook, Pooled {
  Ref<const Record> record;
  Ref<const Record> job;

  Ref<const Record>& held(RecordKind kind) { return kind == RecordKind::job ? job : record; }
  /// It must hold something.
  const RecordKey& key() const { return (record ? record : job)->key(); }
  Version version() const { return std::bit_cast<std::uintptr_t>(this); }
  static Entry& of(Version version) { return *std::bit_cast<Entry*>(static_cast<std::uintptr_t>(version)); }
};

}  // namespace tickwork::ram
