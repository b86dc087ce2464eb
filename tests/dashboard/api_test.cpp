// What the JSON API, /metrics and /healthz say and do.

#include <tickwork/crontab.hpp>

#include "served.hpp"

namespace tickwork::test {
namespace {

using namespace std::chrono_literals;
using Objects = std::vector<JobData>;
using Texts = std::vector<std::string>;

class DashboardApi : public Served {
 protected:
  DashboardApi() {
    run_shop(rig, 6h);
    serve({.writable = true});
  }

  /// One field of every item, page after page.
  Texts all(const std::string& target, const char* list, const char* field) const {
    Texts values;
    for (JobData page = get(target);; page = get(target + "&after=" + percent_encoded(page.get<std::string>("next")))) {
      for (const JobData& item : page.get<Objects>(list)) values.push_back(item.get<std::string>(field));
      if (page.get<Value>("next").is_null()) return values;
    }
  }

  JobData post(const std::string& target) {
    const Reply reply = ask("POST", target);
    EXPECT_EQ(reply.status, 200) << target << ": " << reply.body;
    rig.clock->advance(1min);
    return reply.json();
  }
};

TEST_F(DashboardApi, GivesTheSameFiguresAsTheLibrary) {
  const JobData status = get("/api/status");
  EXPECT_EQ(status.get<std::uint64_t>("jobs"), rig.worker.status().jobs);
  EXPECT_EQ(status.get<Objects>("nodes").at(0).get<std::string>("id"), rig.worker.node_id());
  const auto total = get("/api/activity?step=1h&steps=24").get<JobData>("total");
  EXPECT_EQ(total.get<std::uint64_t>("failures"), rig.worker.metrics().count(Outcome::failed));
  EXPECT_EQ(get("/api/upcoming?limit=3").get<Objects>("upcoming").size(), 3U);
  EXPECT_EQ(all("/api/runs?limit=7", "runs", "fire_id").size(), rig.worker.history({.limit = 1000}).size());
  EXPECT_EQ(all("/api/failed?limit=2", "failed", "job"),
            (Texts{"charge-order-4711", "fetch-rates", "fetch-rates", "fetch-rates", "fetch-rates"}));
  EXPECT_EQ(ask("GET", "/metrics").body, Monitor{rig.onlooker}.prometheus_text());
}

TEST_F(DashboardApi, SearchesAndFiltersJobs) {
  EXPECT_EQ(all("/api/jobs?limit=1&search=sales", "jobs", "name"), (Texts{"sales-berlin", "sales-tokyo"}));
  EXPECT_EQ(all("/api/jobs?type=mail&state=paused", "jobs", "name"), Texts{"send-newsletter"});
  EXPECT_EQ(all("/api/timeline?group=ops&limit=2", "jobs", "name"),
            (Texts{"backup-database", "check-disks", "rotate-logs"}));
}

TEST_F(DashboardApi, DescribesAndExplainsATrigger) {
  const JobData trigger = get("/api/triggers?name=sales-tokyo&group=reports").get<Objects>("triggers").at(0);
  EXPECT_EQ(trigger.get<std::string>("schedule"), CronTrigger("0 7 * * *", "Asia/Tokyo").describe());
  EXPECT_EQ(trigger.get<std::string>("zone"), "Asia/Tokyo");
  EXPECT_EQ(trigger.get<Texts>("next_times").at(1), "2027-03-02T22:00:00Z");
  EXPECT_EQ(trigger.get<JobData>("explanation").get<std::string>("reason"), "not_due");
}

TEST_F(DashboardApi, AwkwardNamesPageAndAreFoundExactly) {
  run_awkward_jobs(rig);
  EXPECT_EQ(all("/api/jobs?limit=1", "jobs", "name").size(), rig.worker.status().jobs);
  for (const Key& key : awkward_keys()) {
    const std::string query = "?name=" + percent_encoded(key.name) + "&group=" + percent_encoded(key.group);
    EXPECT_EQ(get("/api/job" + query).get<std::string>("name"), key.name);
    post("/api/job/delete" + query);
    EXPECT_FALSE(rig.worker.get_job(key));
  }
}

TEST_F(DashboardApi, PausesResumesRunsInterruptsRetriesAndDeletes) {
  for (const std::string what : {"job", "trigger"}) {
    post("/api/" + what + "/pause?name=fetch-rates");
    EXPECT_EQ(rig.worker.get_trigger_state("fetch-rates"), TriggerState::paused);
    post("/api/" + what + "/resume?name=fetch-rates");
    EXPECT_EQ(rig.worker.get_trigger_state("fetch-rates"), TriggerState::normal);
  }

  EXPECT_EQ(post("/api/job/interrupt?name=rebuild-search-index").get<int>("interrupted"), 1);
  post("/api/job/run?name=rebuild-search-index");
  const auto running = rig.worker.get_triggers_of_job("rebuild-search-index");
  ASSERT_EQ(running.items.size(), 2U);
  for (const std::string& fire_id : all("/api/running?limit=1", "running", "fire_id"))
    post("/api/firing/interrupt?fire_id=" + fire_id);
  EXPECT_EQ(all("/api/runs?name=rebuild-search-index", "runs", "outcome"), (Texts{"cancelled", "cancelled"}));

  const std::string fire_id = all("/api/failed?limit=9", "failed", "fire_id").at(0);
  post("/api/firing/retry?fire_id=" + fire_id);
  EXPECT_GT(rig.worker.history({.fire_id = fire_id}).at(0).attempt, 5);

  post("/api/job/delete?name=fetch-rates");
  EXPECT_EQ(ask("GET", "/api/job?name=fetch-rates").status, 404);
  EXPECT_EQ(ask("POST", "/api/job/delete?name=fetch-rates").status, 404);
}

TEST_F(DashboardApi, BadInputGetsAMessageThatNamesTheCause) {
  for (const auto& [target, cause] : std::map<std::string, std::string>{{"/api/jobs?limit=0", "limit"},
                                                                        {"/api/jobs?limit=1e9", "limit"},
                                                                        {"/api/jobs?state=asleep", "asleep"},
                                                                        {"/api/jobs?failing=yes", "failing"},
                                                                        {"/api/jobs?after=99.x", "after"},
                                                                        {"/api/jobs?search=%ff", "UTF-8"},
                                                                        {"/api/jobs?limit=1&limit=2", "repeats"},
                                                                        {"/api/job", "name"},
                                                                        {"/api/job?name=a&gruop=ops", "gruop"},
                                                                        {"/api/activity?step=soon", "soon"}}) {
    const Reply reply = ask("GET", target);
    EXPECT_EQ(reply.status, 400) << target;
    EXPECT_NE(reply.json().get<std::string>("error").find(cause), std::string::npos) << reply.body;
  }
  EXPECT_EQ(ask("GET", "/api/nothing").status, 404);
}

TEST_F(DashboardApi, HealthNamesItsProblemsOnlyToTheToken) {
  EXPECT_EQ(fetch(port(), "GET", "/healthz").status, 200);
  rig.watched->is_down = true;
  const Reply anonymous = fetch(port(), "GET", "/healthz");
  EXPECT_EQ(anonymous.status, 503);
  EXPECT_EQ(anonymous.body, "{\"ok\":false}\n");
  EXPECT_EQ(ask("GET", "/healthz").json().get<Texts>("problems"), Texts{"the cable is out"});
  EXPECT_EQ(ask("GET", "/api/jobs").status, 503);
  EXPECT_EQ(ask("GET", "/metrics").status, 200);
  rig.watched->is_down = false;
  EXPECT_EQ(ask("GET", "/api/jobs").status, 200);
}

TEST_F(DashboardApi, ACrontabIsChangedOnlyByEditingIt) {
  const int jobs_before = get("/api/status").get<int>("jobs");
  StoredCrontab place{rig.store, rig.clock};
  place.install(Crontab{"@daily true\n", "table"});
  EXPECT_EQ(get("/api/status").get<int>("jobs"), jobs_before + 1);
  EXPECT_NE(ask("GET", "/metrics").body.find("\ntickwork_jobs " + std::to_string(jobs_before + 1) + '\n'),
            std::string::npos);
  for (const char* target : {"/api/jobs?limit=500", "/api/timeline?limit=500"}) {
    EXPECT_EQ(to_json(get(target)).find("crontab-text"), std::string::npos) << target;
  }
  EXPECT_EQ(ask("GET", "/api/job?name=crontab&group=crontab-text").status, 404);

  const std::string line =
      "?group=crontab&name=" + percent_encoded(all("/api/jobs?group=crontab", "jobs", "name").at(0));
  Texts targets{"/api/job/delete" + line};
  for (const std::string action : {"pause", "resume", "run", "interrupt", "delete"}) {
    targets.push_back("/api/job/" + action + "?name=crontab&group=crontab-text");
  }
  for (const std::string& target : targets) {
    const Reply reply = ask("POST", target);
    EXPECT_EQ(reply.status, 409) << target;
    EXPECT_NE(reply.body.find("edit the crontab"), std::string::npos) << reply.body;
  }
  post("/api/job/pause" + line);
  EXPECT_EQ(place.text(), "@daily true\n");
}

}  // namespace
}  // namespace tickwork::test
