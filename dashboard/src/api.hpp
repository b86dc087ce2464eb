#pragma once

#include <tickwork/scheduler.hpp>

#include "forms.hpp"
#include "parameters.hpp"

namespace tickwork::web {

/// Answers what is under /api, for a client that has the token. Thread-safe.
class Api {
 public:
  Api(Scheduler& scheduler, const Monitor& monitor, const DashboardOptions& options)
      : scheduler_{scheduler},
        monitor_{monitor},
        writable_{options.writable},
        data_{options.show_data ? JobDataIs::shown : JobDataIs::hidden} {}

  /// Throws what the scheduler throws.
  Response answer(const Request& request) const;

 private:
  JobData status(const Parameters& given) const;
  JobData activity(const Parameters& given) const;
  JobData running(const Parameters& given) const;
  JobData upcoming(const Parameters& given) const;
  JobData jobs(const Parameters& given) const;
  JobData timeline(const Parameters& given) const;
  JobData job(const Parameters& given) const;
  JobData triggers(const Parameters& given) const;
  JobData runs(const Parameters& given) const;
  JobData failed(const Parameters& given) const;
  JobData rejected(const Parameters& given) const;

  /// All that the answer to a GET uses, so that it can change nothing.
  const Scheduler& reader() const { return scheduler_; }

  Scheduler& scheduler_;
  const Monitor& monitor_;
  bool writable_;
  JobDataIs data_;
};

/// 405, for a path that takes only `method`.
Response wrong_method(std::string_view method);

}  // namespace tickwork::web
