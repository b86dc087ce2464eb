#pragma once

/// Turns a batch into a few steps with many arguments each.

#include <functional>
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
  void append_to(Words& out, bool with_members = true) const;

  std::string_view action;
  /// Without the store's prefix.
  std::string key;
  Words arguments;
  /// For "unlist": one more argument, which is not needed if the members are known to stand side by side.
  Words members{};
  /// For "unlist": whether it is worth asking that, and the commit itself puts nothing between them.
  bool may_be_range = false;
};

inline bool writes(const Change& change) { return change.after && change.after != change.before.record; }

/// Those that find out whether each record is still as it was read.
std::vector<Step> checking_steps(std::span<const Change> changes, std::span<const Change> more);

/// Those that erase records and keep the indexes. The commands may go before the rest.
std::vector<Step> index_steps(const Batch& batch, const Reader& reader);

/// Gives `take` the commands that write the records, each with `version`, and the runs, as soon as each is encoded.
void value_steps(const Batch& batch, RecordCodec& codec, Version version, const std::function<void(const Step&)>& take);
/// The same commands, with no arguments.
std::vector<Step> outline_of_values(const Batch& batch);

}  // namespace tickwork::redis
