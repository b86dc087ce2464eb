#include "browser.hpp"

#include <unistd.h>

#include <fstream>
#include <sstream>

namespace tickwork::test {

Browser::Browser(const std::string& zone)
    : driver_{{"sh", "-c", R"(exec chromedriver --port=0 --enable-chrome-logs 2>"$0")", log_file()}},
      port_{static_cast<std::uint16_t>(std::stoi(driver_.text_after("started successfully on port ")))} {
  std::vector<std::string> flags{"--headless",
                                 "--disable-gpu",
                                 "--disable-quic",
                                 "--no-first-run",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-sync",
                                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                 "--window-size=1280,900",
                                 "--user-data-dir=" + profile_.path().string()};
  if (::geteuid() == 0) flags.emplace_back("--no-sandbox");  // It does not start as root otherwise.
  const JobData wanted{{"goog:chromeOptions", JobData{{"args", flags}}},
                       {"goog:loggingPrefs", JobData{{"browser", "SEVERE"}}},
                       {"timeouts", JobData{{"script", 120'000}}}};
  try {
    const Value session = command("", {{"capabilities", JobData{{"alwaysMatch", wanted}}}});
    session_ += '/' + session.as<JobData>().get<std::string>("sessionId");
  } catch (const std::runtime_error& error) {
    // The driver says only that the browser has gone, and not, say, that this user can have no sandbox.
    std::ostringstream log;
    log << std::ifstream{log_file()}.rdbuf();
    throw std::runtime_error{"Chromium did not start. It said:\n" + log.str() + "\nThe driver said: " + error.what()};
  }
  devtools("Emulation.setTimezoneOverride", {{"timezoneId", zone}});
}

Browser::~Browser() { fetch(port_, "DELETE", session_); }

Value Browser::command(const std::string& path, const JobData& body) const {
  const Reply reply = fetch(port_, "POST", session_ + path, "Content-Type: application/json\r\n", to_json(body));
  if (reply.status != 200) throw std::runtime_error{path + ' ' + to_json(body) + ": " + reply.body.substr(0, 4000)};
  return reply.json().get<Value>("value");
}

void Browser::devtools(const std::string& method, const JobData& parameters) const {
  command("/goog/cdp/execute", {{"cmd", method}, {"params", parameters}});
}

void Browser::open(const std::string& url) { command("/url", {{"url", url}}); }

Value Browser::evaluate(const std::string& expression) {
  return command("/execute/sync", {{"script", "return " + expression}, {"args", Value::Array{}}});
}

Value Browser::await(const std::string& expression) {
  return evaluate(R"(new Promise((resolve, reject) => {
    const check = () => { const value = ()" +
                  expression + R"(); if (value) resolve(value); else requestAnimationFrame(check); };
    setTimeout(() => reject(new Error('the page says: ' + document.body.innerText)), 90000);
    check();
  }))");
}

void Browser::wait_for(const std::string& condition) { await("Boolean(" + condition + ')'); }

void Browser::wait_for_text(const std::string& text, const std::string& selector) {
  wait_for("[...document.querySelectorAll(" + to_json(selector) + ")].some(e => e.innerText.includes(" + to_json(text) +
           "))");
}

void Browser::click(const std::string& text, const std::string& selector) {
  const Value found = await("[...document.querySelectorAll(" + to_json(selector + " :is(a, button, summary)") +
                            ")].find(e => e.textContent.startsWith(" + to_json(text) + "))");
  command("/element/" + found.as<JobData>().begin()->second.as<std::string>() + "/click", {});
}

void Browser::press(const std::vector<std::string>& keys) {
  Value::Array strokes;
  for (const std::string& key : keys) {
    for (const char* type : {"keyDown", "keyUp"}) strokes.emplace_back(JobData{{"type", type}, {"value", key}});
  }
  command("/actions", {{"actions", Value::Array{JobData{{"type", "key"}, {"id", "keys"}, {"actions", strokes}}}}});
}

void Browser::emulate(int width, const std::string& colour_scheme) {
  devtools("Emulation.setDeviceMetricsOverride",
           {{"width", width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", false}});
  devtools("Emulation.setEmulatedMedia",
           {{"features", Value::Array{JobData{{"name", "prefers-color-scheme"}, {"value", colour_scheme}}}}});
}

std::vector<std::string> Browser::errors() {
  std::vector<std::string> messages;
  for (const JobData& entry : command("/se/log", {{"type", "browser"}}).as<std::vector<JobData>>()) {
    // The browser logs each answer of 400 and above too.
    if (entry.get<std::string>("source") != "network") messages.push_back(entry.get<std::string>("message"));
  }
  return messages;
}

}  // namespace tickwork::test
