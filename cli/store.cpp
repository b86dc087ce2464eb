#include "store.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <tickwork/text.hpp>

namespace tickwork::cli {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::filesystem::path default_store_file() {
  std::filesystem::path state = variable("XDG_STATE_HOME");
  if (!state.is_absolute()) state = std::filesystem::path{variable("HOME")} / ".local/state";
  if (!state.is_absolute()) throw InvalidArgument{"there is no default store without HOME: give --store URL"};
  return state / "tickwork/tickwork.db";
}

/// What is made is the user's alone, because a store holds commands to run.
void make_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : folder) ::mkdir((made /= part).c_str(), S_IRWXU);
}

/// A record that cannot be read is still there, and can be removed.
bool is_there(const auto& look_up) {
  try {
    return look_up().has_value();
  } catch (const UnreadableRecord&) {
    return true;
  }
}

[[noreturn]] void throw_not_there(std::string_view what, const Call& call, const Scheduler& scheduler) {
  const auto group = call.value("--group");
  throw NotFound{fmt::format("there is no {} \"{}{}\" in {}", what, group ? printable(*group) + "." : "",
                             printable(call.required("NAME")), scheduler.store()->name())};
}

}  // namespace

std::string store_url(const Call& call, OpenMode mode) {
  if (auto url = call.value("--store")) return *url;
  if (std::string url = variable("TICKWORK_STORE"); !url.empty()) return url;
  const std::filesystem::path file = default_store_file();
  if (mode == OpenMode::create) make_private_folders(file.parent_path());
  if (mode != OpenMode::create && !exists(file)) {
    throw NotFound{fmt::format("there is no store yet at {}: name one with --store, or make it with add or crontab",
                               file.native())};
  }
  return "sqlite:" + file.native();
}

std::shared_ptr<JobStore> store_of(const Call& call, OpenMode mode) {
  const std::string url = store_url(call, mode);
  if (url == "ram:") throw InvalidArgument{"a ram: store starts empty and keeps nothing, so only run takes it"};
  return open_store(url, mode);
}

Scheduler client_of(const Call& call, OpenMode mode) { return Scheduler{store_of(call, mode)}; }

std::optional<Key> find_key(const Call& call, const std::function<bool(const Key&)>& exists) {
  const std::string text = call.required("NAME");
  const auto group = call.value("--group");
  if (const Key key = group ? Key{text, *group} : Key{text}; exists(key)) return key;
  for (std::size_t dot = 0; !group && (dot = text.find('.', dot + 1)) < text.size() - 1;) {
    if (const Key key{text.substr(dot + 1), text.substr(0, dot)}; exists(key)) return key;
  }
  return std::nullopt;
}

std::optional<Key> find_job(const Call& call, const Scheduler& scheduler) {
  return find_key(call, [&](const Key& key) { return is_there([&] { return scheduler.get_job(key); }); });
}

Key job_named(const Call& call, const Scheduler& scheduler) {
  if (auto job = find_job(call, scheduler)) return *job;
  throw_not_there("job", call, scheduler);
}

Subject subject_named(const Call& call, const Scheduler& scheduler) {
  if (auto job = call.has("--trigger") ? std::nullopt : find_job(call, scheduler)) return {*job, true};
  const auto is_trigger = [&](const Key& key) { return is_there([&] { return scheduler.get_trigger(key); }); };
  if (auto trigger = find_key(call, is_trigger)) return {*trigger, false};
  throw_not_there(call.has("--trigger") ? "trigger" : "job or trigger", call, scheduler);
}

}  // namespace tickwork::cli
