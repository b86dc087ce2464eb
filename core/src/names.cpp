// The names of enumerators, as they are stored and shown. Each list follows the order of its enum.

#include <algorithm>
#include <array>
#include <tickwork/listeners.hpp>
#include <tickwork/queries.hpp>
#include <tickwork/record.hpp>

namespace tickwork {
namespace {

template <auto Last, class... Names>
constexpr auto names_up_to(Names... names) {
  static_assert(sizeof...(names) == static_cast<std::size_t>(Last) + 1);
  return std::array<std::string_view, sizeof...(names)>{names...};
}

constexpr auto outcome_names = names_up_to<Outcome::lost>("succeeded", "failed", "timed_out", "cancelled",
                                                          "interrupted", "abandoned", "vetoed", "skipped", "lost");

}  // namespace

std::string_view to_string(Outcome outcome) { return outcome_names.at(static_cast<std::size_t>(outcome)); }

std::optional<Outcome> outcome_named(std::string_view name) {
  const auto* found = std::ranges::find(outcome_names, name);
  if (found == outcome_names.end()) return std::nullopt;
  return static_cast<Outcome>(found - outcome_names.begin());
}

std::string_view to_string(RecordKind kind) {
  static constexpr auto names = names_up_to<RecordKind::rejection>("job", "trigger", "firing", "failure", "gate",
                                                                   "calendar", "pause", "node", "request", "rejection");
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(TriggerState state) {
  static constexpr auto names =
      names_up_to<TriggerState::complete>("none", "normal", "paused", "blocked", "running", "complete");
  return names.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Explanation::Reason reason) {
  static constexpr auto names = names_up_to<Explanation::Reason::due>(
      "not_found", "paused", "finished", "running", "retrying", "blocked", "excluded", "not_due", "clock",
      "no_live_node", "unknown_type", "pool_full", "due");
  return names.at(static_cast<std::size_t>(reason));
}

std::string_view to_string(ScheduleChange::Kind kind) {
  static constexpr auto names = names_up_to<ScheduleChange::Kind::limit_set>(
      "job_added", "job_changed", "job_deleted", "job_paused", "job_resumed", "job_scheduled", "job_rescheduled",
      "job_unscheduled", "job_triggered", "job_interrupted", "trigger_finalized", "trigger_paused", "trigger_resumed",
      "jobs_paused", "jobs_resumed", "triggers_paused", "triggers_resumed", "all_paused", "all_resumed",
      "calendar_added", "calendar_deleted", "limit_set");
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Problem::Kind kind) {
  static constexpr auto names = names_up_to<Problem::Kind::clock>(
      "store_failed", "store_recovered", "store_warning", "listener_threw", "unknown_type", "unreadable_record",
      "dropped_declaration", "rejected_request", "missing_follow_up", "node_died", "claim_lost", "stop_ignored",
      "overloaded", "clock");
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace tickwork
