#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <tickwork/job_data.hpp>
#include <tickwork/time.hpp>

namespace tickwork::detail {

/// The fields of an object that a person may have written. Null counts as absent. Every error names the field.
class Fields {
 public:
  /// `what` is "a job" or the like. Throws for a field that is not in `known`. `data` must outlive this.
  Fields(const JobData& data, std::string_view what, std::initializer_list<std::string_view> known);

  bool has(std::string_view name) const { return find(name) != nullptr; }

  template <class T>
  T get(std::string_view name) const {
    return require(name).as<T>(name);
  }
  template <class T>
  T get_or(std::string_view name, T fallback) const {
    const Value* value = find(name);
    return value ? value->as<T>(name) : std::move(fallback);
  }

  TimePoint time(std::string_view name) const;
  Duration duration(std::string_view name) const;
  Duration time_of_day(std::string_view name) const;

  /// The enumerator whose position in `names` the field's text has.
  template <class Enum>
  Enum choice(std::string_view name, std::span<const std::string_view> names) const {
    return static_cast<Enum>(position(name, names));
  }

  /// Each text of an array, through `parse`.
  template <class Parse>
  auto list(std::string_view name, Parse parse) const {
    std::vector<decltype(parse(name))> items;
    for (const std::string& text : get<std::vector<std::string>>(name)) {
      items.push_back(within(name, [&] { return parse(text); }));
    }
    return items;
  }

  /// Calls `read`, and adds the field's name to what it finds wrong.
  template <class Read>
  static auto within(std::string_view name, Read read) {
    try {
      return read();
    } catch (const InvalidArgument& error) {
      fail(name, error.what());
    }
  }

  [[noreturn]] static void fail(std::string_view name, std::string_view cause);

 private:
  const Value* find(std::string_view name) const;
  const Value& require(std::string_view name) const;
  std::size_t position(std::string_view name, std::span<const std::string_view> names) const;

  const JobData& data_;
  std::string_view what_;
};

}  // namespace tickwork::detail
