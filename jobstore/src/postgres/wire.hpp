#pragma once

/// Values in PostgreSQL's binary form, which carries any bytes and needs no escaping.

#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tickwork/job_store.hpp>

namespace tickwork::postgres {

/// The server's numbers for the types that arrays hold here.
enum class Type : std::uint8_t { bytea = 17, bigint = 20, tid = 27 };

template <std::integral Number>
std::string_view big_endian(Number& number) {
  boost::endian::native_to_big_inplace(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// A large read or write is cut into statements of this many rows, so that the server works on one while the client
/// encodes or decodes another.
inline constexpr std::size_t rows_per_statement = 1024;

/// Every number crosses the wire as a bigint.
constexpr std::int64_t to_bigint(std::int64_t number) { return number; }
constexpr std::int64_t to_bigint(std::uint64_t number) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(number, INT64_MAX));
}
constexpr std::int64_t to_bigint(TimePoint time) { return time.time_since_epoch().count(); }
constexpr std::int64_t to_bigint(std::chrono::milliseconds duration) { return duration.count(); }
constexpr std::int64_t to_bigint(RecordKind kind) { return static_cast<std::int64_t>(kind); }
constexpr std::int64_t to_bigint(Outcome outcome) { return static_cast<std::int64_t>(outcome); }

template <class Value>
concept Bigint = requires(Value value) { to_bigint(value); };

/// A row's ctid, as a number that sorts the same way.
enum class Location : std::uint64_t {};
inline constexpr std::size_t location_size = 6;

/// For an integer of any width that is not negative, and for a bigint that is.
inline std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

/// A parameter that is a one-dimensional array.
class Array {
 public:
  explicit Array(Type type) : type_{type}, bytes_(header_size, '\0') {}

  void add(std::string_view bytes) {
    add_length(static_cast<std::int32_t>(bytes.size()));
    bytes_ += bytes;
  }
  void add(Bigint auto value) {
    std::int64_t number = to_bigint(value);
    add(big_endian(number));
  }
  void add(Location location) {
    auto number = static_cast<std::uint64_t>(location);
    add(big_endian(number).substr(sizeof number - location_size));
  }
  void add(std::nullopt_t) { add_length(-1); }

  std::size_t bytes() const { return bytes_.size(); }

  /// From an array of them that the server sent.
  static Location location_in(std::string_view array, std::size_t index) {
    constexpr std::size_t length_size = 4;
    return Location{
        number_in(array.substr(header_size + index * (length_size + location_size) + length_size, location_size))};
  }

  /// Leaves it empty.
  std::string take() {
    // Dimensions; a flag for nulls that the server works out anew; the type; the size; the first index.
    std::size_t at = 0;
    for (std::int32_t field : {1, 0, static_cast<std::int32_t>(type_), std::exchange(size_, 0), 1}) {
      at += big_endian(field).copy(bytes_.data() + at, sizeof field);
    }
    return std::exchange(bytes_, std::string(header_size, '\0'));
  }

 private:
  static constexpr std::size_t header_size = 20;

  void add_length(std::int32_t length) {
    bytes_ += big_endian(length);
    ++size_;
  }

  Type type_;
  std::int32_t size_ = 0;
  std::string bytes_;
};

struct KeyColumns {
  void add(const RecordId& id) {
    kinds.add(id.kind);
    groups.add(id.key.group());
    names.add(id.key.name());
  }

  Array kinds{Type::bigint};
  Array groups{Type::bytea};
  Array names{Type::bytea};
};

/// One parameter of a statement. With no bytes it is NULL.
struct Parameter {
  Parameter(std::string value) : bytes{std::move(value)} {}
  Parameter(std::string_view value) : bytes{value} {}
  Parameter(Array& array) : bytes{array.take()} {}
  Parameter(std::same_as<bool> auto value) : bytes{std::string(1, value ? '\1' : '\0')} {}
  Parameter(Bigint auto value) {
    std::int64_t number = to_bigint(value);
    bytes = big_endian(number);
  }
  template <class Value>
  Parameter(const std::optional<Value>& value) {
    if (value) bytes = Parameter{*value}.bytes;
  }

  std::optional<std::string> bytes;
};

/// A key as one value, for columns that are only tested for equality. No key is the empty value.
inline std::string tag_of(std::string_view group, std::string_view name) {
  if (group.empty() && name.empty()) return {};
  return std::to_string(group.size()).append(":").append(group).append(name);
}
inline std::string tag_of(const RecordKey& key) { return tag_of(key.group(), key.name()); }

/// The same with a kind, so that a search by owner or calendar names no column of the primary key.
inline std::string tag_of(RecordKind kind, const RecordKey& key) {
  return std::to_string(to_bigint(kind)) + ":" + tag_of(key);
}

}  // namespace tickwork::postgres
