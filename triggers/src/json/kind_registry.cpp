#include "kind_registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/text.hpp>
#include <tickwork/time_zone.hpp>

#include "fields.hpp"

namespace tickwork {
namespace {

using detail::Fields;

constexpr std::array<std::string_view, 3> recurrence_names{"once", "grid", "after_run"};

bool names_missing_zone(const JobData& parameters) {
  try {
    for (const auto& [name, value] : parameters) {
      const auto* text = std::get_if<std::string>(&value.variant());
      if (text && name.ends_with("zone")) TimeZone{*text}.name();
    }
    return false;
  } catch (const InvalidArgument&) {
    return true;
  }
}

/// The kinds of Schedule, or of Calendar, that this process can build.
template <class Product>
class KindRegistry {
 public:
  using Pointer = std::shared_ptr<const Product>;
  using Factory = std::function<Pointer(const JobData&)>;

  KindRegistry(std::string_view noun, std::span<const detail::BuiltInKind<Product>> built_in)
      : noun_{noun}, built_in_{built_in} {}

  void add(std::string kind, Factory factory) {
    check_name("the kind", kind);
    if (find_built_in(kind)) fail(kind, "is built in, and cannot be replaced");
    if (!factory) fail(kind, "needs a factory");
    auto shared = std::make_shared<const Factory>(std::move(factory));
    const std::lock_guard lock{mutex_};
    registered_[std::move(kind)].swap(shared);
  }

  const detail::BuiltInKind<Product>* find_built_in(std::string_view kind) const {
    const auto found = std::ranges::find(built_in_, kind, &detail::BuiltInKind<Product>::name);
    return found == built_in_.end() ? nullptr : &*found;
  }

  bool knows(std::string_view kind) const { return find_built_in(kind) || find_registered(kind); }

  Pointer build(std::string_view kind, const JobData& parameters) const {
    if (const auto* built_in = find_built_in(kind)) return built_in->read(parameters);
    const auto factory = find_registered(kind);
    if (!factory) {
      std::string names;
      for (const auto& built_in : built_in_) names += fmt::format("{}{}", names.empty() ? "" : ", ", built_in.name);
      fail(kind,
           fmt::format("is not registered in this program (see register_{}_kind); built in are {}", noun_, names));
    }
    Pointer product;
    try {
      product = (*factory)(parameters);
    } catch (...) {
      fail(kind, "could not be built: " + describe_exception(std::current_exception()));
    }
    if (!product || product->kind() != kind) fail(kind, "has a factory that returns null or another kind");
    return product;
  }

  /// Null where the kind or the zone is unknown here.
  Pointer build_if_known(std::string_view kind, const JobData& parameters) const {
    if (!knows(kind)) return nullptr;
    try {
      return build(kind, parameters);
    } catch (const InvalidArgument&) {
      if (find_built_in(kind) && names_missing_zone(parameters)) return nullptr;
      throw;
    }
  }

  std::string describe(std::string_view kind, const JobData& parameters) const {
    if (const Pointer product = build_if_known(kind, parameters)) return product->describe();
    return printable(fmt::format("as set by the {} \"{}\" {}, which this program cannot work out", noun_, kind,
                                 to_json(parameters)));
  }

  /// The parameters with the kind added.
  JobData form_of(const Product& product, std::initializer_list<std::string_view> reserved) const {
    JobData form = product.parameters();
    for (const std::string_view name : reserved) {
      if (form.contains(name)) fail(product.kind(), fmt::format("may not have a parameter called \"{}\"", name));
    }
    form.set("kind", product.kind());
    return form;
  }

 private:
  std::shared_ptr<const Factory> find_registered(std::string_view kind) const {
    const std::lock_guard lock{mutex_};
    const auto found = registered_.find(kind);
    return found == registered_.end() ? nullptr : found->second;
  }

  [[noreturn]] void fail(std::string_view kind, std::string_view cause) const {
    throw InvalidArgument{fmt::format("the {} kind \"{}\" {}", noun_, printable(kind), cause)};
  }

  std::string_view noun_;
  std::span<const detail::BuiltInKind<Product>> built_in_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Factory>, std::less<>> registered_;
};

// Never destroyed, so that a scheduler with static storage can read its store to the end.
KindRegistry<Schedule>& schedule_kinds() {
  static auto& kinds = *new KindRegistry<Schedule>{"schedule", detail::built_in_schedules()};
  return kinds;
}

KindRegistry<Calendar>& calendar_kinds() {
  static auto& kinds = *new KindRegistry<Calendar>{"calendar", detail::built_in_calendars()};
  return kinds;
}

class StandInSchedule final : public Schedule {
 public:
  StandInSchedule(std::string kind, JobData parameters, JobData resolved, Recurrence recurrence)
      : kind_{std::move(kind)},
        parameters_{std::move(parameters)},
        resolved_{std::move(resolved)},
        recurrence_{recurrence} {}

  std::string_view kind() const override { return kind_; }
  JobData parameters() const override { return parameters_; }
  JobData resolved() const override { return resolved_; }
  Recurrence recurrence() const override { return recurrence_; }
  std::optional<TimePoint> next_after(TimePoint after, TimePoint start) const override {
    return real()->next_after(after, start);
  }
  Slots slots_until(TimePoint first, TimePoint until, TimePoint start) const override {
    return real()->slots_until(first, until, start);
  }
  std::string describe() const override { return schedule_kinds().describe(kind_, parameters_.merged_with(resolved_)); }

 private:
  std::shared_ptr<const Schedule> real() const {
    return schedule_kinds().build(kind_, parameters_.merged_with(resolved_));
  }

  std::string kind_;
  JobData parameters_;
  JobData resolved_;
  Recurrence recurrence_;
};

class StandInCalendar final : public Calendar {
 public:
  StandInCalendar(std::string kind, JobData parameters) : kind_{std::move(kind)}, parameters_{std::move(parameters)} {}

  std::string_view kind() const override { return kind_; }
  JobData parameters() const override { return parameters_; }
  std::optional<TimePoint> next_included(TimePoint time) const override { return real()->next_included(time); }
  LocalTime to_local(TimePoint time) const override { return real()->to_local(time); }
  TimePoint from_local(LocalTime time) const override { return real()->from_local(time); }
  std::string describe() const override { return calendar_kinds().describe(kind_, parameters_); }

 private:
  std::shared_ptr<const Calendar> real() const { return calendar_kinds().build(kind_, parameters_); }

  std::string kind_;
  JobData parameters_;
};

std::string kind_in(const JobData& data) {
  if (!data.contains("kind")) throw InvalidArgument{"the field \"kind\" is missing"};
  auto kind = data.get<std::string>("kind");
  check_name("the kind", kind);
  return kind;
}

JobData without_fields(const JobData& data, std::initializer_list<std::string_view> names) {
  std::vector<JobData::Entry> kept;
  kept.reserve(data.size() - 1);
  for (const JobData::Entry& entry : data) {
    if (std::ranges::find(names, entry.first) == names.end()) kept.push_back(entry);
  }
  return JobData{std::move(kept)};
}

Recurrence recurrence_in(const JobData& data) {
  const JobData alone{{"recurrence", data.get_or<Value>("recurrence", "grid")}};
  return Fields{alone, "a schedule", {"recurrence"}}.choice<Recurrence>("recurrence", recurrence_names);
}

}  // namespace

JobData detail::schedule_to_data(const Schedule& schedule) {
  JobData form = schedule_kinds().form_of(schedule, {"kind", "recurrence", "resolved"});
  if (schedule.recurrence() != Recurrence::grid && !schedule_kinds().find_built_in(schedule.kind())) {
    form.set("recurrence", recurrence_names.at(static_cast<std::size_t>(schedule.recurrence())));
  }
  if (JobData resolved = schedule.resolved(); !resolved.empty()) form.set("resolved", std::move(resolved));
  return form;
}

std::shared_ptr<const Schedule> detail::schedule_from_data(const JobData& data) {
  std::string kind = kind_in(data);
  if (data.contains("recurrence") && schedule_kinds().find_built_in(kind)) {
    Fields::fail("recurrence", "a built-in kind has no such field");
  }
  JobData parameters = without_fields(data, {"kind", "recurrence", "resolved"});
  JobData resolved = data.get_or("resolved", JobData{});
  if (auto schedule = schedule_kinds().build_if_known(kind, parameters.merged_with(resolved))) return schedule;
  return std::make_shared<StandInSchedule>(std::move(kind), std::move(parameters), std::move(resolved),
                                           recurrence_in(data));
}

JobData to_data(const Calendar& calendar) { return calendar_kinds().form_of(calendar, {"kind"}); }

std::shared_ptr<const Calendar> calendar_from_data(const JobData& data) {
  std::string kind = kind_in(data);
  JobData parameters = without_fields(data, {"kind"});
  if (auto calendar = calendar_kinds().build_if_known(kind, parameters)) return calendar;
  return std::make_shared<StandInCalendar>(std::move(kind), std::move(parameters));
}

void register_schedule_kind(std::string kind, ScheduleFactory factory) {
  schedule_kinds().add(std::move(kind), std::move(factory));
}

void register_calendar_kind(std::string kind, CalendarFactory factory) {
  calendar_kinds().add(std::move(kind), std::move(factory));
}

bool is_known_schedule_kind(std::string_view kind) { return schedule_kinds().knows(kind); }

bool is_known_calendar_kind(std::string_view kind) { return calendar_kinds().knows(kind); }

}  // namespace tickwork
