#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tickwork/job_data.hpp>
#include <tickwork/limits.hpp>
#include <tickwork/text.hpp>

namespace tickwork {
namespace {

void check_text(std::string_view what, std::string_view text) {
  if (is_utf8(text)) return;
  throw InvalidArgument{fmt::format("{} \"{}\" is not UTF-8; encode binary data first, for example as Base64", what,
                                    printable(text.substr(0, 60)))};
}

auto position_of(auto& entries, std::string_view name) {
  return std::ranges::lower_bound(entries, name, {}, [](const auto& entry) { return std::string_view{entry.first}; });
}

std::size_t measure(std::string_view what, const Value& value, std::size_t depth) {
  constexpr std::size_t scalar_bytes = 8;
  const auto* items = std::get_if<Value::Array>(&value.variant());
  const auto* object = std::get_if<JobData>(&value.variant());
  if ((items || object) && depth == limits::data_depth) {
    throw InvalidArgument{fmt::format("{} is nested more than {} deep", what, limits::data_depth)};
  }
  const auto* text = std::get_if<std::string>(&value.variant());
  std::size_t bytes = text ? text->size() + 1 : scalar_bytes;
  const auto add = [&](std::size_t more) {
    bytes += more;
    if (bytes > limits::data_bytes) {
      throw InvalidArgument{fmt::format("{} is larger than the limit of {} bytes", what, limits::data_bytes)};
    }
  };
  add(0);
  if (items) {
    for (const Value& item : *items) add(measure(what, item, depth + 1));
  } else if (object) {
    for (const auto& [name, item] : *object) add(name.size() + measure(what, item, depth + 1));
  }
  return bytes;
}

}  // namespace

struct JobData::Entries final : RefCounted {
  explicit Entries(std::vector<Entry> entries) : sorted{std::move(entries)} {}
  std::vector<Entry> sorted;
};

std::vector<JobData::Entry>& JobData::sorted() const { return static_cast<Entries&>(*entries_).sorted; }

JobData::JobData(std::initializer_list<Entry> entries) : JobData{std::vector<Entry>{entries}} {}

JobData::JobData(std::vector<Entry> entries) {
  if (entries.empty()) return;
  for (const Entry& entry : entries) check_text("the name", entry.first);
  if (std::ranges::adjacent_find(entries, std::ranges::greater_equal{}, &Entry::first) != entries.end()) {
    std::ranges::reverse(entries);
    std::ranges::stable_sort(entries, {}, &Entry::first);
    entries.erase(std::ranges::unique(entries, {}, &Entry::first).begin(), entries.end());
  }
  entries_ = make_ref<Entries>(std::move(entries));
}

const Value* JobData::find(std::string_view name) const {
  const Entry* found = position_of(*this, name);
  return found != end() && found->first == name ? &found->second : nullptr;
}

std::string JobData::get_or(std::string_view name, const char* fallback) const {
  return get_or<std::string>(name, fallback);
}

const Value& JobData::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  throw NotFound{fmt::format("the data has no entry \"{}\"", printable(name))};
}

std::vector<JobData::Entry>& JobData::unshared() {
  if (!entries_ || !entries_.is_only_owner()) entries_ = make_ref<Entries>(std::vector<Entry>(begin(), end()));
  return sorted();
}

JobData& JobData::set(std::string name, Value value) {
  check_text("the name", name);
  auto& entries = unshared();
  const auto found = position_of(entries, name);
  if (found != entries.end() && found->first == name) {
    found->second = std::move(value);
  } else {
    entries.emplace(found, std::move(name), std::move(value));
  }
  return *this;
}

bool JobData::erase(std::string_view name) {
  if (!contains(name)) return false;
  auto& entries = unshared();
  entries.erase(position_of(entries, name));
  return true;
}

JobData JobData::merged_with(const JobData& overrides) const {
  if (overrides.empty()) return *this;
  if (empty()) return overrides;
  std::vector<Entry> merged;
  merged.reserve(size() + overrides.size());
  std::ranges::set_union(overrides, *this, std::back_inserter(merged), {}, &Entry::first, &Entry::first);
  return JobData{std::move(merged)};
}

std::size_t JobData::size() const { return entries_ ? sorted().size() : 0; }
const JobData::Entry* JobData::begin() const { return entries_ ? sorted().data() : nullptr; }
const JobData::Entry* JobData::end() const { return begin() + size(); }

bool operator==(const JobData& a, const JobData& b) { return a.entries_ == b.entries_ || std::ranges::equal(a, b); }

Value::Value(double number) : value_{number} {
  if (!std::isfinite(number)) throw InvalidArgument{fmt::format("the number {} cannot be stored as JSON", number)};
}

Value::Value(std::string text) {
  check_text("the text", text);
  value_ = std::move(text);
}

void Value::throw_is_not(std::string_view name, std::string_view wanted) const {
  constexpr std::array held{"null", "a bool",   "an integer", "an integer", "a floating-point number",
                            "text", "an array", "an object"};
  throw InvalidArgument{fmt::format("\"{}\" is {}, and not {}", printable(name), held.at(value_.index()), wanted)};
}

bool operator==(const Value& a, const Value& b) { return a.value_ == b.value_; }

void check_size(std::string_view what, const Value& value) { measure(what, value, 0); }

}  // namespace tickwork
