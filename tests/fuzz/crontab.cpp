#include <algorithm>
#include <tickwork/crontab.hpp>
#include <tickwork/definitions.hpp>
#include <tickwork/json.hpp>
#include <tickwork/open_store.hpp>

#include "targets.hpp"

namespace tickwork::fuzz {
namespace {

bool is_same_entry(const CrontabEntry& a, const CrontabEntry& b) {
  return a.line == b.line && a.job == b.job && a.trigger == b.trigger && a.at_start == b.at_start;
}

void check_entry(const CrontabEntry& entry, TimePoint after) {
  require(job_from_data(parse_json(to_json(to_data(entry.job))).as<JobData>()) == entry.job,
          "a stored job is the same");
  if (!entry.trigger) return;
  require(trigger_from_data(to_data(*entry.trigger)) == *entry.trigger, "a stored trigger is the same");
  const auto next = entry.trigger->next_after(after);
  require(!next || *next > after, "the next time is later than the start");
}

bool check_crontab(std::string_view input) {
  const std::string text{input};
  const auto table = unless_refused([&] { return Crontab{text}; });
  if (!table) return false;
  for (const CrontabEntry& entry : table->entries()) check_entry(entry, Setting{input}.time);
  require(std::ranges::all_of(table->warnings(), is_utf8), "a warning is UTF-8 text");

  if (text.find_first_of("\r\xEF") == std::string::npos) {
    std::string from_windows = "\xEF\xBB\xBF";
    for (const char c : text + '\n') from_windows += c == '\n' ? "\r\n" : std::string(1, c);
    require(std::ranges::equal(Crontab{from_windows}.entries(), table->entries(), is_same_entry),
            "a byte order mark and CRLF change nothing");
  }

  const auto clock = std::make_shared<ManualClock>(TimePoint{std::chrono::years{57}});
  StoredCrontab stored{open_store("ram:"), clock};
  stored.install(*table);
  require(stored.text() == text, "an installed table keeps its text");
  return true;
}

Seeds crontab_seeds() {
  return {
      "# caf\xE9\nMAILTO=\"ops\"\nSHELL = /bin/bash\n*/5 9-17 * * mon-fri A=1 ./poll %one%two\\%\n@reboot start\n",
      "CRON_TZ=Asia/Tokyo\nRANDOM_DELAY=10\n-0~30 4 1,15 jan * -n backup\n0 0 30 2 * never\n@daily x\n@daily x",
      "TICKWORK_TIMEOUT=1h30m\r\nTICKWORK_OVERLAP=skip\r\nTICKWORK_CATCH_UP=yes\r\n'A B'=''\r\n*/90 5-1 * * 7 é\r\n"};
}

}  // namespace

const Target crontab{"crontab", check_crontab, crontab_seeds};

}  // namespace tickwork::fuzz
