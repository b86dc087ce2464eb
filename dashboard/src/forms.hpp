#pragma once

/// What the API shows of each thing. docs/dashboard.md lists the fields.

#include <tickwork/monitor.hpp>

namespace tickwork::web {

/// Every form that could hold a user's data takes one of these.
enum class JobDataIs : std::uint8_t { hidden, shown };

JobData form_of(const Status& status);
JobData form_of(const Health& health);
JobData form_of(const Activity& activity);
JobData form_of(const FiringInfo& firing);
JobData form_of(const UpcomingRun& run);
JobData form_of(const Explanation& explanation);
JobData form_of(const Timeline& timeline, JobDataIs data);
/// A row of a listing.
JobData form_of(const JobSummary& summary, JobDataIs data);
/// The same with its rules.
JobData details_of(const JobSummary& summary, JobDataIs data);
JobData form_of(const TriggerInfo& info, JobDataIs data);
JobData form_of(const FailedFiring& failure, JobDataIs data);
JobData form_of(const RejectedRequest& request, JobDataIs data);

/// A key as the `next` of a page, and back.
std::string cursor_of(const Key& key);
Key key_in_cursor(std::string_view cursor);

Value::Array array_of(const auto& items, const auto& to_value) {
  Value::Array array;
  for (const auto& item : items) array.emplace_back(to_value(item));
  return array;
}

Value::Array texts_of(const std::vector<std::string>& texts);

/// {name: [...], "next": ..., "unreadable": [...]}
template <class Item>
JobData form_of(const char* name, const Page<Item>& page, const auto& to_value) {
  return {{name, array_of(page.items, to_value)},
          {"next", page.next ? Value{cursor_of(*page.next)} : Value{}},
          {"unreadable", texts_of(page.unreadable)}};
}

}  // namespace tickwork::web
