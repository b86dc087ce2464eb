#include "responses.hpp"

#include <tickwork/json.hpp>
#include <tickwork/text.hpp>

#include "page_files.hpp"

namespace tickwork::web {

Response make_response(unsigned status, std::string_view content_type, std::string body) {
  return {status,
          std::string{content_type},
          std::move(body),
          {{"Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
            "trusted-types 'none'"},
           {"Cache-Control", "no-store"},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Referrer-Policy", "no-referrer"},
           {"X-Content-Type-Options", "nosniff"}}};
}

Response json_response(const JobData& body, unsigned status) {
  return make_response(status, "application/json", to_json(body) + '\n');
}

Response error_response(unsigned status, std::string_view message) {
  return json_response({{"error", to_utf8(message)}}, status);
}

std::optional<Response> file_response(std::string_view path) {
  const std::string_view name = path == "/" ? "index.html" : path.substr(1);
  const auto text = page_file(name);
  if (!text) return std::nullopt;
  std::string_view type = "text/html; charset=utf-8";
  if (name.ends_with(".css")) type = "text/css; charset=utf-8";
  if (name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (name.ends_with(".svg")) type = "image/svg+xml";
  return make_response(200, type, std::string{*text});
}

}  // namespace tickwork::web
