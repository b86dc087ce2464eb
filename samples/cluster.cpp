// Three processes share the work in one store. One is killed in the middle of a job, and another runs that job again.
//
//   cluster [URL]    With postgresql://... or redis://..., the nodes could as well be on three machines.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <thread>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

constexpr int orders = 6;

// Every node runs the same code, and none needs to know of the others.
void run_node(const std::string& url, int number) {
  // The defaults are 5 s and 30 s.
  tickwork::Scheduler scheduler{tickwork::open_store(url), {.threads = 1, .heartbeat = 500ms, .lease = 3s}};
  scheduler.register_job("invoice", [number](tickwork::JobExecutionContext& context) {
    if (context.data().get<int>("order") == 4 && context.attempt() == 1) std::raise(SIGKILL);
    std::this_thread::sleep_for(100ms);
    context.set_result(number);
  });
  scheduler.run();
}

// A producer is never started, and needs no job code.
void place_orders(const std::string& url) {
  tickwork::Scheduler producer{tickwork::open_store(url)};
  const auto key_of = [](int order) { return tickwork::Key{"order-" + std::to_string(order), "cluster-sample"}; };
  for (int order = 1; order <= orders; ++order) {
    producer.schedule_job({.key = key_of(order), .type = "invoice", .data = {{"order", order}}},
                          tickwork::SimpleTrigger::after(0s), tickwork::IfExists::keep);
  }
  for (int order = 1; order <= orders; ++order) {
    while (producer.get_job(key_of(order))) std::this_thread::sleep_for(50ms);
    const tickwork::JobRun run = producer.history({.job = key_of(order), .limit = 1}).at(0);
    std::cout << run.job.name << ' ' << to_string(run.outcome) << " at attempt " << run.attempt << ", on node "
              << run.result.as<int>() << '\n';
  }
}

template <class Work>
int exit_status_of(Work work) {
  try {
    work();
    return EXIT_SUCCESS;
  } catch (const tickwork::Error& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

int main(int argc, char** argv) {
  const std::string url = argc > 1 ? argv[1] : "sqlite:cluster.db";
  // Fork first: each process must open the store for itself.
  std::array<pid_t, 3> nodes{};
  for (int number = 1; pid_t & node : nodes) {
    node = fork();
    if (node == 0) return exit_status_of([&] { run_node(url, number); });
    ++number;
  }
  const int status = exit_status_of([&] { place_orders(url); });
  for (const pid_t node : nodes) {
    if (node > 0 && kill(node, SIGTERM) == 0) waitpid(node, nullptr, 0);
  }
  return status;
}
