#include "trail.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <tickwork/clock.hpp>

#include "line.hpp"

namespace tickwork::audit {
namespace {

namespace fs = std::filesystem;

/// How much of the trail may lie after the saved ledger.
constexpr std::uint64_t ledger_interval = 4 << 20U;
constexpr std::size_t max_waiting_bytes = 16 << 20U;
constexpr std::chrono::seconds turn_patience{5};
constexpr std::int64_t turn_byte = 0;

/// FNV-1a, since programs that were built differently must agree on it.
std::int64_t byte_of(std::string_view node) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : node) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return turn_byte + 1 + static_cast<std::int64_t>(hash >> 2U);
}

/// One name for the file, whatever links lead to it and wherever the process moves.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::absolute(path, error);
  if (!error) result = fs::weakly_canonical(result, error);
  if (error) fail("open", path, error.message());
  return result;
}

std::string time_stamp() {
  const TimePoint now = system_clock()->now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  return fmt::format(".{:%Y%m%dT%H%M%S}.{:06}Z", fmt::gmtime(second.time_since_epoch().count()),
                     (now - second).count());
}

constexpr const char* time_stamp_pattern = ".[0-9]???????T??????.??????Z";

}  // namespace

/// Excludes other processes. A frozen one holds jobs up once, for a few seconds; after that, lines wait in memory.
class Trail::Turn {
 public:
  explicit Turn(Trail& trail) : lock_{trail.lock_} {
    constexpr Duration longest_pause{2000};
    std::optional<std::chrono::steady_clock::time_point> deadline;
    for (Duration pause{20}; !lock_.try_lock(turn_byte, File::Lock::exclusive);
         pause = std::min(pause * 2, longest_pause)) {
      const auto now = std::chrono::steady_clock::now();
      if (!deadline) deadline = now + turn_patience;
      if (trail.last_turn_timed_out_ || now > *deadline) {
        trail.last_turn_timed_out_ = true;
        fail("write", trail.path_, "another process keeps it locked");
      }
      std::this_thread::sleep_for(pause);
    }
    trail.last_turn_timed_out_ = false;
  }
  ~Turn() { lock_.unlock(turn_byte); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  const File& lock_;
};

Trail::Trail(const fs::path& path, const AuditOptions& options)
    : path_{resolved(path)},
      ledger_path_{path_.native() + ".open"},
      options_{options},
      file_{std::make_unique<File>(path_, O_APPEND)},
      lock_{path_.native() + ".lock", 0} {
  const Turn turn{*this};
  reopen();
}

Trail::~Trail() {
  try {
    if (!waiting_.empty()) flush();
  } catch (const Error&) {
    // It was reported when the lines began to wait.
  }
}

void Trail::append(Entry entry) {
  const std::lock_guard guard{mutex_};
  if (waiting_bytes_ > max_waiting_bytes) {
    // The entry counts as dropped unless this makes room.
    ++dropped_;
    flush();
    if (const std::uint64_t count = std::exchange(dropped_, 0) - 1; count > 0) {
      enqueue({Line{"lines_lost", system_clock()->now()}.value("count", count).finish()});
    }
  }
  enqueue(std::move(entry));
  flush();
}

void Trail::enqueue(Entry entry) {
  waiting_bytes_ += entry.line.size();
  waiting_.push_back(std::move(entry));
}

void Trail::flush() {
  const Turn turn{*this};
  follow_path();
  while (!waiting_.empty()) {
    const Entry& entry = waiting_.front();
    const std::uint64_t before = size_;
    const bool applies = !entry.closes || current_ledger().open_runs().contains(*entry.closes);
    write(applies ? entry.line : entry.otherwise);
    waiting_bytes_ -= entry.line.size();
    waiting_.pop_front();

    if (size_ >= options_.rotate_bytes) {
      rotate();
    } else if (size_ / ledger_interval != before / ledger_interval) {
      current_ledger().save(ledger_path_);
    }
  }
}

/// Finds out what others have done since the last turn: written, died in mid-line, rotated, moved or emptied the file.
void Trail::follow_path() {
  // Asking for the file's times, as stat does, would make the next write update them on disk.
  struct statx found {};
  if (::statx(AT_FDCWD, path_.c_str(), 0, STATX_INO | STATX_SIZE, &found) != 0 || found.stx_ino != file_->inode() ||
      found.stx_size < size_) {
    reopen();
  } else if (found.stx_size > size_) {
    end_torn_line(*file_);
  }
}

void Trail::reopen() {
  auto file = std::make_unique<File>(path_, O_APPEND);
  Ledger ledger = Ledger::load(ledger_path_);
  if (!ledger.follows(*file)) {
    if (ledger.follows(*file_)) ledger.catch_up(*file_);
    ledger.begin(*file);
    ledger.save(ledger_path_);
  }
  end_torn_line(*file);
  ledger_ = std::move(ledger);
  file_ = std::move(file);
}

void Trail::end_torn_line(const File& file) {
  const std::uint64_t size = file.size();
  const bool torn = size > 0 && file.read(size - 1, 1) != "\n";
  if (torn) file.append("\n", size);
  size_ = size + (torn ? 1 : 0);
}

void Trail::write(std::string_view line) {
  file_->append(line, size_);
  size_ += line.size();
}

const Ledger& Trail::current_ledger() {
  if (size_ - ledger_.offset() > ledger_interval) {
    // Another process has probably saved a later one.
    if (Ledger saved = Ledger::load(ledger_path_); saved.follows(*file_)) ledger_ = std::move(saved);
  }
  ledger_.catch_up(*file_);
  return ledger_;
}

void Trail::rotate() {
  current_ledger().save(ledger_path_);
  fs::path rotated = path_;
  rotated.replace_extension() += time_stamp() + path_.extension().native();
  if (std::error_code ignored; fs::exists(rotated, ignored)) return;
  if (std::rename(path_.c_str(), rotated.c_str()) != 0) fail("rotate", path_);
  reopen();
  if (options_.keep_files) delete_old_files(*options_.keep_files);
}

void Trail::delete_old_files(std::size_t keep) const try {
  const std::string stem = path_.stem();
  const std::string extension = path_.extension();
  std::set<fs::path> rotated;
  for (const fs::path& file : fs::directory_iterator{path_.parent_path()}) {
    const std::string name = file.filename();
    if (!name.starts_with(stem) || !name.ends_with(extension)) continue;
    const std::string stamp = name.substr(stem.size(), name.size() - stem.size() - extension.size());
    if (::fnmatch(time_stamp_pattern, stamp.c_str(), 0) == 0) rotated.insert(file);
  }
  for (; rotated.size() > keep; rotated.erase(rotated.begin())) fs::remove(*rotated.begin());
} catch (const fs::filesystem_error& error) {
  fail("delete", error.path1(), error.code().message());
}

void Trail::answer_for(const std::string& node) {
  const std::lock_guard guard{mutex_};
  if (!nodes_.contains(node) && lock_.try_lock(byte_of(node), File::Lock::shared)) nodes_.insert(node);
}

bool Trail::answers_for(const std::string& node) {
  const std::lock_guard guard{mutex_};
  return nodes_.contains(node);
}

std::vector<JobRun> Trail::orphaned_runs() {
  const std::lock_guard guard{mutex_};
  const Turn turn{*this};
  follow_path();
  std::vector<JobRun> runs;
  for (const auto& [number, line] : current_ledger().open_runs()) {
    auto run = read_started_line(line);
    if (run && !nodes_.contains(run->node) && !lock_.is_locked_by_another(byte_of(run->node))) {
      runs.push_back(std::move(*run));
    }
  }
  return runs;
}

}  // namespace tickwork::audit
