#include <algorithm>
#include <iostream>

#include "bench.hpp"

namespace tickwork::bench {
namespace {

constexpr const char* usage = R"(usage: tickwork_bench SUBJECT WORKLOAD [N] [OPTION=VALUE...]
       tickwork_bench compare PEERS_FOLDER [SUBJECT...]
  ram, sqlite, postgres, redis:  schedule [callers=], schedule-batch, cancel, drain [nodes=], steady [seconds=],
                                 memory, restart, operations [shape=] [part=], command [shape=] [part=quick],
                                 idle [shape=] [seconds=], soak [seconds=]
  timer:                         schedule, cancel, drain [keyed=0], steady, crowd
  cron:                          cron-next
  Shapes: plain, one-job, groups, types, priorities, data, cron, calendar, non-concurrent, limited, mixed, paused,
          history, listener, audit
  Parts of operations: queries, monitor, backup, blocked, changes, sweeps
  On a busy machine, operations and command can count processor time: clock=cpu
  Prints one line of JSON: the median of three rounds [rounds=].
)";

bool is_survey(const Request& request) {
  return request.workload == "operations" || request.workload == "command" || request.workload == "idle";
}

std::size_t default_size(const Request& request) {
  const bool in_memory = request.subject == "ram" || request.subject == "timer";
  if (request.workload == "cron-next") return 20;
  if (request.workload == "restart" || is_survey(request)) return 100'000;
  if (request.workload == "steady") return in_memory ? 10'000 : 100;
  if (request.workload == "soak") return in_memory ? 100'000 : 1'000;
  if (request.workload == "drain" && request.subject != "timer") return in_memory ? 200'000 : 50'000;
  if (in_memory) return 1'000'000;
  return request.workload == "schedule-batch" ? 10'000 : 5'000;
}

JobData run_round(const Request& request) {
  if (request.subject == "timer") return run_timer_workload(request);
  if (request.subject == "cron") return run_cron_workload(request);
  if (request.workload == "command") return run_command_workload(request);
  if (request.workload == "idle") return run_idle_workload(request);
  if (request.workload == "soak") return run_soak(request);
  return request.workload == "operations" ? run_operations(request) : run_scheduler_workload(request);
}

void measure(const std::vector<std::string>& words) {
  Request request{words[0], words[1]};
  request.n = default_size(request);
  for (const std::string& word : std::span{words}.subspan(2)) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) {
      request.n = std::stoul(word);
    } else {
      request.options[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }
  const bool is_single = request.workload == "memory" || request.workload == "soak" || is_survey(request);
  std::vector<JobData> rounds(std::max<std::size_t>(request.number("rounds", is_single ? 1 : 3), 1));
  Value::Array values;
  for (JobData& round : rounds) values.push_back((round = run_round(request)).get<Value>("value"));
  std::ranges::sort(rounds, {}, [](const JobData& round) { return round.get<double>("value"); });
  const JobData about{{"subject", request.subject}, {"workload", request.workload}, {"n", request.n}, {"runs", values}};
  std::cout << to_json(rounds[rounds.size() / 2].merged_with(about)) << '\n';
}

}  // namespace
}  // namespace tickwork::bench

int main(int argc, char** argv) try {
  namespace bench = tickwork::bench;
  const std::vector<std::string> words{argv + 1, argv + argc};
  if (words.size() < 2) {
    std::cerr << bench::usage;
    return 2;
  }
  if (words[0] == "compare") {
    bench::compare(words[1], {words.begin() + 2, words.end()});
  } else if (words[0] == "first-job") {
    bench::run_until_first_job(words[1]);
  } else if (words[0] == "stay-idle") {
    bench::stay_idle(words[1], std::chrono::seconds{std::stol(words.at(2))});
  } else {
    bench::measure(words);
  }
} catch (const std::exception& error) {
  std::cerr << "tickwork_bench: " << error.what() << '\n';
  return 1;
}
