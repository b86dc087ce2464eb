#include <algorithm>
#include <tickwork/cron_trigger.hpp>

namespace tickwork {
namespace {

class CronSchedule final : public Schedule {
 public:
  CronSchedule(CronExpression expression, TimeZone zone) : expression_{std::move(expression)}, zone_{zone} {}

  std::string_view kind() const override { return "cron"; }

  JobData parameters() const override {
    JobData written{{"expression", expression_.text()}};
    if (expression_.dialect_given()) written.set("dialect", to_string(expression_.dialect()));
    if (expression_.lenient()) written.set("lenient", true);
    if (zone_.given()) written.set("zone", zone_.name());
    return written;
  }

  JobData resolved() const override { return zone_.given() ? JobData{} : JobData{{"machine_zone", zone_.name()}}; }

  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return expression_.next_after(std::max(after, start - Duration{1}), zone_);
  }

  Slots slots_until(TimePoint first, TimePoint until, TimePoint start) const override {
    const auto has_slot_after = [&](TimePoint time) {
      const std::optional<TimePoint> next = next_after(time, start);
      return next && *next <= until;
    };
    if (!has_slot_after(first)) return {first};
    // The last slot is the first whole second that has none after it.
    auto before_last = std::chrono::floor<std::chrono::seconds>(first);
    auto last = std::chrono::floor<std::chrono::seconds>(until);
    while (last - before_last > std::chrono::seconds{1}) {
      const auto middle = before_last + (last - before_last) / 2;
      (has_slot_after(middle) ? before_last : last) = middle;
    }
    return {last, 1 + expression_.count_between(std::max(first, start - Duration{1}), until, zone_)};
  }

  std::string describe() const override {
    return expression_.describe() + ", " + zone_.name() + (zone_.name().ends_with("UTC") ? "" : " time");
  }

 private:
  CronExpression expression_;
  TimeZone zone_;
};

}  // namespace

CronTrigger::CronTrigger(std::string_view text, TimeZone zone) : CronTrigger{CronExpression{text}, zone} {}

CronTrigger::CronTrigger(std::string_view text, TimeZone zone, CronDialect dialect)
    : CronTrigger{CronExpression{text, dialect}, zone} {}

CronTrigger::CronTrigger(std::string_view text, CronDialect dialect) : CronTrigger{CronExpression{text, dialect}} {}

CronTrigger::CronTrigger(CronExpression expression, TimeZone zone)
    : Trigger{std::make_shared<const CronSchedule>(std::move(expression), zone)} {}

}  // namespace tickwork
