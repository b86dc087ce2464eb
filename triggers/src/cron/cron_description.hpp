#pragma once

#include <string>
#include <tickwork/cron_expression.hpp>

namespace tickwork::detail::cron {

/// What the day-of-week field selects: "Monday to Friday", "the last Friday of the month".
std::string describe_weekdays(const CronFields& fields);

}  // namespace tickwork::detail::cron
