#pragma once

/// Records as readable JSON with integer times, for stores that keep bytes and for export.
/// docs/storage-format.md lists the fields.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/records.hpp>

namespace tickwork {

/// A store keeps this beside its records, and refuses data with a higher one.
inline constexpr int format_version = 1;

/// All of a record but its kind and key. A store keeps the two texts, and need not know what is in them.
struct EncodedRecord {
  /// What many records have in common. Empty, except for jobs, triggers and failures.
  std::string_view definition;
  /// The rest. For a request, the producer's text, which may be any bytes.
  std::string_view state;
};

/// Turns records into text and back. It remembers a bounded number of definitions, so that the records it decodes
/// share them and an unchanged one is not encoded again. Not thread-safe: keep one for each connection.
class RecordCodec {
 public:
  RecordCodec();
  RecordCodec(RecordCodec&& other) noexcept;
  RecordCodec& operator=(RecordCodec&& other) noexcept;
  ~RecordCodec();

  /// The texts are valid until the next call on this codec. Throws InvalidArgument for a DamagedRecord.
  EncodedRecord encode(const Record& record);
  /// Never null, and trusts nothing: text that is malformed or out of range gives a DamagedRecord with the reason.
  Ref<const Record> decode(RecordKind kind, RecordKey key, EncodedRecord text);

  /// All but the id. The text is valid until the next call on this codec.
  std::string_view encode_run(const RunRecord& run);
  /// Nothing for text that is malformed or out of range.
  std::optional<RunRecord> decode_run(std::uint64_t id, std::string_view text);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// What a producer puts in a store's inbox: {"job": {...}, "trigger": {...}, "if_exists": "fail|replace|keep"}.
/// A job with no type names a stored job. Throws InvalidArgument for a job that could not be scheduled.
std::string encode_request(const JobDetail& job, const Trigger& trigger, IfExists if_exists = IfExists::fail);

/// Takes any bytes, and keeps them as the record's `text`. What cannot be understood has its `error` set.
/// With no "trigger" the job runs once, now.
Ref<const RequestRecord> decode_request(RecordKey key, std::string_view text);

}  // namespace tickwork
