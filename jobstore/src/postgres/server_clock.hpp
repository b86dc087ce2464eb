#pragma once

#include <tickwork/time.hpp>

#include "postgres/settings.hpp"

namespace tickwork::postgres {

/// Reckons a server's time from its last readings. While neither clock is set, it is never behind the true time, and
/// ahead by about the quickest trip to the server.
class ServerClock {
 public:
  /// The server read `time` at some moment from `asked` to now.
  void note(TimePoint time, Instant asked) {
    const Instant now = std::chrono::steady_clock::now();
    const TimePoint latest = time + std::chrono::ceil<Duration>(now - asked) + Duration{1};
    const TimePoint reckoned = is_recent() ? at(now) : latest;
    time_ = reckoned < time ? latest : std::min(reckoned, latest);
    // A slow answer, as after a reconnection, says too little to go by.
    constexpr Milliseconds most_doubt{50};
    noted_ = time_ == latest && now - asked > most_doubt ? std::nullopt : std::optional{now};
  }

  bool is_recent() const { return noted_ && std::chrono::steady_clock::now() - *noted_ < Milliseconds{100}; }
  /// It needs a reading.
  TimePoint now() const { return at(std::chrono::steady_clock::now()); }

 private:
  TimePoint at(Instant instant) const {
    // NTP slews each of the two clocks by at most one part in 2,000.
    const auto elapsed = instant - *noted_;
    return time_ + std::chrono::ceil<Duration>(elapsed + elapsed / 1000);
  }

  TimePoint time_;
  std::optional<Instant> noted_;
};

}  // namespace tickwork::postgres
