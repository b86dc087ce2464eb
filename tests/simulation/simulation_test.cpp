// A million histories, best in an optimised build:   TICKWORK_HISTORIES=1000000 simulation_tests
// Starting from another seed:                        TICKWORK_FIRST_SEED=1000001
// One history again, with each step printed:         TICKWORK_SEED=123 simulation_tests

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "simulation/history.hpp"

namespace tickwork::simulation {
namespace {

constexpr std::uint64_t usual_histories = 1000;

std::optional<std::uint64_t> number_from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional{std::stoull(text)} : std::nullopt;
}

void expect_all_was_reached(const Tally& tally) {
  EXPECT_GT(std::min({tally.takeovers, tally.hand_backs, tally.coalesced}), 0U);
  for (const Outcome outcome : {Outcome::succeeded, Outcome::failed, Outcome::timed_out, Outcome::cancelled,
                                Outcome::interrupted, Outcome::abandoned, Outcome::skipped}) {
    EXPECT_GT(tally.outcomes.at(static_cast<std::size_t>(outcome)), 0U) << to_string(outcome);
  }
}

TEST(Simulation, KeepsTheGuaranteesThroughRandomCallsAndFaults) {
  Tally tally;
  if (const auto seed = number_from_environment("TICKWORK_SEED")) {
    EXPECT_EQ(play_history(*seed, tally, &std::cout), "");
    return;
  }
  const std::uint64_t first = number_from_environment("TICKWORK_FIRST_SEED").value_or(1);
  const std::uint64_t histories = number_from_environment("TICKWORK_HISTORIES").value_or(usual_histories);
  constexpr int most_failures = 20;
  int failures = 0;
  for (std::uint64_t seed = first; seed < first + histories; ++seed) {
    const std::string failure = play_history(seed, tally);
    if (failure.empty()) continue;
    ADD_FAILURE() << "TICKWORK_SEED=" << seed << " replays this: " << failure;
    ASSERT_LT(++failures, most_failures);
  }

  std::cout << histories << " histories, " << tally.commits << " commits, " << tally.takeovers << " claims taken over, "
            << tally.hand_backs << " handed back, " << tally.coalesced << " runs for several slots";
  for (std::size_t i = 0; i < tally.outcomes.size(); ++i) {
    if (tally.outcomes.at(i) > 0)
      std::cout << ", " << tally.outcomes.at(i) << ' ' << to_string(static_cast<Outcome>(i));
  }
  std::cout << '\n';
  if (histories >= usual_histories) expect_all_was_reached(tally);
}

// A seed means another history once the simulation, or the order in which the rules call the store, has changed. To
// find a new one, undo the remedy and run 100,000 histories.
TEST(Simulation, KeepsThemInRareRaces) {
  const std::map<std::uint64_t, const char*> races{
      {225, "a lease is timed from a slow read"},
      {236, "a job becomes non-concurrent while it is being claimed"},
      {3944, "a late commit brings back the record of a node that was taken over"},
      {38604, "a trigger is parked between two reads of the commit that frees its gate"},
      {57799, "a job is replaced between the end of one run and the claim of the next"},
      {59344, "a job changes its type while a failed firing is retried"}};
  Tally tally;
  for (const auto& [seed, race] : races) EXPECT_EQ(play_history(seed, tally), "") << seed << ": " << race;
}

TEST(Simulation, ReplaysASeedExactly) {
  Tally once;
  Tally again;
  for (Tally* tally : {&once, &again}) {
    for (std::uint64_t seed = 1; seed <= 100; ++seed) play_history(seed, *tally);
  }
  EXPECT_TRUE(once == again);
}

}  // namespace
}  // namespace tickwork::simulation
