#include <gtest/gtest.h>

#include <random>
#include <tickwork/record_codec.hpp>
#include <tickwork/simple_trigger.hpp>
#include <tickwork/testing/sample_records.hpp>

namespace tickwork::conformance {
namespace {

const RecordKey sample_key{"one", "group"};

struct Texts {
  explicit Texts(EncodedRecord text) : definition{text.definition}, state{text.state} {}
  EncodedRecord view() const { return {definition, state}; }

  std::string definition;
  std::string state;
};

/// Through a codec that has not seen it.
std::string lost_in_a_round_trip(const Record& record) {
  const Texts texts{RecordCodec{}.encode(record)};
  return differences(*RecordCodec{}.decode(record.kind(), record.key(), texts.view()), record);
}

/// Gives each field in turn the value that it has in `donor`, so that none can hide behind another.
template <class R>
void expect_each_field_kept(const R& base, const R& donor, auto... members) {
  const auto check = [&](auto member) {
    const auto changed = make_ref<R>(base);
    (*changed).*member = donor.*member;
    EXPECT_NE(differences(*changed, base), "");
    EXPECT_EQ(lost_in_a_round_trip(*changed), "");
  };
  (check(members), ...);
}

template <class R>
void expect_fields_kept(auto... members) {
  const auto index = static_cast<std::size_t>(R::record_kind) - (R::record_kind > RecordKind::request ? 1 : 0);
  const auto plain = plain_records(sample_key).at(index);
  const auto full = full_records(sample_key).at(index);
  SCOPED_TRACE(to_string(R::record_kind));
  expect_each_field_kept(static_cast<const R&>(*plain), static_cast<const R&>(*full), members...);
  expect_each_field_kept(static_cast<const R&>(*full), static_cast<const R&>(*plain), members...);
}

std::string mutated(std::string text, std::mt19937& random) {
  static const std::vector<std::string> pieces{"null",
                                               "true",
                                               "-1",
                                               "0",
                                               "1.5",
                                               "1e999",
                                               "[]",
                                               "{}",
                                               "\"\"",
                                               "[\"\",\"\"]",
                                               "\"\\u0000\"",
                                               "\"\\ud800\"",
                                               "\xff",
                                               "9223372036854775807",
                                               "-9223372036854775808",
                                               "18446744073709551615",
                                               "2147483647",
                                               std::string(5000, '['),
                                               '"' + std::string(70'000, 'x') + '"'};
  for (auto edits = 1 + random() % 2; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    const std::size_t colon = text.find("\":", at);
    const auto edit = random() % 6;
    if (edit == 0) {
      text[at] = static_cast<char>(random());
    } else if (edit == 1) {
      text.erase(at, 1 + random() % 20);
    } else if (edit == 2 || colon == std::string::npos) {
      text.insert(at, text.substr(random() % text.size(), random() % 20));
    } else {
      // Another value, which often leaves the JSON well formed.
      text.replace(colon + 2, text.find_first_of(",}", colon) - colon - 2, pieces[random() % pieces.size()]);
    }
  }
  return text;
}

TEST(Codec, KeepsEveryFieldOnItsOwn) {
  using J = JobRecord;
  expect_fields_kept<J>(&J::definition, &J::data, &J::saved, &J::triggers, &J::paused, &J::has_stray_runs);
  using T = TriggerRecord;
  expect_fields_kept<T>(&T::job, &T::definition, &T::data, &T::start, &T::start_shift, &T::next, &T::previous, &T::runs,
                        &T::firings, &T::gate, &T::parked, &T::paused, &T::start_given, &T::unplanned,
                        &T::waits_for_run);
  using F = FiringRecord;
  expect_fields_kept<F>(&F::trigger, &F::data, &F::priority, &F::scheduled_time, &F::first_scheduled_time,
                        &F::slot_count, &F::previous_fire_time, &F::next_fire_time, &F::one_shot, &F::due, &F::attempt,
                        &F::failures, &F::interruptions, &F::gate, &F::parked, &F::paused, &F::node, &F::fencing_number,
                        &F::held_gates, &F::at_most_once, &F::cancelled, &F::orphaned);
  using X = FailureRecord;
  expect_fields_kept<X>(&X::last_run, &X::definition, &X::job_data, &X::data, &X::priority);
  expect_fields_kept<GateRecord>(&GateRecord::capacity, &GateRecord::holders, &GateRecord::waiting_types);
  expect_fields_kept<CalendarRecord>(&CalendarRecord::rules, &CalendarRecord::triggers);
  expect_fields_kept<PauseRecord>(&PauseRecord::all, &PauseRecord::groups);
  using N = NodeRecord;
  expect_fields_kept<N>(&N::scheduler_name, &N::types, &N::threads, &N::standby, &N::start_time, &N::last_seen,
                        &N::lease, &N::sequence, &N::stop_requests);
  expect_fields_kept<RejectionRecord>(&RejectionRecord::text, &RejectionRecord::error, &RejectionRecord::time);
}

TEST(Codec, KeepsEveryFieldOfARun) {
  RecordCodec codec;
  for (RunRecord run : {full_run(), make_run("plain")}) {
    const std::string text{codec.encode_run(run)};
    run.id = 7;
    EXPECT_TRUE(codec.decode_run(7, text) == run) << text;
  }
}

TEST(Codec, WritesTheDocumentedTextAndLeavesOutDefaults) {
  const auto trigger = make_trigger(sample_key);
  trigger->start_given = true;
  const Texts texts{RecordCodec{}.encode(*trigger)};
  EXPECT_EQ(texts.definition, R"({"schedule":{"kind":"once"},"type":"mail"})");
  EXPECT_EQ(texts.state, R"({"start":1803902400000000})");
}

TEST(Codec, RecordsWithOneDefinitionShareIt) {
  RecordCodec codec;
  const Texts texts{RecordCodec{}.encode(*full_job(sample_key))};
  const auto first = codec.decode(RecordKind::job, RecordKey{"a"}, texts.view());
  const auto second = codec.decode(RecordKind::job, RecordKey{"b"}, texts.view());
  EXPECT_EQ(static_cast<const JobRecord&>(*first).definition, static_cast<const JobRecord&>(*second).definition);
}

TEST(Codec, ManyDefinitionsAreNeverMixedUp) {
  RecordCodec codec;
  for (int i = 0; i < 5000; ++i) {
    const auto job = make_job(sample_key, RecordKey{std::to_string(i % 3000)});
    const Texts texts{codec.encode(*job)};
    ASSERT_EQ(differences(*codec.decode(RecordKind::job, sample_key, texts.view()), *job), "") << i;
  }
}

TEST(Codec, SaysWhyARecordIsDamagedAndRefusesToWriteIt) {
  RecordCodec codec;
  const std::string definition{codec.encode(*make_trigger(sample_key)).definition};
  const std::vector<std::pair<std::string, std::string>> cases{{"{}", "\"start\" is missing"},
                                                               {R"({"start":"noon"})", "start"},
                                                               {R"({"start":9223372036854775807})", "start"},
                                                               {R"({"start":0,"runs":-1})", "runs"},
                                                               {R"({"start":0,"job":["a"]})", "job"},
                                                               {R"({"start":0,"colour":1})", "does not know"}};
  for (const auto& [state, cause] : cases) {
    const auto record = codec.decode(RecordKind::trigger, sample_key, {definition, state});
    ASSERT_TRUE(record->is_damaged()) << state;
    EXPECT_TRUE(record->key() == sample_key && record->kind() == RecordKind::trigger);
    const std::string& reason = static_cast<const DamagedRecord&>(*record).reason;
    EXPECT_NE(reason.find(cause), std::string::npos) << reason;
    EXPECT_THROW(codec.encode(*record), InvalidArgument);
  }
}

TEST(Codec, MutatedTextIsDamagedOrARecordThatCanBeWrittenBack) {
  std::mt19937 random{1};
  RecordCodec codec;
  std::array<int, 2> sound_and_damaged{};
  for (const auto& original : full_records(sample_key)) {
    const Texts whole{codec.encode(*original)};
    for (int i = 0; i < 1000; ++i) {
      Texts texts = whole;
      std::string& victim = !texts.definition.empty() && i % 2 == 0 ? texts.definition : texts.state;
      victim = mutated(victim, random);
      const auto record = codec.decode(original->kind(), sample_key, texts.view());
      ++sound_and_damaged.at(record->is_damaged() ? 1 : 0);
      if (record->is_damaged()) continue;
      ASSERT_EQ(lost_in_a_round_trip(*record), "") << victim.substr(0, 2000);
    }
  }
  EXPECT_GT(sound_and_damaged[0], 500);
  EXPECT_GT(sound_and_damaged[1], 500);
}

TEST(Codec, AMutatedRunIsDroppedOrCanBeShown) {
  std::mt19937 random{2};
  RecordCodec codec;
  const std::string whole{codec.encode_run(full_run())};
  int shown = 0;
  for (int i = 0; i < 2000; ++i) {
    const auto run = codec.decode_run(1, mutated(whole, random));
    if (!run) continue;
    ++shown;
    ASSERT_LE(run->to_job_run().retry_time.value_or(run->end_time), latest_time);
  }
  EXPECT_GT(shown, 100);
}

TEST(Codec, ARequestComesBackAsItWasMade) {
  const JobDetail job = full_job(sample_key)->to_detail();
  const Trigger trigger = SimpleTrigger::every(90s).with_key("often").with_data(full_data()).starting_at(noon);
  for (const IfExists if_exists : {IfExists::fail, IfExists::replace, IfExists::keep}) {
    const auto request = decode_request(sample_key, encode_request(job, trigger, if_exists));
    EXPECT_EQ(request->error, "");
    EXPECT_TRUE(request->job == job && request->trigger == trigger && request->if_exists == if_exists);
  }
  EXPECT_THROW(encode_request({.key = "", .type = "mail"}, trigger), InvalidArgument);
}

TEST(Codec, AMutatedRequestKeepsItsTextAndHasATriggerOrAnError) {
  std::mt19937 random{3};
  const std::string whole = encode_request(full_job(sample_key)->to_detail(), full_trigger(sample_key)->to_trigger());
  for (int i = 0; i < 2000; ++i) {
    const std::string text = mutated(whole, random);
    const auto request = decode_request(sample_key, text);
    ASSERT_EQ(request->text, text);
    ASSERT_EQ(request->trigger.has_value(), request->error.empty()) << text.substr(0, 2000);
  }
}

}  // namespace
}  // namespace tickwork::conformance
