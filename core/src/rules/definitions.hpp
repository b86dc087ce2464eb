#pragma once

#include <array>
#include <tickwork/records.hpp>

namespace tickwork::detail {

/// Whether two jobs differ in nothing but their keys and data.
bool same_definition(const JobDetail& a, const JobDetail& b);

/// Hands out one definition for all the jobs or triggers that are alike, so that a million of them do not hold a
/// million copies. It remembers only recent ones: a miss costs memory, and nothing else.
class DefinitionCache {
 public:
  Ref<const JobDefinition> job(const JobDetail& detail, const RecordKey& declared_by);
  Ref<const TriggerDefinition> trigger(const Timing& timing, const Handling& handling, const RecordKey& type,
                                       bool declared);

 private:
  static constexpr std::size_t size = 1024;
  std::array<Ref<const JobDefinition>, size> jobs_;
  std::array<Ref<const TriggerDefinition>, size> triggers_;
};

}  // namespace tickwork::detail
