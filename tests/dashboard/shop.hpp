#pragma once

#include "rig.hpp"

namespace tickwork::test {

/// In the data of a job, a trigger, a failed firing and what a run saved.
inline constexpr const char* secret = "hunter2";

/// Jobs whose names, errors and output would do harm as markup, or break a URL.
std::vector<Key> awkward_keys();

/// Runs a shop's schedule for `time`, which is at least an hour. It leaves "rebuild-search-index" running,
/// "send-newsletter" paused and "charge-order-4711" failed.
void run_shop(Rig& rig, Duration time);
void run_awkward_jobs(Rig& rig);

}  // namespace tickwork::test
