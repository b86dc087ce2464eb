// A job that runs three times, 100 ms apart.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

struct Greet : tickwork::Job {
  void execute(tickwork::JobExecutionContext& context) override {
    const int greetings = context.data().get_or("greetings", 0) + 1;
    context.save("greetings", greetings);
    std::cout << "Hello, " << context.data().get<std::string>("name") << "! (" << greetings << ")\n";
    if (greetings == 3) context.scheduler().shutdown();
  }
};

int main() {
  tickwork::Scheduler scheduler{tickwork::open_store("ram:")};
  scheduler.register_job<Greet>("greet");
  scheduler.schedule_job({.key = "hello", .type = "greet", .data = {{"name", "world"}}, .saves_data = true},
                         tickwork::SimpleTrigger::every(100ms).times(3));
  scheduler.run();  // until SIGINT, SIGTERM or shutdown()
}
