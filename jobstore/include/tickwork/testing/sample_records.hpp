#pragma once

/// Records for tests of stores, and a way to compare them field by field.

#include <string>
#include <tickwork/calendars.hpp>
#include <tickwork/cron_trigger.hpp>
#include <tickwork/records.hpp>
#include <tuple>
#include <vector>

namespace tickwork::conformance {

using namespace std::chrono_literals;
using Records = std::vector<Ref<const Record>>;

inline constexpr TimePoint noon = std::chrono::sys_days{std::chrono::year{2027} / 3 / 1} + 12h;
inline const RecordKey mail_type{"mail"};

inline Ref<JobRecord> make_job(RecordKey key, RecordKey declarer = {}) {
  auto job = make_ref<JobRecord>(std::move(key));
  job->definition = make_ref<JobDefinition>(JobDetail{.type = "mail"}, std::move(declarer));
  return job;
}

/// A one-shot of the job with the same key.
inline Ref<TriggerRecord> make_trigger(const RecordKey& key, TimePoint due = noon, int priority = default_priority,
                                       const RecordKey& type = mail_type, const std::string& calendar = {}) {
  Timing timing;
  timing.schedule = once_schedule();
  timing.calendar = calendar;
  Handling handling;
  handling.priority = priority;
  auto trigger = make_ref<TriggerRecord>(key);
  trigger->job = key;
  trigger->definition = make_ref<TriggerDefinition>(timing, handling, type, false);
  trigger->start = due;
  trigger->next = due;
  return trigger;
}

/// One that is owed.
inline Ref<FiringRecord> make_firing(RecordKey key, TimePoint due = noon, int priority = default_priority,
                                     const RecordKey& type = mail_type) {
  auto firing = make_ref<FiringRecord>(std::move(key));
  firing->job = firing->trigger = RecordKey{"job", "default"};
  firing->type = type;
  firing->priority = priority;
  firing->scheduled_time = firing->first_scheduled_time = firing->due = due;
  return firing;
}

/// The smallest record that holds a number.
inline Ref<GateRecord> make_gate(RecordKey key, std::uint32_t capacity = 1) {
  auto gate = make_ref<GateRecord>(std::move(key));
  gate->capacity = capacity;
  return gate;
}

inline RunRecord make_run(std::string_view fire_id, TimePoint end_time = noon) {
  RunRecord run;
  run.fire_id = RecordKey{fire_id};
  run.job = run.trigger = RecordKey{"job", "default"};
  run.type = mail_type;
  run.scheduled_time = run.start_time = run.end_time = end_time;
  return run;
}

/// Every type of value, and the edges of each.
inline JobData full_data() {
  return {{"null", nullptr},
          {"flag", true},
          {"lowest", INT64_MIN},
          {"highest", UINT64_MAX},
          {"odd", (std::int64_t{1} << 53) + 1},
          {"whole double", 2.0},
          {"tiny", 5e-324},
          {"third", 1.0 / 3},
          {"text", std::string{"'\"\\%_\n\t\x7f é 日本 🙂"} + '\0' + "end"},
          {"", ""},
          {"empty array", Value::Array{}},
          {"empty object", JobData{}},
          {"nested", Value::Array{1, "1", JobData{{"in", Value::Array{false, nullptr}}}}}};
}

/// No field of these has its default, or the value of another field.
inline RunRecord full_run() {
  RunRecord run = make_run("fire-7", noon + 3us);
  run.job = RecordKey{"invoice", "billing"};
  run.trigger = RecordKey{"monthly", "clock"};
  run.node = RecordKey{"node-1"};
  run.fencing_number = (std::uint64_t{1} << 62U) + 1;
  run.attempt = 3;
  run.outcome = Outcome::timed_out;
  run.scheduled_time = noon + 1us;
  run.start_time = noon + 2us;
  run.details = {{"error", "too slow"}, {"result", full_data()}, {"retry_time", 1'900'000'000'000'001}};
  return run;
}

inline Ref<JobRecord> full_job(RecordKey key) {
  const JobDetail detail{.type = "invoice",
                         .description = "Bills \"everyone\"",
                         .durable = true,
                         .non_concurrent = true,
                         .saves_data = true,
                         .if_running = IfRunning::stop_previous,
                         .retry = RetryPolicy{7, 1500us, 1.5, 3h, 0.125},
                         .timeout = 90s,
                         .limit = "smtp",
                         .follow_ups = {{{"archive", "billing"}, FollowUp::On::either}}};
  auto job = make_ref<JobRecord>(std::move(key));
  job->definition = make_ref<JobDefinition>(detail, RecordKey{"shop"});
  job->data = full_data();
  job->saved = {{"cursor", 41}};
  job->triggers = 3;
  job->paused = job->has_stray_runs = true;
  return job;
}

inline Ref<TriggerRecord> full_trigger(RecordKey key) {
  const Trigger cron = CronTrigger{"0 30 2 * * ?", "Europe/Berlin"}
                           .with_description("Nightly")
                           .with_priority(-3)
                           .starting_after(1min)
                           .ending_at(noon + 9000h)
                           .times(12)
                           .with_jitter(1500ms)
                           .with_calendar("holidays", IfExcluded::next_business_day)
                           .on_misfire(MisfirePolicy::run_all)
                           .with_max_lateness(2h);
  auto trigger = make_ref<TriggerRecord>(std::move(key));
  trigger->job = RecordKey{"invoice", "billing"};
  trigger->definition = make_ref<TriggerDefinition>(cron.timing(), cron.handling(), RecordKey{"invoice"}, true);
  trigger->data = full_data();
  trigger->start = noon + 1us;
  trigger->start_shift = 17min + 1us;
  trigger->next = noon + 3us;
  trigger->previous = noon + 2us;
  trigger->runs = 4;
  trigger->firings = {RecordKey{"fire-7"}, RecordKey{"fire-2"}};
  trigger->gate = RecordKey{"smtp", "limits"};
  trigger->parked = trigger->paused = trigger->start_given = trigger->unplanned = trigger->waits_for_run = true;
  return trigger;
}

inline Ref<FiringRecord> full_firing(RecordKey key) {
  auto firing = make_firing(std::move(key), noon + 5us, 9);
  firing->trigger = RecordKey{"monthly", "clock"};
  firing->data = full_data();
  firing->scheduled_time = noon + 3us;
  firing->first_scheduled_time = noon + 2us;
  firing->slot_count = 6;
  firing->previous_fire_time = noon + 1us;
  firing->next_fire_time = noon + 4us;
  firing->attempt = 7;
  firing->failures = 4;
  firing->interruptions = 2;
  firing->gate = RecordKey{"smtp", "limits"};
  firing->node = RecordKey{"node-1"};
  firing->fencing_number = (std::uint64_t{1} << 62U) + 3;
  firing->held_gates = {RecordKey{"invoice", "billing"}, RecordKey{"disk"}};
  firing->one_shot = firing->parked = firing->paused = true;
  firing->at_most_once = firing->cancelled = firing->orphaned = true;
  return firing;
}

/// One record of each kind that schedulers write, all with one key.
inline Records full_records(const RecordKey& key) {
  auto failure = make_ref<FailureRecord>(key);
  failure->last_run = full_run();
  failure->definition = full_job(key)->definition;
  failure->job_data = {{"customer", 7}};
  failure->data = full_data();
  failure->priority = -8;

  auto gate = make_gate(key, 5);
  gate->holders = {RecordKey{"fire-7"}, RecordKey{"fire-2"}};
  gate->waiting_types = {mail_type};

  auto calendar = make_ref<CalendarRecord>(key);
  calendar->rules = std::make_shared<HolidayCalendar>(std::vector{std::chrono::year{2027} / 3 / 26}, "Europe/Berlin");
  calendar->triggers = 2;

  auto pause = make_ref<PauseRecord>(key);
  pause->all = true;
  pause->groups = 3;

  auto node = make_ref<NodeRecord>(key);
  node->scheduler_name = "shop";
  node->types = {"mail", "invoice"};
  node->threads = 8;
  node->standby = true;
  node->start_time = noon + 1us;
  node->last_seen = noon + 2us;
  node->lease = 15s;
  node->sequence = 99;
  node->stop_requests = {RecordKey{"fire-7"}};

  auto rejection = make_ref<RejectionRecord>(key);
  rejection->text = "{\"job\": ";
  rejection->error = "it ends too soon";
  rejection->time = noon + 1us;

  return {full_job(key), full_trigger(key), full_firing(key), failure, gate, calendar, pause, node, rejection};
}

/// Likewise, with most fields at their defaults.
inline Records plain_records(const RecordKey& key) {
  auto trigger = make_trigger(key);
  trigger->next.reset();
  auto failure = make_ref<FailureRecord>(key);
  failure->last_run = make_run("fire-1");
  failure->definition = make_job(key)->definition;
  auto calendar = make_ref<CalendarRecord>(key);
  calendar->rules = std::make_shared<HolidayCalendar>(std::vector{std::chrono::year{2028} / 1 / 1}, "UTC");
  return {make_job(key),
          trigger,
          make_firing(key),
          failure,
          make_gate(key),
          calendar,
          make_ref<PauseRecord>(key),
          make_ref<NodeRecord>(key),
          make_ref<RejectionRecord>(key)};
}

/// The groups of fields in which two records differ; empty where they are the same.
inline std::string differences(const Record& first, const Record& second) {
  if (first.is_damaged()) return "damaged: " + static_cast<const DamagedRecord&>(first).reason;
  if (second.is_damaged()) return "damaged: " + static_cast<const DamagedRecord&>(second).reason;
  if (first.kind() != second.kind()) return "kind";
  std::string names = first.key() == second.key() ? "" : "key ";
#define TICKWORK_COMPARE(Type, ...)                                                          \
  if (first.kind() == Type::record_kind) {                                                   \
    const auto fields = [](const Type& r) { return __VA_ARGS__; };                           \
    if (fields(static_cast<const Type&>(first)) != fields(static_cast<const Type&>(second))) \
      names += #__VA_ARGS__ " ";                                                             \
  }
  // clang-format off
  TICKWORK_COMPARE(JobRecord, std::tie(r.definition->detail, r.definition->type, r.definition->declared_by))
  TICKWORK_COMPARE(JobRecord, std::tie(r.data, r.saved, r.triggers, r.paused, r.has_stray_runs))
  TICKWORK_COMPARE(TriggerRecord, std::tie(r.definition->timing, r.definition->handling))
  TICKWORK_COMPARE(TriggerRecord, r.definition->timing.schedule->resolved())
  TICKWORK_COMPARE(TriggerRecord, std::tie(r.definition->type, r.definition->declared, r.job, r.data))
  TICKWORK_COMPARE(TriggerRecord, std::tie(r.start, r.start_shift, r.next, r.previous, r.runs, r.firings, r.gate))
  TICKWORK_COMPARE(TriggerRecord, std::tie(r.parked, r.paused, r.start_given, r.unplanned, r.waits_for_run))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.job, r.trigger, r.type, r.data, r.priority, r.slot_count, r.one_shot))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.scheduled_time, r.first_scheduled_time, r.due))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.previous_fire_time, r.next_fire_time))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.attempt, r.failures, r.interruptions, r.gate, r.parked, r.paused))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.node, r.fencing_number, r.held_gates))
  TICKWORK_COMPARE(FiringRecord, std::tie(r.at_most_once, r.cancelled, r.orphaned))
  TICKWORK_COMPARE(FailureRecord, std::tie(r.definition->detail, r.definition->type, r.definition->declared_by))
  TICKWORK_COMPARE(FailureRecord, std::tie(r.last_run, r.job_data, r.data, r.priority))
  TICKWORK_COMPARE(GateRecord, std::tie(r.capacity, r.holders, r.waiting_types))
  TICKWORK_COMPARE(CalendarRecord, std::tuple(r.rules->kind(), r.rules->parameters(), r.triggers))
  TICKWORK_COMPARE(PauseRecord, std::tie(r.all, r.groups))
  TICKWORK_COMPARE(NodeRecord, std::tie(r.scheduler_name, r.types, r.threads, r.standby, r.start_time))
  TICKWORK_COMPARE(NodeRecord, std::tie(r.last_seen, r.lease, r.sequence, r.stop_requests))
  TICKWORK_COMPARE(RejectionRecord, std::tie(r.text, r.error, r.time))
  // clang-format on
#undef TICKWORK_COMPARE
  return names;
}

}  // namespace tickwork::conformance
