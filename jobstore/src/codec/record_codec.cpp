#include <tickwork/record_codec.hpp>

#include "codec/definition_memo.hpp"
#include "codec/field_io.hpp"
#include "codec/fields.hpp"

namespace tickwork {
namespace {

/// Calls `visit` with a null pointer to the type of this kind of record. Requests have a form of their own.
auto with_type_of(RecordKind kind, const auto& visit) {
  switch (kind) {
    case RecordKind::job:
      return visit(static_cast<JobRecord*>(nullptr));
    case RecordKind::trigger:
      return visit(static_cast<TriggerRecord*>(nullptr));
    case RecordKind::firing:
      return visit(static_cast<FiringRecord*>(nullptr));
    case RecordKind::failure:
      return visit(static_cast<FailureRecord*>(nullptr));
    case RecordKind::gate:
      return visit(static_cast<GateRecord*>(nullptr));
    case RecordKind::calendar:
      return visit(static_cast<CalendarRecord*>(nullptr));
    case RecordKind::pause:
      return visit(static_cast<PauseRecord*>(nullptr));
    case RecordKind::node:
      return visit(static_cast<NodeRecord*>(nullptr));
    case RecordKind::rejection:
      return visit(static_cast<RejectionRecord*>(nullptr));
    case RecordKind::request:
      break;
  }
  throw InvalidArgument{"it is of no known kind"};
}

/// Throws unless RunRecord::to_job_run can read them.
void check_details(const RunRecord& run) {
  if (run.details.empty()) return;
  if (const auto retry = run.to_job_run().retry_time) static_cast<void>(AnyTime{*retry});
}

}  // namespace

class RecordCodec::State {
 public:
  template <class R>
  std::string_view state_of(const R& record) {
    codec::FieldWriter writer{buffer_};
    codec::fields(writer, record);
    return writer.finish();
  }

  template <class R>
  static void fill(R& record, std::string_view state) {
    codec::FieldReader reader{state};
    codec::fields(reader, record);
    reader.finish();
  }

  auto& memo_for(const Ref<const JobDefinition>& /*definition*/) { return jobs_; }
  auto& memo_for(const Ref<const TriggerDefinition>& /*definition*/) { return triggers_; }

 private:
  std::string buffer_;
  codec::DefinitionMemo<JobDefinition> jobs_;
  codec::DefinitionMemo<TriggerDefinition> triggers_;
};

RecordCodec::RecordCodec() : state_{std::make_unique<State>()} {}
RecordCodec::RecordCodec(RecordCodec&& other) noexcept = default;
RecordCodec& RecordCodec::operator=(RecordCodec&& other) noexcept = default;
RecordCodec::~RecordCodec() = default;

EncodedRecord RecordCodec::encode(const Record& record) {
  if (record.is_damaged()) throw InvalidArgument{"a record that cannot be read cannot be written"};
  if (record.kind() == RecordKind::request) return {"", static_cast<const RequestRecord&>(record).text};
  return with_type_of(record.kind(), [&]<class R>(R* /*type*/) {
    const auto& typed = static_cast<const R&>(record);
    EncodedRecord text{"", state_->state_of(typed)};
    if constexpr (requires { typed.definition; }) {
      text.definition = state_->memo_for(typed.definition).text_of(typed.definition);
    }
    return text;
  });
}

Ref<const Record> RecordCodec::decode(RecordKind kind, RecordKey key, EncodedRecord text) {
  if (kind == RecordKind::request) return decode_request(std::move(key), text.state);
  try {
    return with_type_of(kind, [&]<class R>(R* /*type*/) -> Ref<const Record> {
      auto record = make_ref<R>(key);
      if constexpr (requires { record->definition; }) {
        record->definition = state_->memo_for(record->definition).definition_of(text.definition);
      }
      State::fill(*record, text.state);
      if constexpr (requires { record->last_run; }) check_details(record->last_run);
      return record;
    });
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    // A user's factory for a kind of schedule may throw anything.
    return make_ref<DamagedRecord>(kind, std::move(key), describe_exception(std::current_exception()));
  }
}

std::string_view RecordCodec::encode_run(const RunRecord& run) { return state_->state_of(run); }

std::optional<RunRecord> RecordCodec::decode_run(std::uint64_t id, std::string_view text) {
  try {
    RunRecord run;
    State::fill(run, text);
    check_details(run);
    run.id = id;
    return run;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tickwork
