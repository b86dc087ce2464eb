#pragma once

#include <array>
#include <map>
#include <ranges>
#include <string>
#include <tickwork/job_store.hpp>
#include <tickwork/records.hpp>

namespace tickwork::simulation {

/// All that a store holds at one moment.
class Tables {
 public:
  using Table = std::map<RecordKey, StoredRecord>;

  Table& of(RecordKind kind) { return tables_.at(static_cast<std::size_t>(kind)); }
  const Table& of(RecordKind kind) const { return tables_.at(static_cast<std::size_t>(kind)); }

  StoredRecord get(const RecordId& id) const {
    const auto found = of(id.kind).find(id.key);
    return found == of(id.kind).end() ? StoredRecord{} : found->second;
  }
  template <class R>
  const R* find(const RecordKey& key) const {
    const auto found = of(R::record_kind).find(key);
    return found == of(R::record_kind).end() ? nullptr : static_cast<const R*>(found->second.record.get());
  }
  template <class R>
  auto all() const {
    return of(R::record_kind) | std::views::transform([](const Table::value_type& entry) -> const R& {
             return static_cast<const R&>(*entry.second.record);
           });
  }

 private:
  std::array<Table, record_kinds.size()> tables_;
};

/// The first way in which the records disagree with each other; empty if there is none.
std::string find_inconsistency(const Tables& tables);

/// For traces and failures.
std::string describe(const Record& record);
std::string describe(const RunRecord& run);

}  // namespace tickwork::simulation
