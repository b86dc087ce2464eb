#pragma once

#include <absl/time/time.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <tickwork/time.hpp>
#include <vector>

/// Starts a test that needs the conformance vectors, which are kept beside the source folder.
#define SKIP_WITHOUT_SHARED_VECTORS()                                    \
  if (!std::filesystem::is_directory(tickwork::vectors::vectors_folder)) \
  GTEST_SKIP() << "no conformance vectors in " << tickwork::vectors::vectors_folder

namespace tickwork::vectors {

inline const std::filesystem::path vectors_folder = TICKWORK_SHARED_DIR "/cron";

/// One row's cells, by the name of their column.
using VectorRow = std::map<std::string, std::string>;

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts{""};
  for (const char character : text) {
    if (character == separator) {
      parts.emplace_back();
    } else {
      parts.back() += character;
    }
  }
  return parts;
}

/// The rows of a file such as "quartz.tsv". Throws if it has none.
inline std::vector<VectorRow> read_vectors(const std::string& file) {
  std::ifstream input{vectors_folder / file};
  std::string line;
  std::getline(input, line);
  const std::vector<std::string> columns = split(line, '\t');
  std::vector<VectorRow> rows;
  while (std::getline(input, line)) {
    std::vector<std::string> cells = split(line, '\t');
    VectorRow& row = rows.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::string& cell = cells.at(i);
      for (auto at = cell.find("\\t"); at != std::string::npos; at = cell.find("\\t")) cell.replace(at, 2, "\t");
      row[columns[i]] = cell;
    }
  }
  if (rows.empty()) throw std::runtime_error{"no rows in " + file};
  return rows;
}

/// Reads "2027-03-01T00:00:00Z" or "2027-03-01T01:00:00.5+01:00".
inline TimePoint instant(const std::string& text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) throw std::runtime_error{"not a time: " + text};
  return TimePoint{Duration{absl::ToUnixMicros(time)}};
}

/// Times as the column "next" has them: separated by commas, or "none".
inline std::string joined(const std::vector<TimePoint>& times) {
  std::string text;
  for (const TimePoint time : times) text += (text.empty() ? "" : ",") + format_time(time);
  return text.empty() ? "none" : text;
}

}  // namespace tickwork::vectors
