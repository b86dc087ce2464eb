#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <string>
#include <tickwork/records.hpp>

namespace tickwork::codec {

std::string definition_to_json(const JobDefinition& definition);
std::string definition_to_json(const TriggerDefinition& definition);
/// These throw an Error for text that is not one.
void definition_from_json(std::string_view text, Ref<const JobDefinition>& definition);
void definition_from_json(std::string_view text, Ref<const TriggerDefinition>& definition);

/// Remembers definitions and their texts, in both directions. When it is full it starts afresh.
template <class Definition>
class DefinitionMemo {
 public:
  /// Valid until the next call.
  std::string_view text_of(const Ref<const Definition>& definition) {
    const auto known = texts_.find(definition.get());
    return known != texts_.end() ? known->second : remember(definition, definition_to_json(*definition));
  }

  Ref<const Definition> definition_of(std::string_view text) {
    if (const auto known = definitions_.find(text); known != definitions_.end()) return Ref{known->second};
    Ref<const Definition> definition;
    definition_from_json(text, definition);
    remember(definition, std::string{text});
    return definition;
  }

 private:
  std::string_view remember(const Ref<const Definition>& definition, std::string text) {
    constexpr std::size_t most_entries = 4096;
    constexpr std::size_t most_bytes = std::size_t{2} << 20U;
    if (entries_.size() >= most_entries || bytes_ >= most_bytes) *this = {};
    bytes_ += text.size();
    const std::string_view kept = entries_.emplace_back(definition, std::move(text)).second;
    texts_.emplace(definition.get(), kept);
    definitions_.emplace(kept, definition.get());
    return kept;
  }

  std::deque<std::pair<Ref<const Definition>, std::string>> entries_;
  std::size_t bytes_ = 0;
  boost::unordered_flat_map<const Definition*, std::string_view> texts_;
  boost::unordered_flat_map<std::string_view, const Definition*, std::hash<std::string_view>> definitions_;
};

}  // namespace tickwork::codec
