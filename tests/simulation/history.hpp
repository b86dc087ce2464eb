#pragma once

#include <cstdint>
#include <ostream>
#include <string>

#include "simulation/model.hpp"

namespace tickwork::simulation {

/// Plays the history that `seed` stands for: some seconds of calls and faults, and then calm until all is done.
/// Returns the guarantee that was broken, or nothing. Adds to `tally`, and writes each step to `trace` if there is one.
std::string play_history(std::uint64_t seed, Tally& tally, std::ostream* trace = nullptr);

}  // namespace tickwork::simulation
