#include "fixture.hpp"

#include <spdlog/logger.h>

#include <algorithm>
#include <tickwork/open_store.hpp>

#ifdef TICKWORK_TEST_POSTGRES
#include "support/postgres_server.hpp"
#endif
#ifdef TICKWORK_TEST_REDIS
#include "support/redis_server.hpp"
#endif

namespace tickwork {
namespace {

std::string fresh_url(const std::string& kind, const TempDir& folder) {
#ifdef TICKWORK_TEST_POSTGRES
  if (kind == "postgres") {
    static PostgresServer server;
    return server.url();
  }
#endif
#ifdef TICKWORK_TEST_REDIS
  if (kind == "redis") {
    static RedisServer server;
    return server.url();
  }
#endif
  return kind == "ram" ? "ram:" : "sqlite:" + (folder.path() / "jobs.db").string();
}

}  // namespace

std::vector<std::string> store_kinds() {
  std::vector<std::string> kinds{"ram", "sqlite"};
#ifdef TICKWORK_TEST_POSTGRES
  kinds.emplace_back("postgres");
#endif
#ifdef TICKWORK_TEST_REDIS
  kinds.emplace_back("redis");
#endif
  return kinds;
}

TimePoint at(const std::string& time) { return parse_time("2027-" + time, TimeZone::utc()); }

Trigger cron(const std::string& expression, const std::string& zone) { return CronTrigger{expression, zone}; }

std::size_t Recorder::count(Problem::Kind kind) const {
  return static_cast<std::size_t>(std::ranges::count(problems.each(&Problem::kind), kind));
}

SchedulerTest::SchedulerTest() {
  url = fresh_url(GetParam(), folder_);
  if (url == "ram:") ram_ = open_store(url);
  options.clock = clock;
  options.logger = std::make_shared<spdlog::logger>("silent");
}

SchedulerTest::~SchedulerTest() {
  for (const auto& node : others_) node->scheduler->shutdown(0s);
  stop();
}

JobDetail SchedulerTest::work(Key key, JobData data) {
  return {.key = std::move(key), .type = "work", .data = std::move(data)};
}

std::shared_ptr<JobStore> SchedulerTest::open_again() { return ram_ ? ram_ : open_store(url); }

TestNode SchedulerTest::make_node() {
  auto way = std::make_shared<FaultyStore>(open_again(), liveness);
  auto node = std::make_unique<Scheduler>(way, options);
  node->register_job("work", [this](JobExecutionContext& context) { do_work(context); });
  node->add_listener(told);
  return {std::move(way), std::move(node)};
}

Scheduler& SchedulerTest::scheduler() {
  if (!first_.scheduler) first_ = make_node();
  return *first_.scheduler;
}

FaultyStore& SchedulerTest::link() {
  scheduler();
  return *first_.link;
}

TestNode& SchedulerTest::add_node() { return *others_.emplace_back(std::make_unique<TestNode>(make_node())); }

void SchedulerTest::start() {
  scheduler().start();
  clock->settle();
}

void SchedulerTest::stop() {
  if (first_.scheduler) first_.scheduler->shutdown(0s);
  first_ = {};
}

void SchedulerTest::crash() {
  link().die();
  stop();
}

bool SchedulerTest::goes_by_leases() const {
  return liveness == FaultyStore::Liveness::by_lease || GetParam() == "postgres" || GetParam() == "redis";
}

void SchedulerTest::await_takeover() { clock->advance(goes_by_leases() ? options.lease.get() : Duration::zero()); }

void SchedulerTest::note(const JobExecutionContext& context) {
  EXPECT_GE(context.fire_time(), context.scheduled_time());
  starts.add({context.job_key().name, context.trigger_key(), context.fire_id(), context.attempt(),
              context.fencing_number(), context.scheduled_time(), context.fire_time(), context.first_scheduled_time(),
              context.slot_count(), context.previous_fire_time(), context.next_fire_time(), context.data(),
              context.node()});
}

void SchedulerTest::do_work(JobExecutionContext& context) {
  const int at_once = ++working_;
  for (int most = most_at_once; most < at_once && !most_at_once.compare_exchange_weak(most, at_once);) {
  }
  note(context);
  clock->sleep_for(std::chrono::duration<double>{context.data().get_or("seconds", 0.0)}, context.stop_token());
  --working_;
  context.throw_if_stopped();
  if (context.data().contains("fail")) throw std::runtime_error{"it failed"};
}

void SchedulerTest::expect_empty_store() {
  const auto store = open_again();
  for (const RecordKind kind : {RecordKind::job, RecordKind::trigger, RecordKind::firing, RecordKind::gate}) {
    EXPECT_EQ(store->begin(Access::read)->count(kind), 0) << to_string(kind);
  }
}

}  // namespace tickwork
