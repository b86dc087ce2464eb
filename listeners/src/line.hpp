#pragma once

/// The lines of an audit trail: how they are written, and as much as must be read back.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/job_run.hpp>

namespace tickwork::audit {

/// Builds one JSON object, whose members keep their order. Names must need no escaping.
class Line {
 public:
  Line(std::string_view event, TimePoint time);

  Line& text(std::string_view name, std::string_view bytes);
  Line& time(std::string_view name, TimePoint time);
  Line& value(std::string_view name, const Value& value);
  /// As "<name>" and "<name>_group".
  Line& key(std::string_view name, const Key& key);

  /// The line, with its newline.
  std::string finish();

 private:
  void begin_member(std::string_view name);

  std::string json_;
};

/// `run` has all but its outcome. `data` may be null.
std::string started_line(const JobRun& run, const JobData* data);
std::string ended_line(const JobRun& run, bool with_result);
/// Closes a run of which nobody knows the outcome.
std::string ended_unknown_line(const JobRun& run, TimePoint now);
/// For an attempt that has no line to close.
std::string reported_line(const JobRun& run, bool with_result);

/// What a line says about which runs are open.
struct Mark {
  std::uint64_t fencing_number;
  bool opens;
};

/// Quick, since it sees every line. Nothing for other events and for torn lines. `line` has no newline.
std::optional<Mark> mark_of(std::string_view line);

/// What started_line wrote, unless it has been damaged.
std::optional<JobRun> read_started_line(std::string_view line);

}  // namespace tickwork::audit
