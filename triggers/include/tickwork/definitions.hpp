#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tickwork/calendar.hpp>
#include <tickwork/job_detail.hpp>
#include <tickwork/job_run.hpp>
#include <tickwork/trigger.hpp>

/// Jobs, triggers and calendars as plain data, for to_json and from parse_json. docs/json.md lists the fields.
///
/// Defaults are left out. Times and durations are written as integer microseconds, and read as that or as the text
/// that parse_time and parse_duration take. A field that is unknown, mistyped or out of range is an InvalidArgument
/// that names it.
namespace tickwork {

/// "name" and "group" are left out for an empty key, and are optional when read.
JobData to_data(const JobDetail& job);
JobDetail job_from_data(const JobData& data);

/// {"schedule":{"kind":"cron","expression":"0 9 * * *","zone":"UTC"},"priority":9}
JobData to_data(const Trigger& trigger);
Trigger trigger_from_data(const JobData& data);

/// {"kind":"weekly","days":["SAT","SUN"],"zone":"UTC"}
JobData to_data(const Calendar& calendar);
std::shared_ptr<const Calendar> calendar_from_data(const JobData& data);

/// For output, with times in ISO 8601.
JobData to_data(const JobRun& run);

std::string_view to_string(MisfirePolicy policy);
std::string_view to_string(IfExcluded if_excluded);
std::string_view to_string(IfRunning if_running);

/// Is given a schedule's parameters() merged with its resolved(), or a calendar's parameters().
using ScheduleFactory = std::function<std::shared_ptr<const Schedule>(const JobData&)>;
using CalendarFactory = std::function<std::shared_ptr<const Calendar>(const JobData&)>;

/// Makes a kind of your own readable in this process, from any thread. A later call replaces the factory; a built-in
/// kind is an InvalidArgument. No parameter may be called "kind", nor a schedule's "resolved" or "recurrence".
///
/// A kind that is not registered, or a zone that this machine lacks, reads as a stand-in, which can be described and
/// written back unchanged. Asked for a time, it looks again, and throws an InvalidArgument that names what is missing.
void register_schedule_kind(std::string kind, ScheduleFactory factory);
void register_calendar_kind(std::string kind, CalendarFactory factory);

/// Whether the kind is built in or registered.
bool is_known_schedule_kind(std::string_view kind);
bool is_known_calendar_kind(std::string_view kind);

}  // namespace tickwork
