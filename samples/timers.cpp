// Timer runs callables later or repeatedly, with no store.

#include <chrono>
#include <future>
#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

int main() {
  std::promise<void> finished;
  tickwork::Timer timer;

  // A time-out that turns out not to be needed.
  const tickwork::TimerHandle timeout = timer.after(1h, [] { std::cout << "timed out\n"; });

  // A result, later.
  auto answer = timer.future_after(50ms, [] { return 42; });
  std::cout << "the answer is " << answer.result.get() << '\n';
  if (timeout.cancel()) std::cout << "time-out cancelled\n";

  // Any trigger will do as a schedule.
  timer.schedule(tickwork::CronTrigger{"0 30 2 * * ?", "Europe/Berlin"}, [] { std::cout << "nightly\n"; });

  // A task that takes its own handle can stop itself.
  timer.every(20ms, [&finished, ticks = 0](const tickwork::TimerHandle& self) mutable {
    std::cout << "tick " << ++ticks << '\n';
    if (ticks < 3) return;
    self.cancel();
    finished.set_value();
  });
  finished.get_future().wait();
}
