#include <tickwork/simple_trigger.hpp>

#include "cron/cron_schedule.hpp"
#include "fields.hpp"
#include "kind_registry.hpp"

namespace tickwork::detail {
namespace {

using SchedulePointer = std::shared_ptr<const Schedule>;

SchedulePointer read_once(const JobData& data) {
  const Fields none{data, "a one-shot schedule", {}};
  return SimpleTrigger::at(TimePoint{}).timing().schedule;
}

SchedulePointer read_every(const JobData& data) {
  const Fields fields{data, "a fixed rate", {"interval"}};
  return SimpleTrigger::every(fields.duration("interval")).timing().schedule;
}

SchedulePointer read_fixed_delay(const JobData& data) {
  const Fields fields{data, "a fixed delay", {"interval"}};
  return SimpleTrigger::fixed_delay(fields.duration("interval")).timing().schedule;
}

SchedulePointer read_cron(const JobData& data) {
  const Fields fields{data, "a cron schedule", {"expression", "zone", "dialect", "lenient", "machine_zone"}};
  fields.get<std::string>("expression");
  return cron_schedule_from(data);
}

}  // namespace

std::span<const BuiltInKind<Schedule>> built_in_schedules() {
  static constexpr auto kinds = std::to_array<BuiltInKind<Schedule>>({
      {"once", read_once},
      {"every", read_every},
      {"fixed_delay", read_fixed_delay},
      {"cron", read_cron},
  });
  return kinds;
}

std::span<const BuiltInKind<Calendar>> built_in_calendars() { return {}; }

}  // namespace tickwork::detail
