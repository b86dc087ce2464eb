#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <tickwork/calendar.hpp>
#include <tickwork/schedule.hpp>

namespace tickwork::detail {

/// Its parameters, with "kind" and, where they are needed, "resolved" and "recurrence".
JobData schedule_to_data(const Schedule& schedule);
std::shared_ptr<const Schedule> schedule_from_data(const JobData& data);

/// A kind of Schedule or Calendar that needs no registration.
template <class Product>
struct BuiltInKind {
  std::string_view name;
  std::shared_ptr<const Product> (*read)(const JobData&);
};

std::span<const BuiltInKind<Schedule>> built_in_schedules();
std::span<const BuiltInKind<Calendar>> built_in_calendars();

}  // namespace tickwork::detail
