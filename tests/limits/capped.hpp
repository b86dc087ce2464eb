#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <tickwork/error.hpp>

#include "support/sanitizer.hpp"

namespace tickwork {

/// The size of input that is far past any limit.
inline constexpr std::size_t huge_bytes = 100'000'000;
inline constexpr std::size_t huge_depth = 100'000;

/// Caps this process and its children.
inline void cap_memory_and_time(rlim_t gibibytes) {
  // The sanitizers need terabytes of addresses, and take their time.
  if (is_sanitized) return;
  const rlimit memory{gibibytes << 30U, gibibytes << 30U};
  const rlimit cpu_seconds{60, 60};
  ASSERT_EQ(::setrlimit(RLIMIT_AS, &memory), 0);
  ASSERT_EQ(::setrlimit(RLIMIT_CPU, &cpu_seconds), 0);
}

/// Runs `checks` in a child process under those caps. The test fails if they do, or if the child dies.
void capped(const auto& checks, rlim_t gibibytes = 1) {
  const auto run = [&] {
    cap_memory_and_time(gibibytes);
    checks();
    const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::_Exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

/// Whether `message` has `text` in it, and is short enough to read.
inline testing::AssertionResult says(std::string_view message, std::string_view text) {
  constexpr std::size_t longest = 1000;
  if (message.size() <= longest && message.find(text) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the message has " << message.size()
                                     << " bytes: " << message.substr(0, longest);
}

/// The message of the InvalidArgument that `call` throws.
std::string refusal(const auto& call) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "(nothing was refused)";
}

inline std::string repeated(std::string_view part, std::size_t times) {
  const std::size_t size = part.size() * times;
  std::string text{part.substr(0, size)};
  text.reserve(size);
  while (text.size() < size) text.append(text, 0, size - text.size());
  return text;
}

/// Job data as JSON, with arrays inside it to make `depth` levels in all.
inline std::string nested_json(std::size_t depth) {
  return R"({"a":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + '}';
}

/// An export of one job, named "big", with these fields of its state.
inline std::string export_of_job(const std::string& state) {
  return "{\"tickwork_export\":1}\n"
         R"({"kind":"job","group":"DEFAULT","name":"big","definition":{"type":"t"},"state":{)" +
         state +
         "}}\n"
         R"({"end":{"job":1,"trigger":0,"firing":0,"failure":0,"gate":0,"calendar":0,"pause":0,"request":0,)"
         R"("rejection":0,"run":0}})";
}

}  // namespace tickwork
