#include "ledger.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "line.hpp"

namespace tickwork::audit {

void Ledger::begin(const File& file) {
  inode_ = file.inode();
  offset_ = 0;
}

void Ledger::catch_up(const File& file) {
  constexpr std::uint64_t chunk_bytes = 256 << 10U;
  const std::uint64_t size = file.size();
  std::string unread;
  for (std::uint64_t next = offset_; next < size; next += chunk_bytes) {
    unread += file.read(next, std::min(chunk_bytes, size - next));
    const std::size_t used = apply(unread);
    unread.erase(0, used);
    offset_ += used;
  }
}

std::size_t Ledger::apply(std::string_view text) {
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find('\n', start)) != std::string_view::npos; start = end + 1) {
    const std::string_view line = text.substr(start, end - start);
    const auto mark = mark_of(line);
    if (mark && mark->opens) open_runs_.emplace(mark->fencing_number, line);
    if (mark && !mark->opens) open_runs_.erase(mark->fencing_number);
  }
  return start;
}

// The file holds "<inode> <offset>" on one line, and then the lines of the open runs.
Ledger Ledger::load(const std::filesystem::path& path) {
  const File file{path, 0};
  const std::string text = file.read(0, file.size());
  Ledger ledger;
  std::istringstream{text.substr(0, text.find('\n'))} >> ledger.inode_ >> ledger.offset_;
  ledger.apply(text);
  return ledger;
}

void Ledger::save(const std::filesystem::path& path) const {
  std::string text = fmt::format("{} {}\n", inode_, offset_);
  for (const auto& [number, line] : open_runs_) text.append(line).push_back('\n');
  const std::string draft = path.native() + ".new";
  File{draft, O_TRUNC}.append(text, 0);
  if (std::rename(draft.c_str(), path.c_str()) != 0) fail("replace", path);
}

}  // namespace tickwork::audit
