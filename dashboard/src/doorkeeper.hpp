#pragma once

#include "http.hpp"

namespace tickwork::web {

/// Decides who may ask.
class Doorkeeper {
 public:
  /// Throws InvalidArgument for a token or a host name that no client could send.
  explicit Doorkeeper(const DashboardOptions& options);

  /// The refusal, if the request is for another host name or comes from another site's page.
  std::optional<Response> turn_away(const Request& request) const;
  bool has_token(const Request& request) const;

  const std::string& token() const { return token_; }
  bool token_is_random() const { return token_is_random_; }

 private:
  std::string token_;
  bool token_is_random_ = false;
  /// In lower case.
  std::vector<std::string> hosts_;
};

}  // namespace tickwork::web
