// tickwork next

#include <fmt/core.h>

#include <tickwork/cron_expression.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/parse_time.hpp>

#include "output.hpp"
#include "subcommand.hpp"

namespace tickwork::cli {
namespace {

/// What the clocks did between `before` and `time`, or empty.
std::string clock_change(TimePoint before, TimePoint time, const TimeZone& zone) {
  const Duration shift = zone.offset(time) - zone.offset(before);
  if (shift > Duration::zero()) return "clocks went forward " + format_duration(shift);
  if (shift < Duration::zero()) return "clocks went back " + format_duration(-shift);
  const LocalLookup passes = zone.lookup(zone.to_local(time));
  if (passes.kind != LocalLookup::Kind::repeated) return {};
  return time == passes.first ? "first pass of a repeated time" : "second pass of a repeated time";
}

std::string weekday_of(TimePoint time, const TimeZone& zone) {
  constexpr std::array names{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  return names.at(std::chrono::weekday{std::chrono::floor<std::chrono::days>(zone.to_local(time))}.c_encoding());
}

void print_next_times(const Call& call) {
  const CronExpression expression{call.required("EXPR"), call.parsed("--dialect", cron_dialect_named)};
  const TimeZone zone{call.value("--zone").value_or("")};
  const auto given = call.parsed("--after", [&](const std::string& text) { return parse_time(text, zone); });
  const auto count = call.number("--count", 5, 1, limits::page_size);

  Table table{{"DAY", "LOCAL", "UTC"}};
  Value::Array times;
  TimePoint after = given.value_or(std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  for (std::optional<TimePoint> time; std::ssize(times) < count && (time = expression.next_after(after, zone));) {
    const std::string change = clock_change(std::exchange(after, *time), *time, zone);
    std::string local = local_time(*time, zone);
    table.add({weekday_of(*time, zone), local, format_time(*time), change});
    local.at(local.find(' ')) = 'T';
    times.emplace_back(JobData{
        {"utc", format_time(*time)}, {"local", local}, {"clock_change", change.empty() ? Value{} : Value{change}}});
  }
  if (times.empty()) {
    throw Error{fmt::format("\"{}\" never fires{}: it means {}", expression.text(),
                            expression.can_fire() ? " after " + format_time(after) : "", expression.describe())};
  }
  if (call.json()) {
    return print_json(JobData{{"expression", expression.text()},
                              {"description", expression.describe()},
                              {"dialect", to_string(expression.dialect())},
                              {"zone", zone.name()},
                              {"times", times}});
  }
  print_line("Runs " + expression.describe());
  print_line(fmt::format("Dialect {}, zone {}", to_string(expression.dialect()), zone.name()));
  print_line("");
  table.flush();
}

}  // namespace

Subcommand next_subcommand() {
  return {"next",
          "Say what a cron expression means, and when it fires",
          {{"EXPR", "", "The expression, in quotes"},
           {"--dialect", "D", "quartz, spring or unix; by default, what its shape says"},
           {"--zone", "Z", "An IANA zone; by default the machine's"},
           {"--after", "TIME", "Start from this time, and not from now"},
           {"-n,--count", "N", "How many times to print (5)"}},
          {R"(next "*/15 9-17 * * MON-FRI")", R"(next "0 30 2 * * ?" --zone Europe/Berlin --after 2027-03-27 -n 3)"},
          print_next_times};
}

}  // namespace tickwork::cli
