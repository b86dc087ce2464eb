#include <gtest/gtest.h>

#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

using Fuzzing = testing::TestWithParam<const Target*>;

TEST_P(Fuzzing, PropertiesHoldForTheSeedsWholeAndCutShort) {
  for (const std::string& seed : GetParam()->seeds()) {
    SCOPED_TRACE(printable(seed));
    EXPECT_TRUE(GetParam()->check(seed));
    for (std::size_t eighths = 0; eighths < 8; ++eighths) {
      EXPECT_NO_THROW(GetParam()->check(seed.substr(0, seed.size() * eighths / 8)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzzing, testing::ValuesIn(targets),
                         [](const auto& target) { return std::string{target.param->name}; });

}  // namespace
}  // namespace tickwork::fuzz
