#include "server_clock.hpp"

#include "layout.hpp"

namespace tickwork::redis {
namespace {

/// No guess rests on an older answer, so this is also more than a command takes to reach the server.
constexpr Duration oldest_answer = std::chrono::milliseconds{20};

}  // namespace

TimePoint server_time(Connection& connection) { return parse_server_time(connection.call({"TIME"})); }

TimePoint parse_server_time(ReplyView reply) {
  const auto part = [&](std::size_t index) { return parse_number<Duration::rep>(reply[index].text()).value_or(0); };
  return TimePoint{std::chrono::seconds{part(0)} + Duration{part(1)}};
}

TimePoint TimeGuess::earliest() const { return time - std::chrono::milliseconds{1}; }

TimePoint TimeGuess::latest(Deadline now) const {
  return time + std::chrono::ceil<Duration>(now - made) + oldest_answer;
}

void ServerClock::note(TimePoint time, Deadline asked) {
  // Each answer is an upper bound on the time at which it was asked for, and the quickest gives the closest. But one
  // that came back before the older bound allows shows that the clock has been set ahead.
  const auto known = guess(asked);
  const bool is_closer = known && known->time < time && time - known->time <= std::chrono::steady_clock::now() - asked;
  last_ = is_closer ? *known : TimeGuess{time, asked};
}

std::optional<TimeGuess> ServerClock::guess(Deadline now) const {
  // NTP lets a clock gain one part in this many.
  constexpr int drift = 2000;
  if (!last_ || now - last_->made > oldest_answer) return std::nullopt;
  const auto elapsed = now - last_->made;
  return TimeGuess{last_->time + std::chrono::ceil<Duration>(elapsed + elapsed / drift), now};
}

}  // namespace tickwork::redis
