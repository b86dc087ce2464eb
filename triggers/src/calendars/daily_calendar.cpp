#include <fmt/core.h>

#include <tickwork/calendars.hpp>

#include "kinds/civil_text.hpp"

namespace tickwork {

DailyCalendar::DailyCalendar(AnyDuration from, AnyDuration to, TimeZone zone)
    : ZonedCalendar{zone}, from_{from.get()}, to_{to.get()} {
  constexpr std::chrono::days day{1};
  if (from_ < Duration::zero() || from_ >= day || to_ < Duration::zero() || to_ > day) {
    throw InvalidArgument{fmt::format("a daily window's \"from\" and \"to\" must be times of day, and not {} and {}",
                                      format_duration(from_), format_duration(to_))};
  }
  if (from_ == to_) {
    throw InvalidArgument{
        fmt::format("a daily window whose \"from\" and \"to\" are both {} could be empty or the whole day",
                    detail::format_time_of_day(from_))};
  }
}

DailyCalendar DailyCalendar::inverted() const {
  DailyCalendar changed = *this;
  changed.inverted_ = !inverted_;
  return changed;
}

JobData DailyCalendar::parameters() const {
  JobData written{
      {"from", detail::format_time_of_day(from_)}, {"to", detail::format_time_of_day(to_)}, {"zone", zone().name()}};
  if (inverted_) written.set("inverted", true);
  return written;
}

std::string DailyCalendar::describe() const {
  return fmt::format("{}{} to {} every day{}", inverted_ ? "all but " : "", detail::format_time_of_day(from_),
                     detail::format_time_of_day(to_), detail::zone_suffix(zone()));
}

std::optional<LocalTime> DailyCalendar::next_included_reading(LocalTime reading) const {
  constexpr std::chrono::days day{1};
  const LocalTime opening = std::chrono::floor<std::chrono::days>(reading - from_) + from_;
  const LocalTime closing = opening + (from_ < to_ ? to_ - from_ : to_ - from_ + day);
  if (inverted_) return reading < closing ? reading : opening + day;
  if (closing == opening + day) return std::nullopt;
  return reading < closing ? closing : reading;
}

}  // namespace tickwork
