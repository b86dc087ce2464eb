#include <fmt/core.h>

#include <cmath>
#include <tickwork/job_detail.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

void check_retry_policy(const RetryPolicy& retry) {
  if (retry.attempts < 1) throw InvalidArgument{"retry.attempts must be at least 1"};
  if (retry.delay.get() < Duration::zero()) throw InvalidArgument{"retry.delay must not be negative"};
  if (retry.max_delay.get() < retry.delay.get()) {
    throw InvalidArgument{fmt::format("retry.max_delay ({}) must be at least retry.delay ({})",
                                      format_duration(retry.max_delay.get()), format_duration(retry.delay.get()))};
  }
  if (!std::isfinite(retry.multiplier) || retry.multiplier < 1) {
    throw InvalidArgument{"retry.multiplier must be at least 1"};
  }
  if (std::isnan(retry.jitter) || retry.jitter < 0 || retry.jitter > 1) {
    throw InvalidArgument{"retry.jitter must be from 0 to 1"};
  }
}

void check_fields(const JobDetail& job) {
  check_name("the type", job.type);
  if (!job.data.empty()) check_size("the data", job.data);
  if (job.description.size() > limits::description_bytes || !is_utf8(job.description)) {
    throw InvalidArgument{fmt::format("the description must be UTF-8 of at most {} bytes", limits::description_bytes)};
  }
  if (job.retry) check_retry_policy(*job.retry);
  if (job.timeout && job.timeout->get() <= Duration::zero()) throw InvalidArgument{"the timeout must be positive"};
  if (!job.limit.empty()) check_name("the limit", job.limit);
  for (const FollowUp& follow_up : job.follow_ups) {
    check_name("a follow-up's name", follow_up.job.name);
    check_name("a follow-up's group", follow_up.job.group);
  }
}

}  // namespace

void check_job(const JobDetail& job) {
  check_name("the job's name", job.key.name);
  check_name("the job's group", job.key.group);
  try {
    check_fields(job);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("job \"{}\": {}", printable(to_string(job.key)), error.what())};
  }
}

}  // namespace tickwork
