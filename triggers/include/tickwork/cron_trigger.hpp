#pragma once

#include <string_view>
#include <tickwork/cron_expression.hpp>
#include <tickwork/time_zone.hpp>
#include <tickwork/trigger.hpp>

namespace tickwork {

/// Fires when the clocks of a zone match a cron expression. With no zone, it is the machine's at the time it is made.
///
///     CronTrigger{"0 30 2 * * ?", "Europe/Berlin"}
///     CronTrigger{"0 30 7 ? * 5", "UTC", CronDialect::quartz}
///
/// A bad expression or zone is an InvalidArgument. One that can never fire is refused when it is scheduled.
class CronTrigger : public Trigger {
 public:
  explicit CronTrigger(std::string_view text, TimeZone zone = {});
  CronTrigger(std::string_view text, TimeZone zone, CronDialect dialect);
  CronTrigger(std::string_view text, CronDialect dialect);
  explicit CronTrigger(CronExpression expression, TimeZone zone = {});
};

}  // namespace tickwork
