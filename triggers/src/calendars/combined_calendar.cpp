#include <tickwork/calendars.hpp>
#include <tickwork/definitions.hpp>

namespace tickwork {

CombinedCalendar::CombinedCalendar(const std::vector<std::shared_ptr<const Calendar>>& parts) {
  if (parts.empty()) throw InvalidArgument{"a combined calendar needs at least one calendar"};
  for (const auto& part : parts) {
    if (!part) throw InvalidArgument{"a part of a combined calendar is null"};
    // Kept flat, so that the limit on the search is not multiplied.
    if (const auto* combined = dynamic_cast<const CombinedCalendar*>(part.get())) {
      parts_.insert(parts_.end(), combined->parts_.begin(), combined->parts_.end());
    } else {
      parts_.push_back(part);
    }
  }
}

JobData CombinedCalendar::parameters() const {
  Value::Array parts;
  for (const auto& part : parts_) parts.emplace_back(to_data(*part));
  return {{"calendars", std::move(parts)}};
}

std::optional<TimePoint> CombinedCalendar::next_included(TimePoint time) const {
  // Parts that pass the search to each other this often are taken to exclude everything between them.
  constexpr int most_rounds = 100'000;
  for (int round = 0; round < most_rounds; ++round) {
    const TimePoint before = time;
    for (const auto& part : parts_) {
      const auto next = part->next_included(time);
      if (!next) return std::nullopt;
      time = *next;
    }
    if (time == before) return time;
  }
  return std::nullopt;
}

std::string CombinedCalendar::describe() const {
  std::string text;
  for (const auto& part : parts_) text += (text.empty() ? "" : "; and ") + part->describe();
  return text;
}

}  // namespace tickwork
