#pragma once

#include <optional>
#include <tickwork/time.hpp>

#include "connection.hpp"

namespace tickwork::redis {

TimePoint server_time(Connection& connection);
/// `reply` is TIME's.
TimePoint parse_server_time(ReplyView reply);

/// The server's time at a moment of the steady clock, or a little more.
struct TimeGuess {
  /// What the server's clock may read soon after `now`, if the guess is right.
  TimePoint earliest() const;
  TimePoint latest(Deadline now) const;

  TimePoint time;
  Deadline made;
};

/// Tells the server's time from its recent answers, which spares a busy client a round trip.
class ServerClock {
 public:
  /// The server has just answered `time` to a question that was sent at `asked`.
  void note(TimePoint time, Deadline asked);
  /// No earlier than the server's time at `now`, unless its clock has been set. Nothing without a recent answer.
  std::optional<TimeGuess> guess(Deadline now) const;

 private:
  std::optional<TimeGuess> last_;
};

}  // namespace tickwork::redis
