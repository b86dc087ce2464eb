#pragma once

/// A whole store as JSON Lines, to back it up or to move it to a store of another kind: a header with the format
/// version, a line for each record and each run of the history, and a last line with the counts.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <tickwork/job_store.hpp>
#include <vector>

namespace tickwork {

/// How every export starts.
inline constexpr std::string_view export_signature = R"({"tickwork_export":)";
/// A longer line is refused. No record comes near it.
inline constexpr std::size_t max_export_line_bytes = std::size_t{64} << 20U;

struct BackupSummary {
  std::uint64_t jobs = 0;
  std::uint64_t triggers = 0;
  /// Records of the other kinds.
  std::uint64_t others = 0;
  std::uint64_t runs = 0;
  /// A message for each record that cannot be read, and so was left out of an export.
  std::vector<std::string> unreadable;
};

/// Is told the counts so far, about every thousand lines, inside a transaction: it must not use the store.
using BackupProgress = std::function<void(const BackupSummary&)>;

/// Writes all but the nodes, as of one moment, and changes nothing. Throws Error if `out` fails. Where the store's
/// reads are no snapshot and it changed meanwhile, throws StoreUnavailable and leaves out the last line.
BackupSummary export_store(JobStore& store, std::ostream& out, const BackupProgress& progress = {});

/// Adds all of an export to `store`, or nothing. Throws InvalidArgument, which starts with "line N: ", for a bad line
/// or a file that was cut short, and AlreadyExists for a key that is taken.
///
/// A firing that was under way is treated as if its node had died: the first scheduler to start runs it again, or
/// reports it if it is at-most-once.
BackupSummary import_store(JobStore& store, std::istream& in, const BackupProgress& progress = {});

}  // namespace tickwork
