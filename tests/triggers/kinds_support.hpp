#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <tickwork/error.hpp>
#include <tickwork/trigger.hpp>

#include "shared_vectors.hpp"

/// The statement throws an InvalidArgument whose message holds `part`.
#define EXPECT_REFUSED_FOR(part, ...)             \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, part, \
                      tickwork::vectors::refusal_by([&] { static_cast<void>(__VA_ARGS__); }))

namespace tickwork::vectors {

template <class Action>
std::string refusal_by(Action action) {
  try {
    action();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "";
}

/// The next `count` times, as `joined` writes them.
inline std::string upcoming(const Trigger& trigger, const std::string& after, std::size_t count,
                            const Calendar* calendar = nullptr) {
  return joined(trigger.next_times(instant(after), count, calendar));
}

/// From `low` to `high`, both included.
inline std::int64_t pick(std::mt19937_64& random, std::int64_t low, std::int64_t high) {
  return std::uniform_int_distribution<std::int64_t>{low, high}(random);
}

}  // namespace tickwork::vectors
