#include <fmt/core.h>

#include <tickwork/crontab.hpp>
#include <tickwork/dashboard.hpp>

#include "api.hpp"
#include "doorkeeper.hpp"
#include "responses.hpp"

namespace tickwork {
namespace web {
namespace {

const DashboardOptions& checked(const DashboardOptions& options) {
  if (options.max_connections == 0) throw InvalidArgument{"the dashboard's max_connections must be at least 1"};
  if (options.client_timeout.get() <= Duration{} || options.client_timeout.get() > std::chrono::days{1}) {
    throw InvalidArgument{"the dashboard's client_timeout must be above zero and at most a day"};
  }
  return options;
}

}  // namespace

/// Sends each request its way.
class Site {
 public:
  Site(Scheduler& scheduler, const DashboardOptions& options)
      : scheduler_{scheduler}, doorkeeper_{options}, monitor_{scheduler}, api_{scheduler, monitor_, options} {}

  const Doorkeeper& doorkeeper() const { return doorkeeper_; }

  Response answer(const Request& request) const {
    try {
      return route(request);
    } catch (const InvalidArgument& error) {
      return error_response(400, error.what());
    } catch (const NotFound& error) {
      return error_response(404, error.what());
    } catch (const StoreError& error) {
      return error_response(503, error.what());
    } catch (...) {
      return error_response(500, describe_exception(std::current_exception()));
    }
  }

 private:
  Response route(const Request& request) const {
    if (auto refusal = doorkeeper_.turn_away(request)) return std::move(*refusal);
    const bool has_token = doorkeeper_.has_token(request);
    if (request.method == "GET") {
      if (request.path == "/healthz") return health(has_token);
      if (auto file = file_response(request.path)) return std::move(*file);
    }
    if (!has_token) {
      Response response = error_response(401, "send the dashboard's token as \"Authorization: Bearer TOKEN\"");
      response.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"tickwork\"");
      return response;
    }
    if (request.path != "/metrics") return api_.answer(request);
    if (request.method != "GET") return wrong_method("GET");
    return make_response(200, "text/plain; version=0.0.4; charset=utf-8",
                         monitor_.prometheus_text(StoredCrontab::text_group));
  }

  /// The problems name the store and job types, so they are only for those who have the token.
  Response health(bool has_token) const {
    Health health;
    try {
      health = scheduler_.health();
    } catch (const Error& error) {
      health.problems.emplace_back(error.what());
    }
    return json_response(has_token ? form_of(health) : JobData{{"ok", health.ok()}}, health.ok() ? 200 : 503);
  }

  const Scheduler& scheduler_;
  Doorkeeper doorkeeper_;
  Monitor monitor_;
  Api api_;
};

}  // namespace web

struct Dashboard::Parts {
  Parts(Scheduler& scheduler, const DashboardOptions& options)
      : site{scheduler, options}, server{options, [this](const auto& request) { return site.answer(request); }} {}

  web::Site site;
  web::HttpServer server;
};

Dashboard::Dashboard(Scheduler& scheduler, const DashboardOptions& options)
    : parts_{std::make_unique<Parts>(scheduler, web::checked(options))} {}

Dashboard::~Dashboard() = default;

std::string Dashboard::url() const { return fmt::format("http://{}:{}/", parts_->server.address(), port()); }

// A browser keeps a fragment to itself, so the token reaches no proxy's log and no Referer.
std::string Dashboard::link() const {
  return parts_->site.doorkeeper().token_is_random() ? url() + "#token=" + token() : url();
}

std::uint16_t Dashboard::port() const { return parts_->server.port(); }
const std::string& Dashboard::token() const { return parts_->site.doorkeeper().token(); }

}  // namespace tickwork
