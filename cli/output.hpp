#pragma once

/// All that the program prints goes through here, so that no control character reaches a terminal raw.

#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/key.hpp>
#include <tickwork/time_zone.hpp>
#include <vector>

namespace tickwork::cli {

class Call;

/// Bytes that are known to be safe, or that go to a file. Throws Error if standard output fails, as does the next.
void write_raw(std::string_view bytes);
void flush_output();

void print_line(std::string_view text);
/// Keeps the line ends and tabs of `text`, and puts `indent` before each line.
void print_block(std::string_view text, std::string_view indent = {});

/// JSON with \u escapes for the control characters that JSON itself allows raw.
std::string safe_json(std::string_view json);
void print_json(const Value& value);
/// `data` with --json, and otherwise `text`.
void answer(const Call& call, std::string_view text, const JobData& data);

/// On standard error, after the program's name, and without the password of any URL.
void note(std::string_view message);

/// Rows in aligned columns.
class Table {
 public:
  /// With no headings, it is a list of labels and values.
  explicit Table(std::vector<std::string> headings = {});
  void add(std::vector<std::string> cells);
  /// Prints the rows so far, if there are any. Later rows go on below them.
  void flush();

 private:
  std::vector<std::vector<std::string>> rows_;
  std::size_t heading_rows_ = 0;
  std::vector<std::size_t> widths_;
};

/// Items that come page by page, as a Table or as {"`name`":[...]}.
class Listing {
 public:
  Listing(const Call& call, std::string_view name, std::vector<std::string> headings);
  void add(const JobData& data, std::vector<std::string> cells);
  void flush() { table_.flush(); }
  /// `next` is what --after takes for the page that follows, if one does.
  void finish(const std::optional<std::string>& next);

 private:
  bool json_;
  std::string name_;
  Table table_;
  std::size_t count_ = 0;
};

std::string quoted_key(const Key& key);
/// "3 jobs".
std::string counted(std::uint64_t count, std::string_view noun);
/// "2027-03-01 09:00:00+01:00", which --at and --since take. The first is in the machine's zone, and "-" for none.
std::string local_time(std::optional<TimePoint> time);
std::string local_time(TimePoint time, const TimeZone& zone);
/// To the millisecond, or from a minute on to the second.
std::string rounded(Duration duration);
/// ISO 8601 in UTC, or null.
Value time_value(std::optional<TimePoint> time);

}  // namespace tickwork::cli
