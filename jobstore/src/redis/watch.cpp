#include "watch.hpp"

#include <algorithm>

#include "layout.hpp"

namespace tickwork::redis {

Words watch_command(const Address& address) {
  Words watch{"WATCH", address.key("format"), address.key("inbox")};
  for (const RecordKind kind : record_kinds) watch.add(address.key(table_of("records", kind)));
  return watch;
}

Watch state_of_watch(ReplyView answer) {
  if (answer.text().find(" flags=N ") != std::string_view::npos) return Watch::clean;
  return answer.text().find(" flags=d ") != std::string_view::npos ? Watch::broken : Watch::unknown;
}

bool shows_no_change(std::string_view first_answer, std::string_view second_answer) {
  // The count of changes starts again with each snapshot.
  return std::ranges::all_of(std::array{"rdb_changes_since_last_save", "rdb_saves", "rdb_bgsave_in_progress"},
                             [&](const char* field) {
                               const std::string_view first = info_field(first_answer, field);
                               return !first.empty() && first == info_field(second_answer, field);
                             });
}

}  // namespace tickwork::redis
