#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/key_list.hpp>
#include <tickwork/record.hpp>
#include <tickwork/text.hpp>
#include <vector>

namespace tickwork::codec {

/// Appends the fields that it is given to `out`, as one JSON object.
class FieldWriter {
 public:
  explicit FieldWriter(std::string& out) : out_{out} { out_.assign(1, '{'); }

  template <class T>
  [[gnu::always_inline]] void operator()(std::string_view name, const T& value) {
    if (out_.size() > 1) out_ += ',';
    out_ += '"';
    out_ += name;
    out_ += '"';
    out_ += ':';
    write(value);
  }
  template <class T>
  [[gnu::always_inline]] void operator()(std::string_view name, const T& value, const T& fallback) {
    if (value != fallback) (*this)(name, value);
  }
  std::string_view finish() { return out_ += '}'; }

 private:
  void write(bool flag) { out_ += flag ? "true" : "false"; }
  void write(std::integral auto number) {
    const fmt::format_int digits{number};
    out_.append(digits.data(), digits.size());
  }
  void write(Duration duration) { write(duration.count()); }
  void write(TimePoint time) { write(time.time_since_epoch()); }
  void write(const std::optional<TimePoint>& time) { time ? write(*time) : void(out_ += "null"); }
  void write(const std::string& text) { append_json_string(out_, text); }
  void write(Outcome outcome) { append_json_string(out_, to_string(outcome)); }
  void write(const JobData& data) { append_json(out_, data); }
  void write(const std::shared_ptr<const Calendar>& calendar) { write(to_data(*calendar)); }

  /// A bare name, or [group, name].
  void write(const RecordKey& key) {
    if (key.group().empty()) return append_json_string(out_, key.name());
    out_ += '[';
    append_json_string(out_, key.group());
    out_ += ',';
    append_json_string(out_, key.name());
    out_ += ']';
  }

  template <class List>
    requires requires { typename List::const_iterator; }
  void write(const List& items) {
    out_ += '[';
    for (const auto& item : items) {
      if (out_.back() != '[') out_ += ',';
      write(item);
    }
    out_ += ']';
  }

  std::string& out_;
};

/// Fills in fields from a JSON object. Throws an Error that names what is missing, mistyped or out of range.
class FieldReader {
 public:
  explicit FieldReader(std::string_view json) : object_{parse_json(json).as<JobData>("the record")} {}

  template <class T>
  void operator()(std::string_view name, T& member) {
    if (!read_if_present(name, member)) throw InvalidArgument{"\"" + std::string{name} + "\" is missing"};
  }
  template <class T>
  void operator()(std::string_view name, T& member, const T& fallback) {
    if (!read_if_present(name, member)) member = fallback;
  }
  /// A field that was not asked for would be lost when the record is written back.
  void finish() const {
    if (fields_read_ != object_.size()) throw InvalidArgument{"it has a field that this version does not know"};
  }

 private:
  template <class T>
  bool read_if_present(std::string_view name, T& member) {
    if (fields_read_ == object_.size()) return false;
    const Value* value = object_.find(name);
    if (!value) return false;
    name_ = name;
    read(*value, member);
    ++fields_read_;
    return true;
  }

  template <class T>
  void read(const Value& value, T& member) {
    member = value.as<T>(name_);
  }
  void read(const Value& value, int& number) {
    number = value.as<int>(name_);
    // Counts are raised and lowered by one.
    constexpr int highest_count = 1'000'000'000;
    require(name_ == "priority" || (number >= 0 && number <= highest_count));
  }
  void read(const Value& value, Duration& duration) {
    duration = Duration{value.as<std::int64_t>(name_)};
    require(duration >= -longest_duration && duration <= longest_duration);
  }
  void read(const Value& value, TimePoint& time) {
    time = TimePoint{Duration{value.as<std::int64_t>(name_)}};
    require(time >= earliest_time && time <= latest_time);
  }
  void read(const Value& value, std::optional<TimePoint>& time) {
    value.is_null() ? time.reset() : read(value, time.emplace());
  }
  void read(const Value& value, Outcome& outcome) {
    const auto named = outcome_named(text_of(value));
    require(named.has_value());
    outcome = *named;
  }
  void read(const Value& value, std::shared_ptr<const Calendar>& calendar) {
    calendar = calendar_from_data(value.as<JobData>(name_));
  }
  void read(const Value& value, RecordKey& key) {
    const auto* parts = std::get_if<Value::Array>(&value.variant());
    require(!parts || parts->size() == 2);
    key = parts ? RecordKey{text_of(parts->back()), text_of(parts->front())} : RecordKey{text_of(value)};
  }
  void read(const Value& value, std::vector<RecordKey>& keys) {
    const auto* items = std::get_if<Value::Array>(&value.variant());
    require(items != nullptr);
    for (const Value& item : *items) read(item, keys.emplace_back());
  }
  void read(const Value& value, KeyList& list) {
    std::vector<RecordKey> keys;
    read(value, keys);
    list = KeyList{keys, {}};
  }

  std::string_view text_of(const Value& value) const {
    const auto* text = std::get_if<std::string>(&value.variant());
    require(text && text->find('\0') == std::string::npos);
    return *text;
  }
  void require(bool holds) const {
    if (!holds) throw InvalidArgument{"\"" + std::string{name_} + "\" is mistyped or out of range"};
  }

  JobData object_;
  std::size_t fields_read_ = 0;
  std::string_view name_;
};

}  // namespace tickwork::codec
