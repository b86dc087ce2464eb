#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tickwork/job_store.hpp>
#include <tickwork/text.hpp>

namespace tickwork {

void JobStore::load(const std::function<bool(Batch&)>& next) {
  Batch all;
  for (Batch part; next(part); part = {}) {
    std::ranges::move(part.changes, std::back_inserter(all.changes));
    std::ranges::move(part.runs, std::back_inserter(all.runs));
    all.id_floor = std::max(all.id_floor, part.id_floor);
  }
  all.hint = Hint{};

  std::vector<RecordId> ids;
  ids.reserve(all.changes.size());
  for (const Change& change : all.changes) ids.push_back(change.id);
  std::vector<StoredRecord> found(ids.size());
  const auto transaction = begin(Access::write);
  transaction->get(ids, found);
  std::set<std::pair<RecordKind, RecordKey>> seen;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (found[i].record || !seen.emplace(ids[i].kind, ids[i].key).second) {
      throw AlreadyExists{fmt::format("{} \"{}\" already exists in {}", to_string(ids[i].kind),
                                      printable(to_string(ids[i].key.to_key())), name())};
    }
  }
  transaction->commit(all);
}

std::uint64_t first_id() {
  constexpr std::uint64_t ids_per_microsecond = 16;
  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch());
  return static_cast<std::uint64_t>(std::max<Duration::rep>(now.count(), 1)) * ids_per_microsecond;
}

}  // namespace tickwork
