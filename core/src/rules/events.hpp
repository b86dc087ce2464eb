#pragma once

#include <memory>
#include <tickwork/listeners.hpp>
#include <tickwork/record.hpp>
#include <variant>
#include <vector>

namespace tickwork::detail {

/// A Misfire that is cheap to make, since often no one listens.
struct MissedSlots {
  RecordKey trigger;
  RecordKey job;
  TimePoint first;
  Slots slots;
  MisfirePolicy policy = MisfirePolicy::run_once;
  bool runs = false;
};

enum class Milestone : std::uint8_t { standby, shutting_down, shutdown };

/// Something to tell listeners once the commit that caused it has landed.
using Event = std::variant<RunRecord, MissedSlots, std::unique_ptr<ScheduleChange>, Problem, Milestone>;
using Events = std::vector<Event>;

}  // namespace tickwork::detail
