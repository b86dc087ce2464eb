#include "rules/calendars.hpp"

#include <fmt/core.h>

#include "rules/catalog.hpp"
#include "rules/slots.hpp"

namespace tickwork::detail {

void put_calendar(Workspace& workspace, const RecordKey& name, const std::shared_ptr<const Calendar>& rules,
                  IfExists if_exists) {
  const std::string what = label(RecordKind::calendar, name);
  if (!rules->next_included(workspace.now())) throw InvalidArgument{what + " excludes all time from now on"};
  if (workspace.find(RecordKind::calendar, name)) {
    if (if_exists == IfExists::fail) throw AlreadyExists{what + " already exists"};
    if (if_exists == IfExists::keep) return;
  }
  const auto* old = workspace.find_readable<CalendarRecord>(name);
  if (old && old->rules->kind() == rules->kind() && old->rules->parameters() == rules->parameters()) return;

  const auto users = workspace.scan_all<TriggerRecord>({.by = Scan::By::calendar, .value = name});
  auto& calendar = workspace.create<CalendarRecord>(name);
  calendar.rules = rules;
  calendar.triggers = users.records.size() + users.damaged.size();
  workspace.changed(ScheduleChange::Kind::calendar_added, nullptr, name.name());

  for (const TriggerRecord* user : users.records) {
    const bool had_next = user->next.has_value();
    TriggerRecord& trigger = workspace.edit(*user);
    plan_for_new_calendar(workspace, trigger);
    if (!had_next || trigger.next) continue;
    if (!is_one_shot(trigger) && !trigger.definition->timing.end) {
      throw InvalidArgument{
          fmt::format("{} would exclude every time of {}", what, label(RecordKind::trigger, trigger.key()))};
    }
    finalize_if_finished(workspace, trigger);
  }
}

bool delete_calendar(Workspace& workspace, const RecordKey& name) {
  if (!workspace.find(RecordKind::calendar, name)) return false;
  const auto users = workspace.scan_all<TriggerRecord>({.by = Scan::By::calendar, .value = name});
  if (!users.records.empty()) {
    throw InvalidArgument{fmt::format("{} is used by {}", label(RecordKind::calendar, name),
                                      label(RecordKind::trigger, users.records.front()->key()))};
  }
  workspace.erase(RecordKind::calendar, name);
  workspace.changed(ScheduleChange::Kind::calendar_deleted, nullptr, name.name());
  return true;
}

}  // namespace tickwork::detail
