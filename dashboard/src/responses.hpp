#pragma once

#include <tickwork/job_data.hpp>

#include "http.hpp"

namespace tickwork::web {

/// With the headers that keep a browser from running, framing, guessing at, keeping or passing on anything.
Response make_response(unsigned status, std::string_view content_type, std::string body);
Response json_response(const JobData& body, unsigned status = 200);

/// The page's file at `path`, if there is one.
std::optional<Response> file_response(std::string_view path);

}  // namespace tickwork::web
