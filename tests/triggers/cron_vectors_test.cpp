#include <gtest/gtest.h>

#include <tickwork/cron_trigger.hpp>

#include "shared_vectors.hpp"

namespace tickwork {
namespace {

std::string answer_to_cron_row(const vectors::VectorRow& row) {
  const TimeZone zone{row.at("zone")};
  const CronDialect dialect = cron_dialect_named(row.at("dialect"));
  try {
    const CronTrigger trigger{row.at("expression"), zone, dialect};
    return vectors::joined(trigger.next_times(vectors::instant(row.at("after")), 5));
  } catch (const InvalidArgument&) {
    return "error";
  }
}

class CronVectors : public ::testing::TestWithParam<std::string> {};

TEST_P(CronVectors, EveryRowHolds) {
  SKIP_WITHOUT_SHARED_VECTORS();
  for (const vectors::VectorRow& row : vectors::read_vectors(GetParam() + ".tsv")) {
    EXPECT_EQ(answer_to_cron_row(row), row.at("next")) << row.at("dialect") << " \"" << row.at("expression") << "\" in "
                                                       << row.at("zone") << " after " << row.at("after");
  }
}

INSTANTIATE_TEST_SUITE_P(Shared, CronVectors, ::testing::Values("quartz", "spring", "unix", "dst", "invalid"),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace tickwork
