#pragma once

/// How records and their index entries are spelt on the server. docs/redis.md lists the keys.

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_store.hpp>
#include <tickwork/record_codec.hpp>

namespace tickwork::redis {

/// Nothing unless all of `text` is a number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

/// "records:trigger", for the table "records".
std::string table_of(std::string_view table, RecordKind kind);

/// A key is its group, a tab and its name, with control characters escaped so that the text sorts as the key does.
void append_key(std::string& out, const RecordKey& key);
std::string key_text(const RecordKey& key);
RecordKey parse_key(std::string_view text);

/// The queues of one gate and type make up a lane. A queue's name is its lane's, a tab and its priority.
void append_lane(std::string& out, const RecordKey& gate, const RecordKey& type);

/// A queue's members start with their exact time, in digits that sort as times do, then T or F for their kind. The
/// score is the time too, but rounded down where a double cannot hold it: before 1685 and after 2255.
inline constexpr std::size_t time_digits = 18;
void append_time(std::string& out, TimePoint time);
std::string time_text(TimePoint time);
std::optional<TimePoint> parse_time_text(std::string_view member);
std::int64_t score_of(TimePoint time);

/// Always 16 digits.
std::string version_text(Version version);
/// Of a request in the inbox, which never changes.
inline constexpr Version inbox_version = 1;
/// Of a value that does not start with one.
inline constexpr Version unreadable_version = UINT64_MAX;

/// Where the indexes list a record. Each is empty if it is not in that index.
struct Listing {
  /// Of `record`, which may be null. It keeps the strings' memory.
  void assign(const Record* record);

  std::string queue;
  std::string time;
  std::string owner;
  std::string calendar;
  /// Of `time`. Only assign() sets it.
  std::int64_t score = 0;
};

/// A record's value is seven lines: its version, its listing and the codec's two texts. The listing is there so that
/// a record that can no longer be decoded can still be taken out of the indexes.
struct StoredValue {
  explicit StoredValue(std::string_view value);
  Listing listing() const;

  Version version = unreadable_version;
  std::string_view listing_lines;
  /// Nothing if lines are missing.
  std::optional<EncodedRecord> text;
};
void append_value(std::string& out, std::string_view version, const Listing& listing, EncodedRecord text);

/// Requests in the inbox have keys that sort as their stream ids do.
RecordKey key_of_entry(std::string_view entry_id);
/// Nothing for a key that no entry could have.
std::optional<std::string> entry_of_key(const RecordKey& key);

}  // namespace tickwork::redis
