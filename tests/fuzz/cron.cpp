#include <tickwork/cron_trigger.hpp>
#include <tickwork/definitions.hpp>

#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

void check_expression(const CronExpression& expression, const Setting& setting) {
  const auto& [zone, after] = setting;
  const std::string description = expression.describe();
  require(!description.empty() && is_utf8(description), "an expression has a description");

  const auto next = expression.next_after(after, zone);
  const Trigger trigger = CronTrigger{expression, zone};
  const Trigger stored = trigger_from_data(to_data(trigger));
  require(stored == trigger, "a stored trigger is the same");
  require(stored.schedule().next_after(after, earliest_time) == next, "a stored trigger has the same times");
  if (!next) return;

  const TimePoint just_before = *next - Duration{1};
  require(expression.can_fire(), "what fires can fire");
  require(*next > after && *next <= latest_time, "the next time is later than the start");
  require(expression.next_after(just_before, zone) == next, "a later start finds the same time");
  // Counting takes time by the day.
  const TimePoint from = std::max(after, *next - std::chrono::days{800});
  require(expression.count_between(from, just_before, zone) == 0, "no time is passed over");
  require(expression.count_between(from, *next, zone) == 1, "the next time is counted");
}

bool check_cron(std::string_view text) {
  const std::array readings{unless_refused([&] { return CronExpression{text}; }), unless_refused([&] {
                              return CronExpression{text, CronDialect::quartz};
                            }),
                            unless_refused([&] {
                              return CronExpression{text, CronDialect::spring};
                            }),
                            unless_refused([&] {
                              return CronExpression{text, CronDialect::unix_cron};
                            }),
                            unless_refused([&] { return CronExpression::from_crontab(text, text.size()).expression; })};
  bool understood = false;
  for (const auto& expression : readings) {
    if (expression) check_expression(*expression, Setting{text});
    understood = understood || expression;
  }
  return understood;
}

Seeds cron_seeds() {
  return {"0 30 2 * * ?",
          "*/15 9-17 * JAN-MAR MON-FRI",
          "0 0 12 L-3W * ? 2027-2199/4",
          "0 0/5 22-2 ? * 6#3",
          "1,2 3 4 15W,LW 2 ?",
          "0 0 0 ? DEC 5L *",
          "0~30 */90 1,31 * 7-1",
          "* * * 29 2 SUN",
          "@weekly"};
}

}  // namespace

const Target cron{"cron", check_cron, cron_seeds};

}  // namespace tickwork::fuzz
