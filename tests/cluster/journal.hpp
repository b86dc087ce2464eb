#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork::cluster {

/// Something that a node saw happen.
struct Event {
  /// "ready", "acknowledged", "start", "stopped", "end", "forked", "error", an Outcome or a Problem::Kind.
  std::string kind{};
  std::string node{};
  std::string job{};
  std::string trigger{};
  std::string fire_id{};
  int attempt = 0;
  std::uint64_t fencing_number = 0;
  TimePoint scheduled_time{};
  std::string text{};
  /// By the machine's clock, whatever the node's says.
  TimePoint time{};
};

std::ostream& operator<<(std::ostream& out, const Event& event);

/// One file that all nodes append to. Its order is the order in which things happened, and kill -9 takes nothing back.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& path);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// Sets the time. Thread-safe.
  void append(Event event) const;
  /// All that has been appended so far, by any process.
  const std::vector<Event>& read();

 private:
  int descriptor_;
  std::string unparsed_;
  std::int64_t offset_ = 0;
  std::vector<Event> events_;
};

}  // namespace tickwork::cluster
