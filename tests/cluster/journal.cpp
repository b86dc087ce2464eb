#include "cluster/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <system_error>
#include <tickwork/clock.hpp>

namespace tickwork::cluster {
namespace {

constexpr char end_of_event = '$';

/// Fails for the stump of an event whose writer was killed.
bool parse(const std::string& line, Event& event) {
  std::istringstream in{line};
  Duration::rep time = 0;
  Duration::rep scheduled_time = 0;
  char end = 0;
  in >> time >> event.node >> event.kind >> std::quoted(event.job) >> std::quoted(event.trigger) >>
      std::quoted(event.fire_id) >> event.attempt >> event.fencing_number >> scheduled_time >>
      std::quoted(event.text) >> end;
  event.time = TimePoint{Duration{time}};
  event.scheduled_time = TimePoint{Duration{scheduled_time}};
  return end == end_of_event;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Event& event) {
  return out << event.time.time_since_epoch().count() << ' ' << event.node << ' ' << event.kind << ' '
             << std::quoted(event.job) << ' ' << std::quoted(event.trigger) << ' ' << std::quoted(event.fire_id) << ' '
             << event.attempt << ' ' << event.fencing_number << ' ' << event.scheduled_time.time_since_epoch().count()
             << ' ' << std::quoted(event.text);
}

Journal::Journal(const std::filesystem::path& path)
    : descriptor_{::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)} {
  if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), path.string()};
}

Journal::~Journal() { ::close(descriptor_); }

void Journal::append(Event event) const {
  event.time = system_clock()->now();
  std::ranges::replace(event.text, '\n', ' ');
  std::ostringstream out;
  out << '\n' << event << end_of_event << '\n';
  const std::string line = out.str();
  if (::write(descriptor_, line.data(), line.size()) < 0) {
    throw std::system_error{errno, std::generic_category(), "the journal"};
  }
}

const std::vector<Event>& Journal::read() {
  std::array<char, 16384> buffer{};
  for (ssize_t size = 0; (size = ::pread(descriptor_, buffer.data(), buffer.size(), offset_)) > 0; offset_ += size) {
    unparsed_.append(buffer.data(), static_cast<std::size_t>(size));
  }
  std::size_t start = 0;
  for (std::size_t end = 0; (end = unparsed_.find('\n', start)) != std::string::npos; start = end + 1) {
    Event event;
    if (end > start && parse(unparsed_.substr(start, end - start), event)) events_.push_back(std::move(event));
  }
  unparsed_.erase(0, start);
  return events_;
}

}  // namespace tickwork::cluster
