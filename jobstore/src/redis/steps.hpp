#pragma once

/// Turns a batch into a few steps with many arguments each.

#include <string>
#include <tickwork/job_store.hpp>
#include <vector>

#include "connection.hpp"
#include "reader.hpp"

namespace tickwork::redis {

struct Step {
  /// Whether the action is one of Redis's commands, which are in capitals, and not one of commit_script()'s own.
  bool is_command() const { return action.front() <= 'Z'; }
  /// As commit_script() takes it.
  void append_to(Words& out) const { out.add(action).add(key).add(arguments.size()).append(arguments); }

  std::string_view action;
  /// Without the store's prefix.
  std::string key;
  Words arguments;
};

/// Those that find out whether each record is still as it was read.
std::vector<Step> checking_steps(std::span<const Change> changes, std::span<const Change> more);

/// Those that change the records, their indexes and the history. The commands may go before the rest. `version` is
/// given to every record that is written.
std::vector<Step> writing_steps(const Batch& batch, const Reader& reader, RecordCodec& codec, Version version);

}  // namespace tickwork::redis
