// The input is a kind of record, or "run", and then on a line each its definition and its state.

#include <algorithm>
#include <tickwork/record_codec.hpp>

#include "fixtures/contents.hpp"
#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// A stand-in for an unknown kind or zone refuses to give a time.
void check_trigger(const Trigger& trigger, TimePoint after) {
  require(is_utf8(trigger.describe()), "a trigger has a description");
  const auto next = unless_refused([&] { return trigger.next_times(after, 2); });
  for (const TimePoint time : next.value_or(std::vector<TimePoint>{})) {
    require(time > std::exchange(after, time) && time <= latest_time, "each time is later than the last");
  }
}

void check_calendar(const Calendar& calendar, TimePoint time) {
  require(is_utf8(calendar.describe()), "a calendar has a description");
  const auto next = unless_refused([&] { return calendar.next_included(time); }).value_or(std::nullopt);
  require(!next || (*next >= time && calendar.includes(*next)), "the next included time is included, and not earlier");
}

bool check_request(std::string_view text) {
  const auto request = decode_request(RecordKey{"1"}, text);
  require(request->text == text, "a request keeps its text");
  if (!request->error.empty()) return false;
  const auto again =
      decode_request(RecordKey{"1"}, encode_request(request->job, *request->trigger, request->if_exists));
  require(again->job == request->job && again->trigger == request->trigger && again->if_exists == request->if_exists,
          "a request reads back");
  check_trigger(*request->trigger, Setting{text}.time);
  return true;
}

bool check_run(std::string_view text) {
  RecordCodec codec;
  const auto run = codec.decode_run(1, text);
  if (!run) return false;
  require(run->to_job_run().id == 1, "a run can be shown");
  require(RecordCodec{}.decode_run(1, codec.encode_run(*run)) == run, "a run reads back");
  return true;
}

bool check_record(std::string_view input) {
  std::string_view state = input;
  const std::string_view name = take_line(state);
  const std::string_view definition = take_line(state);
  if (name == "run") return check_run(state);
  if (name == "request") return check_request(state);
  const auto* kind = std::ranges::find(record_kinds, name, [](RecordKind each) { return to_string(each); });
  if (kind == record_kinds.end()) return false;

  const RecordKey key{"name", "group"};
  const auto record = RecordCodec{}.decode(*kind, key, {definition, state});
  if (record->is_damaged()) return false;
  // A codec of its own has to write the definition, where the first would remember its text.
  RecordCodec writer;
  const auto again = RecordCodec{}.decode(*kind, key, writer.encode(*record));
  require(conformance::differences(*record, *again).empty(), "a record reads back");

  const TimePoint time = Setting{input}.time;
  if (const auto* job = dynamic_cast<const JobRecord*>(&*record))
    require(job->to_detail().key == key.to_key(), "a job can be shown");
  if (const auto* calendar = dynamic_cast<const CalendarRecord*>(&*record)) check_calendar(*calendar->rules, time);
  if (const auto* trigger = dynamic_cast<const TriggerRecord*>(&*record)) check_trigger(trigger->to_trigger(), time);
  return true;
}

Seeds record_seeds() {
  const fixtures::Contents contents = fixtures::contents();
  RecordCodec codec;
  Seeds seeds{"run\n\n" + std::string{codec.encode_run(contents.runs.back())},
              "request\n\n" + contents.requests.front()};
  for (const auto& record : contents.records) {
    const auto [definition, state] = codec.encode(*record);
    seeds.push_back(std::string{to_string(record->kind())} + '\n' + std::string{definition} + '\n' +
                    std::string{state});
  }
  const RecordKey key{"name", "group"};
  const Trigger trigger = conformance::full_trigger(key)->to_trigger();
  seeds.push_back("request\n\n" + encode_request(conformance::full_job(key)->to_detail(), trigger, IfExists::keep));
  return seeds;
}

}  // namespace

const Target records{"records", check_record, record_seeds};

}  // namespace tickwork::fuzz
