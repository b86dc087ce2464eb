#pragma once

/// All that the target tickwork::tickwork offers, but for <tickwork/asio.hpp> and <tickwork/testing/>. The PostgreSQL
/// and Redis stores link only where they were built. Command jobs, crontabs and the dashboard are targets of their own.

#include <tickwork/audit_listener.hpp>
#include <tickwork/backup.hpp>
#include <tickwork/calendar.hpp>
#include <tickwork/calendar_interval_trigger.hpp>
#include <tickwork/calendars.hpp>
#include <tickwork/clock.hpp>
#include <tickwork/cron_expression.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/daily_time_interval_trigger.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/error.hpp>
#include <tickwork/job.hpp>
#include <tickwork/job_data.hpp>
#include <tickwork/job_detail.hpp>
#include <tickwork/job_run.hpp>
#include <tickwork/job_store.hpp>
#include <tickwork/json.hpp>
#include <tickwork/key.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/listeners.hpp>
#include <tickwork/logging_listener.hpp>
#include <tickwork/monitor.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/parse_time.hpp>
#include <tickwork/postgres_job_store.hpp>
#include <tickwork/quartz_scheduler_thread.hpp>
#include <tickwork/queries.hpp>
#include <tickwork/ram_job_store.hpp>
#include <tickwork/record_codec.hpp>
#include <tickwork/redis_job_store.hpp>
#include <tickwork/schedule.hpp>
#include <tickwork/scheduler.hpp>
#include <tickwork/scheduler_factory.hpp>
#include <tickwork/scheduler_options.hpp>
#include <tickwork/simple_trigger.hpp>
#include <tickwork/sqlite_job_store.hpp>
#include <tickwork/status_data.hpp>
#include <tickwork/text.hpp>
#include <tickwork/time.hpp>
#include <tickwork/time_zone.hpp>
#include <tickwork/timer.hpp>
#include <tickwork/timer_task.hpp>
#include <tickwork/trigger.hpp>
