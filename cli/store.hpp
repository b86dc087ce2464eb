#pragma once

/// From what the user typed to a store, and to what is in it.

#include <functional>
#include <tickwork/open_store.hpp>
#include <tickwork/scheduler.hpp>

#include "subcommand.hpp"

namespace tickwork::cli {

/// The URL that --store or TICKWORK_STORE gives, or else that of the user's own store.
std::string store_url(const Call& call, OpenMode mode);

/// That store. Throws InvalidArgument for one that would end with this call.
std::shared_ptr<JobStore> store_of(const Call& call, OpenMode mode);

/// A scheduler on it that is never started.
Scheduler client_of(const Call& call, OpenMode mode);

inline constexpr Option group_option{"-g,--group", "GROUP", "The group of NAME, which may also be written GROUP.NAME"};
inline constexpr Option trigger_option{"--trigger", "", "NAME is a trigger, even if a job has that name"};

/// The first reading of NAME and --group that `exists`. With no --group, the default group is tried first, and then
/// each dot is taken as the end of a group.
std::optional<Key> find_key(const Call& call, const std::function<bool(const Key&)>& exists);

/// The job that NAME stands for, if there is one.
std::optional<Key> find_job(const Call& call, const Scheduler& scheduler);

/// The same, but throws NotFound.
Key job_named(const Call& call, const Scheduler& scheduler);

struct Subject {
  Key key;
  bool is_job;
};

/// The job that NAME stands for, or the trigger where there is no such job or --trigger is given. Throws NotFound.
Subject subject_named(const Call& call, const Scheduler& scheduler);

/// Calls `visit` with each item of the pages that `get` gives.
void for_each_item(const auto& get, const auto& visit) {
  for (ListQuery query{.limit = 1000};;) {
    const auto page = get(query);
    for (const auto& item : page.items) visit(item);
    if (!page.next) return;
    query.after = page.next;
  }
}

}  // namespace tickwork::cli
