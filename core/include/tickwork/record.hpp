#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_run.hpp>
#include <tickwork/record_key.hpp>
#include <tickwork/ref.hpp>
#include <tickwork/time.hpp>

namespace tickwork {

/// Each kind has its own keys. <tickwork/records.hpp> says what they hold, which a store need not know.
enum class RecordKind : std::uint8_t { job, trigger, firing, failure, gate, calendar, pause, node, request, rejection };

inline constexpr std::array record_kinds{
    RecordKind::job,      RecordKind::trigger, RecordKind::firing, RecordKind::failure, RecordKind::gate,
    RecordKind::calendar, RecordKind::pause,   RecordKind::node,   RecordKind::request, RecordKind::rejection};

std::string_view to_string(RecordKind kind);

/// Where a trigger or firing waits for its turn. The keys are valid as long as the record is.
struct Place {
  const RecordKey& type;
  /// No key, unless it waits behind a non-concurrent job or a limit.
  const RecordKey& gate;
  int priority;
  TimePoint due;
};

/// What a store keeps. It never changes once a store has seen it. A store finds it by its kind and key, and by the
/// three indexes below.
class Record : public RefCounted {
 public:
  RecordKind kind() const { return kind_; }
  const RecordKey& key() const { return key_; }

  /// Only triggers and firings have one, and only while they wait.
  virtual std::optional<Place> place() const { return std::nullopt; }
  /// For Scan::By::owner. Most records have none.
  virtual RecordKey owner() const { return {}; }
  /// For Scan::By::calendar. Most records have none.
  virtual RecordKey calendar() const { return {}; }

  /// Whether this is a DamagedRecord.
  bool is_damaged() const { return damaged_; }

 protected:
  Record(RecordKind kind, RecordKey key, bool damaged = false) : kind_{kind}, damaged_{damaged}, key_{std::move(key)} {}

 private:
  RecordKind kind_;
  bool damaged_;
  RecordKey key_;
};

/// What a store returns in place of a record that it cannot read. It is never written back.
struct DamagedRecord final : Record {
  DamagedRecord(RecordKind kind, RecordKey key, std::string why)
      : Record{kind, std::move(key), true}, reason{std::move(why)} {}

  std::string reason;
};

/// A JobRun as stores hold it.
struct RunRecord {
  /// Given by the store.
  std::uint64_t id = 0;
  RecordKey fire_id;
  RecordKey job;
  RecordKey trigger;
  RecordKey type;
  RecordKey node;
  std::uint64_t fencing_number = 0;
  int attempt = 1;
  Outcome outcome = Outcome::succeeded;
  TimePoint scheduled_time;
  TimePoint start_time;
  TimePoint end_time;
  /// Those of "error", "result" and "retry_time" that it has.
  JobData details;

  JobRun to_job_run() const;
  /// Whether it passes every filter of `query`, `after` included.
  bool matches(const HistoryQuery& query) const;

  friend bool operator==(const RunRecord&, const RunRecord&) = default;
};

}  // namespace tickwork
