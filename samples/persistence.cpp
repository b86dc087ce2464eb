// One scheduler stores a job in reminders.db and ends. Another finds it there, and runs it.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono_literals;

// A scheduler that is never started is a client of its store, and needs no job code.
void book_reminder() {
  tickwork::Scheduler client{tickwork::open_store("sqlite:reminders.db")};
  client.schedule_job({.key = "invoice-17", .type = "remind", .data = {{"amount", 250}}},
                      tickwork::SimpleTrigger::after(200ms), tickwork::IfExists::keep);
  std::cout << "booked\n";
}

void send_reminders() {
  tickwork::Scheduler scheduler{tickwork::open_store("sqlite:reminders.db")};
  std::cout << "jobs found: " << scheduler.status().jobs << '\n';
  scheduler.register_job("remind", [](tickwork::JobExecutionContext& context) {
    std::cout << context.job_key() << ": please pay " << context.data().get<int>("amount") << '\n';
    context.scheduler().shutdown();
  });
  scheduler.run();
  std::cout << "jobs left: " << scheduler.status().jobs << '\n';
  std::cout << "last run: " << to_string(scheduler.history().front().outcome) << '\n';
}

int main() {
  book_reminder();
  send_reminders();
}
