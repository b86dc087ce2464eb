// The page in Chromium. A launch is slow, so each test walks through many things.

#include "browser.hpp"
#include "served.hpp"

namespace tickwork::test {
namespace {

using namespace std::chrono_literals;

class DashboardPage : public Served {
 protected:
  void visit(const std::string& view) { browser.open(dashboard->url() + "#/" + view); }
  std::string text_of(const std::string& expression) { return browser.evaluate(expression).as<std::string>(); }
  void TearDown() override { EXPECT_EQ(browser.errors(), std::vector<std::string>{}); }

  Browser browser{"America/New_York"};
};

TEST_F(DashboardPage, ShowsEveryViewKeepsTextAsTextAndSaysWhatIsWrong) {
  ::unsetenv("TICKWORK_TOKEN");
  serve();
  browser.open(dashboard->link());
  browser.wait_for_text("This store is empty");
  EXPECT_EQ(text_of("location.href"), dashboard->url() + "#/");

  // With no reload.
  run_shop(rig, 6h + 10min);
  browser.wait_for_text("The schedule is healthy");
  browser.wait_for_text("rebuild-search-index", ".stack");
  browser.wait_for_text(rig.worker.node_id());
  browser.wait_for("document.querySelector('.tile strong').innerText == " +
                   std::to_string(rig.worker.history({.limit = 1000}).size()));

  browser.click("Timeline", "#bar");
  browser.wait_for_text("The history reaches back 6h");
  browser.evaluate("document.querySelector('[aria-label^=\"Runs of rebuild\"]').focus()");
  browser.press({Browser::left});
  browser.wait_for_text("1 still running", "#tip");

  visit("job?name=sales-tokyo&group=reports");
  browser.wait_for_text("It is not due until", ".why");
  browser.wait_for("/2 Mar, 07:00:00\\s+Mon,? 1 Mar, 17:00:00/.test(document.body.innerText)");
  visit("job?name=fetch-rates&outcome=failed");
  browser.click("exit status 1: curl");
  browser.wait_for_text("fetch-rates: giving up", "pre");
  EXPECT_EQ(text_of("document.body.textContent").find(secret), std::string::npos);
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main button').length"), Value{0}) << "it is read-only";

  run_awkward_jobs(rig);
  browser.emulate(360, "dark");
  const auto check_view = [&](const std::string& name) {
    EXPECT_EQ(browser.evaluate("window.harmed ?? document.querySelector('main :is(img, script, u, [onload])')"),
              Value{})
        << name;
    EXPECT_EQ(browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth"),
              Value{true})
        << name;
  };
  for (const auto& [view, title] :
       {std::pair{"", "Overview"}, {"timeline", "Timeline"}, {"failed", "Failed runs"}, {"jobs", "Jobs"}}) {
    visit(view);
    browser.wait_for_text(title, "h1");
    browser.wait_for_text(awkward_keys()[0].name);
    check_view(view);
  }
  for (const Key& key : awkward_keys()) {
    browser.click("Jobs", "#bar");
    browser.click(key.name, "td.main");
    browser.wait_for("document.querySelector('h1')?.textContent === " + to_json(key.name));
    browser.click("<svg onload=");
    browser.wait_for_text("</pre><script>window.harmed=true</script>", "pre");
    check_view(key.name);
  }
  EXPECT_EQ(text_of("getComputedStyle(document.body).backgroundColor"), "rgb(15, 17, 23)");

  rig.watched->is_down = true;
  browser.wait_for_text("The store is unreachable", "#outage");
  rig.watched->is_down = false;
  browser.wait_for("!document.querySelector('#outage').innerText");
  dashboard.reset();
  browser.wait_for_text("The dashboard does not answer", "#outage");
}

TEST_F(DashboardPage, SignsInSearchesPagesAndActs) {
  run_shop(rig, 6h + 10min);
  for (int i = 100; i < 170; ++i) rig.worker.add_job({{"spare-" + std::to_string(i), "spares"}, "ok"});
  serve({.token = "a+b", .writable = true});

  // A shared link leads to its view, by way of signing in.
  visit("jobs?group=spares");
  browser.wait_for("document.activeElement.name === 'token'");
  browser.press({"a", Browser::enter});
  browser.wait_for_text("That token is not right");
  browser.press({"+", "b", Browser::enter});
  browser.wait_for_text("spare-149");
  browser.click("Next", ".pager");
  browser.wait_for_text("spare-169");
  browser.click("Previous", ".pager");
  browser.wait_for_text("spare-100");

  browser.click("Jobs", "#bar");
  browser.wait_for_text("fetch-rates");
  browser.press({"/", "i", "n", "d", "e", "x"});
  browser.wait_for("document.querySelectorAll('tbody').length === 1");
  EXPECT_EQ(text_of("location.hash"), "#/jobs?search=index");
  EXPECT_EQ(text_of("document.activeElement.value"), "index");
  browser.click("rebuild-search-index");

  browser.click("Interrupt", ".heading");
  browser.wait_for_text("Asked it to stop", "#toast");
  rig.clock->advance(1min);
  browser.wait_for_text("Cancelled", "tbody .badge");
  browser.click("Pause", ".heading");
  browser.wait_for_text("It is paused", ".why");
  browser.press({Browser::enter});  // The button has kept the focus, and now says Resume.
  browser.wait_for_text("It is not due", ".why");
  browser.click("Run now", ".heading");
  browser.wait_for_text("is due now", "#toast");
  EXPECT_EQ(rig.worker.get_job("rebuild-search-index")->trigger_count, 2U);

  browser.click("Delete", ".heading");
  browser.wait_for("document.querySelector('dialog').open");
  browser.press({Browser::enter});  // Cancel has the focus.
  browser.wait_for("!document.querySelector('dialog').open");
  EXPECT_TRUE(rig.worker.get_job("rebuild-search-index"));
  browser.click("Delete", ".heading");
  browser.wait_for("document.querySelector('dialog').open");
  browser.press({Browser::tab, Browser::enter});
  browser.wait_for_text("Jobs", "h1");
  EXPECT_FALSE(rig.worker.get_job("rebuild-search-index"));

  browser.click("Failed", "#bar");
  browser.click("Retry", "td.actions");
  browser.wait_for_text("charge-order-4711 will run again", "#toast");
  EXPECT_TRUE(rig.worker.get_job("charge-order-4711"));
}

}  // namespace
}  // namespace tickwork::test
