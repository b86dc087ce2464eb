// tickwork dashboard.

#include "dashboard.hpp"

#include <array>
#include <cstdlib>

#ifdef TICKWORK_HAS_DASHBOARD
#include <tickwork/dashboard.hpp>
#endif

#include "output.hpp"
#include "signals.hpp"
#include "store.hpp"

namespace tickwork::cli {
namespace {

constexpr std::array dashboard_options{
    Option{"--port", "N", "The dashboard's port (8425), or 0 for any free one"},
    Option{"--bind", "ADDRESS", "The IP address that it listens on (127.0.0.1)"},
    Option{"--allow-host", "NAME", "A host name that it answers to, besides localhost", true},
    Option{"--writable", "", "Allow pause, resume, run now, interrupt, retry and delete"},
    Option{"--show-data", "", "Show job data, such as commands and their environment"},
};

#ifdef TICKWORK_HAS_DASHBOARD

ServeDashboard dashboard_server(const Call& call) {
  DashboardOptions options;
  options.address = call.value("--bind").value_or(options.address);
  options.port = static_cast<std::uint16_t>(call.number("--port", options.port, 0, UINT16_MAX));
  options.hosts = call.values("--allow-host");
  options.writable = call.has("--writable");
  options.show_data = call.has("--show-data");
  // Out of the environment, where the commands that are run would find it.
  if (const char* token = std::getenv("TICKWORK_TOKEN")) options.token = token;
  ::unsetenv("TICKWORK_TOKEN");

  return [&call, options](Scheduler& scheduler) {
    auto served = std::make_shared<const Dashboard>(scheduler, options);
    answer(call, (options.writable ? "Dashboard: " : "Dashboard (read-only): ") + served->link(),
           {{"url", served->url()}, {"link", served->link()}, {"writable", options.writable}});
    flush_output();
    return served;
  };
}

#else

ServeDashboard dashboard_server(const Call& /*call*/) {
  throw Error{"this tickwork was built without the dashboard: see TICKWORK_DASHBOARD"};
}

#endif

void serve_dashboard(const Call& call) {
  const ServeDashboard serve = prepare_dashboard(call, true);
  const Signals signals;
  Scheduler scheduler = client_of(call, call.has("--writable") ? OpenMode::existing : OpenMode::read_only);
  const auto served = serve(scheduler);
  signals.wait();
}

}  // namespace

std::vector<Option> with_dashboard_options(std::vector<Option> options) {
  options.insert(options.end(), dashboard_options.begin(), dashboard_options.end());
  return options;
}

ServeDashboard prepare_dashboard(const Call& call, bool is_wanted) {
  if (is_wanted) return dashboard_server(call);
  for (const Option& option : dashboard_options) {
    if (call.has(option.names)) throw InvalidArgument{std::string{option.names} + " needs --dashboard"};
  }
  return [](Scheduler&) { return nullptr; };
}

Subcommand dashboard_subcommand() {
  return {"dashboard",
          "Serve the web page, the JSON API, /metrics and /healthz",
          with_dashboard_options({}),
          {"dashboard", "dashboard --store sqlite:jobs.db --port 9000 --writable"},
          serve_dashboard};
}

}  // namespace tickwork::cli
