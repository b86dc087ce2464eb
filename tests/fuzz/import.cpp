// The input is an export. One that lacks the first line gets that and a correct last one, which a fuzzer rarely finds.

#include <spdlog/logger.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <sstream>
#include <tickwork/backup.hpp>
#include <tickwork/json.hpp>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>

#include "fixtures/contents.hpp"
#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

std::string as_export(std::string_view lines) {
  if (lines.starts_with(export_signature)) return std::string{lines};
  const auto count = [&](std::string_view kind) {
    const std::string start = R"({"kind":")" + std::string{kind} + R"(",")" + (kind == "run" ? "state" : "group");
    int found = 0;
    for (std::size_t at = lines.find(start); at != std::string_view::npos; at = lines.find(start, at + 1)) ++found;
    return found;
  };
  JobData counts{{"run", count("run")}};
  for (const RecordKind kind : record_kinds) counts.set(std::string{to_string(kind)}, count(to_string(kind)));
  return std::string{export_signature} + "1}\n" + std::string{lines} + '\n' + to_json(JobData{{"end", counts}});
}

std::string export_of(JobStore& store) {
  std::ostringstream out;
  require(export_store(store, out).unreadable.empty(), "what was imported can be read");
  return out.str();
}

/// The records need not agree with each other, and still a scheduler must come to rest.
void run_what_is_due(const std::shared_ptr<JobStore>& store) {
  const auto clock = std::make_shared<ManualClock>(conformance::noon + std::chrono::minutes{2});
  std::atomic<int> runs = 0;
  std::atomic<bool> was_early = false;
  Scheduler scheduler{store, {.threads = 1, .clock = clock, .logger = std::make_shared<spdlog::logger>("silent")}};
  for (const char* type : {"tick", "mail", "invoice"}) {
    scheduler.register_job(type, [&](JobExecutionContext& context) {
      if (context.attempt() == 1 && context.fire_time() < context.scheduled_time()) was_early = true;
      // A trigger may be owed any number of runs.
      if (++runs >= 30) context.scheduler().request_shutdown();
      if (context.attempt() == 2) throw std::runtime_error{"it failed"};
    });
  }
  scheduler.start();
  clock->settle();
  for (const TriggerInfo& trigger : scheduler.get_triggers().items) {
    unless_refused([&] { return scheduler.explain(trigger.key); });
  }
  scheduler.shutdown();
  require(!was_early, "nothing runs early");
}

bool check_import(std::string_view input) {
  const auto store = open_store("ram:");
  std::istringstream in{as_export(input)};
  if (!unless_refused([&] { return import_store(*store, in); })) {
    require(export_of(*store) == export_of(*open_store("ram:")), "a refused import adds nothing");
    return false;
  }

  const std::string exported = export_of(*store);
  // Each import puts requests under new keys.
  if (store->begin(Access::read)->count(RecordKind::request) == 0) {
    const auto copy = open_store("ram:");
    std::istringstream again{exported};
    import_store(*copy, again);
    require(export_of(*copy) == exported, "an export reads back");
  }
  run_what_is_due(store);
  export_of(*store);
  return true;
}

/// The fixtures' export, and parts of it that belong together.
Seeds import_seeds() {
  std::ifstream file{FIXTURES "/format-1/export.jsonl"};
  const std::string whole = (std::ostringstream{} << file.rdbuf()).str();
  const std::vector<std::vector<std::string_view>> parts{{R"("name":"Uhr")", "Mittagspause"},
                                                         {R"("name":"Uhr")", R"("name":"every")", R"("name":"missed")"},
                                                         {R"("name":"Uhr")", R"("name":"window")", "unplanned"},
                                                         {R"("name":"Uhr")", "holidays"},
                                                         {R"("retry")"},
                                                         {"Rechnung", "Archiv"},
                                                         {"smtp", "sending", "charge", "parked"},
                                                         {R"("kind":"pause")", "neige"},
                                                         {R"("kind":"re)", "vetoed", "früher"}};
  Seeds seeds{whole};
  for (const auto& words : parts) {
    std::string& seed = seeds.emplace_back();
    std::istringstream lines{whole};
    for (std::string line; std::getline(lines, line);) {
      const auto is_in_line = [&](std::string_view word) { return line.find(word) != std::string::npos; };
      if (std::ranges::any_of(words, is_in_line)) seed += line + '\n';
    }
  }
  return seeds;
}

}  // namespace

const Target imports{"import", check_import, import_seeds};

}  // namespace tickwork::fuzz
