// Pay day is the 25th, or the last business day before it.

#include <iostream>
#include <tickwork/tickwork.hpp>

using namespace std::chrono;

int main() {
  const tickwork::TimeZone berlin{"Europe/Berlin"};
  const auto clock = std::make_shared<tickwork::ManualClock>(sys_days{2027y / January / 1});
  tickwork::Scheduler scheduler{tickwork::open_store("ram:"), {.clock = clock}};

  scheduler.add_calendar("bank", tickwork::CombinedCalendar{
                                     tickwork::WeeklyCalendar{{Saturday, Sunday}, berlin},
                                     tickwork::AnnualCalendar{{December / 24, December / 25, December / 26}, berlin},
                                     tickwork::HolidayCalendar{{2027y / March / 26, 2027y / March / 29}, berlin}});

  scheduler.register_job("payroll", [](tickwork::JobExecutionContext& context) {
    // A firing keeps its id through retries and crashes: give it to the bank, and nobody is paid twice.
    context.set_result("transfer " + context.fire_id());
    std::cout << "paid " << tickwork::format_time(context.scheduled_time()) << '\n';
  });
  scheduler.declare(
      {.key = "salaries", .type = "payroll", .non_concurrent = true},
      tickwork::CronTrigger{"0 9 25 * *", berlin}.with_calendar("bank", tickwork::IfExcluded::previous_business_day));

  scheduler.start();
  clock->advance(days{365});
}
