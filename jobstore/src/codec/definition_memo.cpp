#include "codec/definition_memo.hpp"

#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/text.hpp>

namespace tickwork::codec {
namespace {

/// Removes a field that the public form of a definition does not have.
template <class T>
T take_field(JobData& data, std::string_view name) {
  T value = data.get_or<T>(name, {});
  data.erase(name);
  return value;
}

}  // namespace

std::string definition_to_json(const JobDefinition& definition) {
  JobData data = to_data(definition.detail);
  if (definition.declared_by) data.set("declared_by", definition.declared_by.name());
  return to_json(data);
}

std::string definition_to_json(const TriggerDefinition& definition) {
  JobData data = to_data(Trigger{definition.timing, definition.handling, std::nullopt});
  data.set("type", definition.type.name());
  if (definition.declared) data.set("declared", true);
  return to_json(data);
}

void definition_from_json(std::string_view text, Ref<const JobDefinition>& definition) {
  auto data = parse_json(text).as<JobData>("the definition");
  const auto declarer = take_field<std::string>(data, "declared_by");
  if (!declarer.empty()) check_name("\"declared_by\"", declarer);
  JobDetail detail = job_from_data(data);
  check_name("the type", detail.type);
  definition = make_ref<JobDefinition>(std::move(detail), RecordKey{declarer});
}

void definition_from_json(std::string_view text, Ref<const TriggerDefinition>& definition) {
  auto data = parse_json(text).as<JobData>("the definition");
  const auto type = take_field<std::string>(data, "type");
  check_name("the type", type);
  const bool declared = take_field<bool>(data, "declared");
  const Trigger trigger = trigger_from_data(data);
  definition = make_ref<TriggerDefinition>(trigger.timing(), trigger.handling(), RecordKey{type}, declared);
}

}  // namespace tickwork::codec
