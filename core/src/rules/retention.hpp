#pragma once

/// How much of the past a store keeps, where the schedulers that share it may have different options.

#include "rules/workspace.hpp"

namespace tickwork::detail {

/// For a scheduler that starts. A limit that it was given, unlike a default, is stored for those who were given none.
void publish_retention(Workspace& workspace);
/// Notes what read_retention will read.
void expect_retention(Workspace& workspace);
/// This scheduler's own limits; but where one is the default, the stored one, so that it drops nothing which another
/// program meant to keep.
Retention read_retention(Workspace& workspace);

/// Drops the oldest records of a kind whose keys sort by age, so that `added` new ones fit the failure limit.
void keep_within_limit(Workspace& workspace, RecordKind kind, std::size_t added);

}  // namespace tickwork::detail
