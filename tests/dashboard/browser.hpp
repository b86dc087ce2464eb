#pragma once

#include "child.hpp"
#include "http_client.hpp"
#include "support/temp_dir.hpp"

namespace tickwork::test {

/// A headless Chromium, driven by WebDriver through the chromedriver on PATH. Each method throws if it fails.
class Browser {
 public:
  static constexpr const char* tab = "\uE004";
  static constexpr const char* enter = "\uE007";
  static constexpr const char* escape = "\uE00C";
  static constexpr const char* left = "\uE012";

  /// The viewer lives in `zone`.
  explicit Browser(const std::string& zone);
  ~Browser();

  void open(const std::string& url);
  /// The value of a JavaScript expression.
  Value evaluate(const std::string& expression);
  /// Waits until a JavaScript expression is true.
  void wait_for(const std::string& condition);
  void wait_for_text(const std::string& text, const std::string& selector = "body");
  /// Waits for a link, button or summary whose text starts so, and clicks it as a pointer would.
  void click(const std::string& text, const std::string& selector = "body");
  /// Presses each key in turn.
  void press(const std::vector<std::string>& keys);
  void emulate(int width, const std::string& colour_scheme);
  /// What scripts have thrown, and what the content security policy has blocked.
  std::vector<std::string> errors();

 private:
  Value command(const std::string& path, const JobData& body) const;
  void devtools(const std::string& method, const JobData& parameters) const;
  Value await(const std::string& expression);
  /// The standard error of the driver and the browser.
  std::string log_file() const { return profile_.path() / "errors.log"; }

  TempDir profile_;
  Child driver_;
  std::uint16_t port_;
  std::string session_ = "/session";
};

}  // namespace tickwork::test
