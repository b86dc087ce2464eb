#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <tickwork/error.hpp>
#include <tickwork/ref.hpp>
#include <utility>
#include <variant>
#include <vector>

namespace tickwork {

class Value;

/// Named values, in the order of their names. They read back from every store exactly as they were set.
/// Copies are cheap and independent: they share their entries until one is changed.
class JobData {
 public:
  using Entry = std::pair<std::string, Value>;

  JobData() = default;
  JobData(std::initializer_list<Entry> entries);
  /// Of entries with one name, the last counts.
  explicit JobData(std::vector<Entry> entries);

  /// The value as a T (see Value::as). Throws NotFound or InvalidArgument, naming the entry.
  template <class T>
  T get(std::string_view name) const;
  /// The same, but gives `fallback` where there is no such entry.
  template <class T>
  T get_or(std::string_view name, T fallback) const;
  std::string get_or(std::string_view name, const char* fallback) const;
  /// Null where there is no such entry. Valid until this object changes.
  const Value* find(std::string_view name) const;
  bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Throws InvalidArgument if `name` is not UTF-8.
  JobData& set(std::string name, Value value);
  bool erase(std::string_view name);
  /// These entries, with those of `overrides` added or put in their place.
  JobData merged_with(const JobData& overrides) const;

  bool empty() const { return !entries_ || size() == 0; }
  std::size_t size() const;
  const Entry* begin() const;
  const Entry* end() const;

  friend bool operator==(const JobData& a, const JobData& b);

 private:
  struct Entries;
  const Value& at(std::string_view name) const;
  std::vector<Entry>& sorted() const;
  std::vector<Entry>& unshared();

  /// An Entries, which cannot be defined before Value is.
  Ref<RefCounted> entries_;
};

/// What JSON can hold: null, a bool, a 64-bit integer, a finite double, UTF-8 text, an array, or a JobData.
/// NaN, an infinity or text that is not UTF-8 is refused with an InvalidArgument.
class Value {
 public:
  using Array = std::vector<Value>;
  /// The unsigned alternative holds only what the signed one cannot.
  using Variant = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, Array, JobData>;

  Value() = default;
  Value(std::nullptr_t) {}
  template <std::integral T>
  Value(T number) {
    if constexpr (std::same_as<T, bool>) {
      value_ = number;
    } else if (std::in_range<std::int64_t>(number)) {
      value_ = static_cast<std::int64_t>(number);
    } else {
      value_ = static_cast<std::uint64_t>(number);
    }
  }
  Value(double number);
  Value(std::string text);
  Value(std::string_view text) : Value{std::string{text}} {}
  Value(const char* text) : Value{std::string{text}} {}
  Value(Array items) : value_{std::move(items)} {}
  template <class T>
    requires(!std::same_as<T, Value>)
  Value(const std::vector<T>& items) : value_{Array(items.begin(), items.end())} {}
  Value(JobData object) : value_{std::move(object)} {}

  bool is_null() const { return std::holds_alternative<std::nullptr_t>(value_); }
  const Variant& variant() const { return value_; }

  /// The value as a bool, any integer or floating type, a std::string, a JobData, a Value, or a std::vector of one.
  /// An integer also reads as a floating type. Throws InvalidArgument, naming `name`, for another type or a number
  /// that does not fit.
  template <class T>
  T as(std::string_view name = "value") const;

  friend bool operator==(const Value& a, const Value& b);

 private:
  [[noreturn]] void throw_is_not(std::string_view name, std::string_view wanted) const;
  template <class T>
  const T& expect(std::string_view name, std::string_view wanted) const {
    if (const T* held = std::get_if<T>(&value_)) return *held;
    throw_is_not(name, wanted);
  }

  Variant value_;
};

/// Throws InvalidArgument, naming `what`, past limits::data_bytes or limits::data_depth.
void check_size(std::string_view what, const Value& value);

template <class T>
T Value::as(std::string_view name) const {
  if constexpr (std::same_as<T, Value>) {
    return *this;
  } else if constexpr (std::same_as<T, bool>) {
    return expect<bool>(name, "a bool");
  } else if constexpr (std::integral<T>) {
    const auto* small = std::get_if<std::int64_t>(&value_);
    if (small && std::in_range<T>(*small)) return static_cast<T>(*small);
    const auto* large = std::get_if<std::uint64_t>(&value_);
    if (large && std::in_range<T>(*large)) return static_cast<T>(*large);
    throw_is_not(name, "an integer from " + std::to_string(std::numeric_limits<T>::min()) + " to " +
                           std::to_string(std::numeric_limits<T>::max()));
  } else if constexpr (std::floating_point<T>) {
    if (const auto* small = std::get_if<std::int64_t>(&value_)) return static_cast<T>(*small);
    if (const auto* large = std::get_if<std::uint64_t>(&value_)) return static_cast<T>(*large);
    return static_cast<T>(expect<double>(name, "a number"));
  } else if constexpr (std::same_as<T, std::string>) {
    return expect<std::string>(name, "text");
  } else if constexpr (std::same_as<T, JobData>) {
    return expect<JobData>(name, "an object");
  } else {
    T items;
    for (const Value& item : expect<Array>(name, "an array")) items.push_back(item.as<typename T::value_type>(name));
    return items;
  }
}

template <class T>
T JobData::get(std::string_view name) const {
  return at(name).as<T>(name);
}

template <class T>
T JobData::get_or(std::string_view name, T fallback) const {
  const Value* value = find(name);
  return value ? value->as<T>(name) : std::move(fallback);
}

}  // namespace tickwork
