#pragma once

/// Each target takes any bytes, and throws where a property does not hold for them.

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tickwork/error.hpp>
#include <tickwork/text.hpp>
#include <tickwork/time.hpp>
#include <tickwork/time_zone.hpp>
#include <vector>

namespace tickwork::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Returns whether the input was understood.
  bool (*check)(std::string_view input);
  /// Inputs that it understands, for the fuzzer to start from.
  Seeds (*seeds)();
};

extern const Target cron, crontab, times, records, imports;
inline const std::array targets{&cron, &crontab, &times, &records, &imports};

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error{std::string{"it does not hold that "} + property};
}

/// What `call` returns, or nothing if it refuses with a tickwork::Error. Any other exception passes.
template <class Call>
auto unless_refused(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(!message.empty() && is_utf8(message), "a refusal is UTF-8 text");
    require(message.find('\x1b') == std::string_view::npos, "a refusal is safe on a terminal");
    return std::nullopt;
  }
}

/// A zone and a time that depend on the input alone. Most times are near ours, and the rest anywhere or at an end.
struct Setting {
  explicit Setting(std::string_view input) {
    constexpr std::array zones{"UTC",          "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe",
                               "Pacific/Apia", "Asia/Kolkata",  "Africa/Casablanca", "America/St_Johns"};
    const std::size_t hash = std::hash<std::string_view>{}(input);
    const auto within = [&](Duration span) { return Duration{static_cast<Duration::rep>(hash >> 6U) % span.count()}; };
    const TimePoint ours = TimePoint{std::chrono::years{40}} + within(std::chrono::years{30});
    const std::array choices{ours,
                             ours,
                             ours,
                             ours,
                             earliest_time + within(longest_duration),
                             earliest_time,
                             latest_time - within(std::chrono::days{400}),
                             latest_time};
    zone = TimeZone{zones.at(hash % zones.size())};
    time = choices.at(hash / zones.size() % choices.size());
  }

  TimeZone zone = TimeZone::utc();
  TimePoint time;
};

}  // namespace tickwork::fuzz
