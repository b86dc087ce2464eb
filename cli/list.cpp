// tickwork list

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <tickwork/crontab.hpp>
#include <tickwork/limits.hpp>

#include "output.hpp"
#include "store.hpp"
#include "views.hpp"

namespace tickwork::cli {
namespace {

/// A key as one word that no shell minds.
std::string cursor_of(const Key& key) { return boost::algorithm::hex_lower(key.group + '\0' + key.name); }

Key key_of_cursor(const std::string& cursor) {
  std::string text;
  try {
    text = boost::algorithm::unhex(cursor);
  } catch (const boost::algorithm::hex_decode_error&) {
    // Refused below.
  }
  const std::size_t end = text.find('\0');
  if (end == std::string::npos) throw InvalidArgument{"it takes what the page before printed"};
  return {text.substr(end + 1), text.substr(0, end)};
}

template <class Item>
bool is_listed(const Item& item) {
  if constexpr (std::same_as<Item, JobInfo>) return !is_crontab_text(item.detail.key);
  return true;
}

void list_pages(const Call& call, std::string_view name, const Row& headings, const auto& get) {
  ListQuery query{
      .group = call.value("--group"),
      .name_contains = call.value("TEXT").value_or(""),
      .after = call.parsed("--after", key_of_cursor),
      .limit = static_cast<std::size_t>(call.number("--limit", call.has("--all") ? 1000 : 100, 1, limits::page_size))};
  Listing listing{call, name, headings};
  do {
    const auto page = get(query);
    for (const auto& item : page.items) {
      if (is_listed(item)) listing.add(call.json() ? data_of(item) : JobData{}, call.json() ? Row{} : row_of(item));
    }
    listing.flush();
    for (const std::string& message : page.unreadable) note(message);
    query.after = page.next;
  } while (query.after && call.has("--all"));

  // A full page may be the last one.
  query.limit = 1;
  const bool has_more = query.after && get(query).next;
  listing.finish(has_more ? std::optional{cursor_of(*query.after)} : std::nullopt);
}

void list_items(const Call& call) {
  const std::string_view what = call.at_most_one_of({"--jobs", "--running", "--owed", "--failed", "--rejected"});
  call.at_most_one_of({"--all", "--limit"});
  if (!what.empty() && what != "--jobs") {
    call.at_most_one_of({what, "TEXT"});
    call.at_most_one_of({what, "--group"});
  }
  const Scheduler scheduler = client_of(call, OpenMode::read_only);
  const auto list = [&](std::string_view name, const Row& headings, auto method) {
    list_pages(call, name, headings, [&](const ListQuery& query) { return (scheduler.*method)(query); });
  };
  if (what == "--jobs") return list("jobs", job_headings, &Scheduler::get_jobs);
  if (what == "--running") return list("firings", firing_headings, &Scheduler::get_currently_executing_jobs);
  if (what == "--owed") return list("firings", firing_headings, &Scheduler::get_firings);
  if (what == "--failed") return list("failures", run_headings, &Scheduler::get_failed_firings);
  if (what == "--rejected") return list("requests", request_headings, &Scheduler::get_rejected_requests);

  list("triggers", trigger_headings, &Scheduler::get_triggers);
  if (call.json() || call.has("TEXT") || call.has("--after")) return;
  const auto is_missed = [](const JobInfo& job) { return job.trigger_count == 0 && is_listed(job); };
  if (std::ranges::any_of(scheduler.get_jobs({.group = call.value("--group")}).items, is_missed)) {
    note("some jobs have no trigger: see list --jobs");
  }
}

}  // namespace

Subcommand list_subcommand() {
  return {"list",
          "List the triggers with their next times, or jobs, or firings",
          {{"[TEXT]", "", "Only names that contain this"},
           {"-g,--group", "GROUP", "Only this group"},
           {"--jobs", "", "List the jobs"},
           {"--running", "", "List the firings that are under way"},
           {"--owed", "", "List those and the ones that wait, such as retries"},
           {"--failed", "", "List the firings that retry can run again"},
           {"--rejected", "", "List the requests in the inbox that were set aside"},
           {"-n,--limit", "N", "How many to print (100)"},
           {"--after", "CURSOR", "Go on where the page before ended"},
           {"--all", "", "Print all of them"}},
          {"list", "list report --group billing --json", "list --failed"},
          list_items};
}

}  // namespace tickwork::cli
