#include "shop.hpp"

namespace tickwork::test {
namespace {

using namespace std::chrono_literals;

/// Takes about "seconds", and fails with "error" between the hours "down_from" and "down_to" of the day.
void run_command(const Rig& rig, JobExecutionContext& context) {
  const JobData& data = context.data();
  const auto minute = context.scheduled_time().time_since_epoch() / 1min;
  const auto hour = minute / 60 % 24;
  rig.take(data.get_or("seconds", 1) * (700ms + minute * minute % 601 * 1ms), context);
  const bool fails = hour >= data.get_or("down_from", 0) && hour < data.get_or("down_to", 0);
  const auto output = data.get_or<std::string>(fails ? "error" : "output", "");
  context.set_result(JobData{{"exit_status", fails ? 1 : 0}, {"output", output}});
  if (fails) throw Error{"exit status 1: " + output.substr(0, output.find('\n'))};
}

}  // namespace

std::vector<Key> awkward_keys() {
  return {{"<img src=x onerror=\"window.harmed=true\">", "<b>odd</b>"},
          {"a/../b?c=d&e#f +%20\"'\\"},
          {"日次レポート 📈 تقرير\u202e\nline two\u202c"},
          {std::string(limits::name_bytes, 'w'), std::string(limits::name_bytes, 'g')}};
}

void run_shop(Rig& rig, Duration time) {
  Scheduler& shop = rig.worker;
  for (const char* type : {"command", "billing", "mail", "report"}) {
    shop.register_job(type, [&rig](JobExecutionContext& context) { run_command(rig, context); });
  }
  const auto cron = [&](const JobDetail& job, const char* expression, const char* zone = "UTC") {
    shop.declare(job, CronTrigger{expression, zone});
  };
  cron({"poll-orders", "billing", {{"seconds", 4}}}, "*/5 6-21 * * *");
  cron({"expire-carts", "billing", {{"seconds", 9}}, "Releases stock held for over an hour"}, "*/20 * * * *");
  cron({"fetch-rates",
        "command",
        {{"output", "31 rates updated\n"},
         {"down_from", 3},
         {"down_to", 5},
         {"password", secret},
         {"error", "curl: (28) Connection timed out after 30001 ms\nfetch-rates: giving up\n"}},
        "Exchange rates for the price list"},
       "*/30 * * * *");
  cron({.key = {"backup-database", "ops"},
        .type = "command",
        .data = {{"seconds", 5400}, {"output", "dumping 214 tables\nuploaded 38.2 GB\n"}},
        .description = "A full dump to cold storage",
        .non_concurrent = true,
        .timeout = 3h},
       "0 2 * * *");
  cron({{"rotate-logs", "ops"}, "command", {{"seconds", 20}}}, "0 */6 * * *");
  cron({{"check-disks", "ops"}, "command", {{"seconds", 3}}}, "0 * * * *");
  cron({{"sales-berlin", "reports"}, "report", {{"seconds", 150}}}, "0 7 * * MON-FRI", "Europe/Berlin");
  cron({{"sales-tokyo", "reports"}, "report", {{"seconds", 120}}}, "0 7 * * *", "Asia/Tokyo");
  cron({{"stock-levels", "reports"}, "report", {{"seconds", 40}}}, "0 8-18/2 * * *");
  cron({"send-reminders", "mail", {{"seconds", 25}}}, "0,15,30,45 9-16 * * *");
  cron({"send-newsletter", "mail", {{"seconds", 300}}}, "0 10 * * TUE");
  const JobData declined{{"down_to", 24}, {"error", "the card was declined"}, {"card", secret}};
  shop.schedule_job({"charge-order-4711", "billing", declined}, SimpleTrigger::after(time - 40min));
  shop.schedule_job({"rebuild-search-index", "slow", {{"minutes", 90}}, "Reindexes the catalogue"},
                    SimpleTrigger::every(24h).starting_after(time - 50min).with_data({{"key", secret}}));
  shop.pause_job("send-newsletter");
  shop.start();
  rig.clock->advance(time);
}

void run_awkward_jobs(Rig& rig) {
  rig.worker.register_job("<i>type</i>", [](JobExecutionContext& context) {
    context.save("kept", secret);
    context.set_result(JobData{{"exit_status", 2}, {"output", "</pre><script>window.harmed=true</script>"}});
    throw Error{"<svg onload=\"window.harmed=true\"> \xff"};
  });
  for (const Key& key : awkward_keys()) {
    rig.worker.schedule_job({.key = key, .type = "<i>type</i>", .description = "<u>&amp;</u>", .saves_data = true},
                            SimpleTrigger::every(1h));
  }
  rig.worker.start();
  rig.clock->advance(1min);
}

}  // namespace tickwork::test
