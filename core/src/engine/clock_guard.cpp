#include "engine/clock_guard.hpp"

#include <fmt/core.h>

namespace tickwork::detail {
namespace {

/// Less than this may be no more than the time that a store takes to answer.
constexpr Duration smallest_step = std::chrono::seconds{2};
/// A clock that has moved less than this since it was checked is not checked again.
constexpr Duration trust_lasts{500};
constexpr Duration hold_after_jump = std::chrono::minutes{2};
constexpr TimePoint earliest_plausible_time = std::chrono::sys_days{std::chrono::year{2020} / 1 / 1};

std::string too_early_message(TimePoint now) {
  return fmt::format("the clock reads {}, which is before 2020: nothing runs until it is set", format_time(now));
}

}  // namespace

Moment ClockGuard::observe(std::optional<TimePoint> store_time) {
  if (!store_time) {
    const TimePoint checked = trusted_at_.load(std::memory_order_relaxed);
    const TimePoint now = clock_.now();
    if (now >= checked && now < checked + trust_lasts) return {now, true};
  }
  const std::lock_guard lock{mutex_};
  const TimePoint local = clock_.now();
  const Duration uptime = clock_.uptime();
  const TimePoint now = store_time && clock_.yields_to_store() ? *store_time : local;
  offset_.store(now - local, std::memory_order_relaxed);

  if (last_time_) {
    const Duration step = (now - *last_time_) - (uptime - last_uptime_);
    if (std::chrono::abs(step) >= smallest_step) notice_step(step, now, uptime);
  }
  const bool too_early = is_too_early(now);
  if (too_early && !(last_time_ && is_too_early(*last_time_))) report(too_early_message(now), now);
  last_time_ = now;
  last_uptime_ = uptime;
  if (hold_until_ && uptime >= *hold_until_) hold_until_.reset();
  if (!too_early) {
    const bool corrected = latest_seen_ - now > large_step;
    corrected_ = corrected_ || corrected;
    latest_seen_ = corrected ? now : std::max(latest_seen_, now);
  }
  const bool trusted = !too_early && !hold_until_;
  // A manual clock can go away and come back between two readings.
  trusted_at_.store(trusted && clock_.yields_to_store() ? now : TimePoint::min(), std::memory_order_relaxed);
  return {now, trusted};
}

void ClockGuard::notice_step(Duration step, TimePoint now, Duration uptime) {
  std::string message = fmt::format("the clock was set {} by {}", step > Duration::zero() ? "ahead" : "back",
                                    format_duration(std::chrono::round<std::chrono::seconds>(std::chrono::abs(step))));
  if (step > large_step && options_.distrust_clock_jumps && !is_too_early(*last_time_)) {
    hold_until_ = uptime + hold_after_jump;
    message += ": nothing runs for 2 minutes, in case that is a mistake";
  } else if (step < -large_step) {
    hold_until_.reset();
  }
  report(std::move(message), now);
}

bool ClockGuard::is_too_early(TimePoint time) const {
  return options_.distrust_early_clock && time < earliest_plausible_time;
}

void ClockGuard::report(std::string message, TimePoint now) {
  // A scheduler that is never started collects none of these.
  constexpr std::size_t most_kept = 16;
  if (reports_.size() < most_kept) reports_.push_back({Problem::Kind::clock, std::move(message), now});
}

std::optional<std::string> ClockGuard::distrust() const {
  const std::lock_guard lock{mutex_};
  if (last_time_ && is_too_early(*last_time_)) return too_early_message(*last_time_);
  if (hold_until_) return "the clock jumped more than 3 hours ahead: nothing runs until that has stood for 2 minutes";
  return std::nullopt;
}

std::optional<Duration> ClockGuard::hold_remaining() const {
  const std::lock_guard lock{mutex_};
  return hold_until_ ? std::optional{*hold_until_ - clock_.uptime()} : std::nullopt;
}

void ClockGuard::remember(TimePoint time) {
  const std::lock_guard lock{mutex_};
  if (last_time_ && !is_too_early(*last_time_) && time - *last_time_ > large_step) {
    corrected_ = true;
  } else {
    latest_seen_ = std::max(latest_seen_, time);
  }
}

bool ClockGuard::take_correction() {
  const std::lock_guard lock{mutex_};
  return std::exchange(corrected_, false);
}

std::vector<Problem> ClockGuard::take_reports() {
  const std::lock_guard lock{mutex_};
  return std::exchange(reports_, {});
}

}  // namespace tickwork::detail
