// A commit is a list of steps, and there are two ways to send it. One call of commit_script() checks each record and
// then takes the steps. But what passes through Lua costs twice as much, so a large commit first tries MULTI, which
// needs no check for each record, and which the server refuses if anyone has written since the transaction began.

#include "commit.hpp"

#include <fmt/core.h>

#include <tickwork/text.hpp>

#include "scripts.hpp"
#include "steps.hpp"
#include "transaction.hpp"
#include "watch.hpp"

namespace tickwork::redis {
namespace {

class Sender {
 public:
  Sender(Session& session, const Address& address, const Commit& commit)
      : session_{session}, address_{address}, commit_{commit}, steps_{index_steps(commit.batch, commit.reader)} {
    constexpr Duration time_for_each_item{200};
    extra_time_ =
        time_for_each_item * static_cast<Duration::rep>(commit.batch.changes.size() + commit.batch.runs.size());
  }

  /// False if nothing was changed, for whatever reason: the script will find it. `claimed` goes back to the session,
  /// brought up to date, if its watch carries on without a gap.
  bool try_as_multi(ClaimedRecords claimed) {
    const std::optional<std::string> ranges = begin_multi();
    if (!ranges) return false;
    try {
      queue_commands(*ranges);
    } catch (...) {
      session_.spoil();
      throw;
    }
    const Reply results = execute([&] { claimed.note(commit_.batch, commit_.version, commit_.jobs); });
    if (results.is_nil() || results.text().starts_with("EXECABORT")) return false;
    if (results.is_error()) throw_unknown(results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].is_error()) throw_unknown(results[i]);
    }
    if (shows_no_change(results[queued_ - 1].text(), changes_at_new_watch_)) session_.claimed = std::move(claimed);
    return true;
  }

  bool send_as_script() {
    Words arguments = arguments_for("both");
    if (const auto& time = commit_.guessed_time) {
      const auto micros = [](TimePoint point) { return point.time_since_epoch().count(); };
      arguments.add("time").add("").add(2).add(micros(time->earliest()));
      arguments.add(micros(time->latest(std::chrono::steady_clock::now())));
    }
    for (const Step& step : checking_steps(commit_.batch.changes, commit_.guessed_records)) step.append_to(arguments);
    value_steps(commit_.batch, session_.codec, commit_.version, [&](const Step& step) { step.append_to(arguments); });
    for (const Step& step : steps_) step.append_to(arguments);
    const Deadline asked = std::chrono::steady_clock::now();
    Reply reply = run_script(arguments);
    if (reply.is_error() && reply.text().starts_with("PARTIAL")) throw_unknown(reply);
    const auto time = parse_number<Duration::rep>(session_.checked(std::move(reply)).text());
    if (time) session_.clock.note(TimePoint{Duration{*time}}, asked);
    return time.has_value();
  }

 private:
  /// A command that fails inside MULTI does not stop the others, so the script first rules that out. For each step
  /// that may be a range, it also gives a digit that says whether it is.
  std::optional<std::string> begin_multi() {
    Words outline = arguments_for("check");
    for (const Step& step : outline_of_values(commit_.batch)) step.append_to(outline);
    for (const Step& step : steps_) {
      if (step.may_be_range) {
        step.append_to(outline, false);
      } else {
        outline.add(step.action).add(step.key).add(0);
      }
    }
    session_.post(watch_question());
    session_.post_script(commit_script(), outline);
    session_.post({"MULTI"});
    const bool is_in_vain = state_of_watch(session_.take()) == Watch::broken;
    const Reply checked = session_.take(extra_time_);
    if (session_.take().is_error()) return std::nullopt;
    if (!checked.is_error() && !is_in_vain) return std::string{checked.text()};
    const Reply discarded = session_.try_call({"DISCARD"});
    if (discarded.is_error()) {
      session_.spoil();
      throw StoreError{address_.name + ": " + printable(discarded.text())};
    }
    return std::nullopt;
  }

  /// The server reads each while the next is encoded.
  void queue_commands(std::string_view ranges) {
    const auto queue = [&](const Step& step) {
      session_.post({step.action, address_.key(step.key)}, step.arguments);
      ++queued_;
    };
    Words rest = arguments_for("apply");
    for (std::size_t asked = 0; const Step& step : steps_) {
      if (!step.is_command()) step.append_to(rest, !step.may_be_range || ranges.at(asked++) == '0');
      if (step.action == "ZADD") queue(step);
    }
    value_steps(commit_.batch, session_.codec, commit_.version, queue);
    // A hash that lost its records first would shrink only to grow again.
    for (const Step& step : steps_) {
      if (step.is_command() && step.action != "ZADD") queue(step);
    }
    session_.post_script(commit_script(), rest);
    ++queued_;
    session_.flush();
  }

  Words arguments_for(std::string_view part) const {
    const Batch& batch = commit_.batch;
    const bool grows = commit_.version != 0 || !batch.runs.empty() || batch.id_floor != 0;
    Words arguments{part, commit_.token, address_.hint_channel(), batch.hint ? hint_text(*batch.hint) : ""};
    arguments.add(format_version).add(grows ? 1 : 0).add(batch.id_floor).add(batch.runs.size());
    arguments.add(batch.history_limit > INT32_MAX ? "" : std::to_string(batch.history_limit));
    return arguments;
  }

  Reply execute(const auto& meanwhile) {
    try {
      session_.post({"EXEC"});
      session_.post(watch_command(address_));
      session_.post(changes_question());
      session_.flush();
      meanwhile();
      for (std::size_t i = 0; i < queued_; ++i) session_.take(extra_time_);
      Reply results = session_.take(extra_time_);
      const bool watches = !session_.take().is_error();
      const Reply changes = session_.take();
      if (watches) changes_at_new_watch_ = changes.text();
      return results;
    } catch (const std::exception& error) {
      throw unknown(error.what());
    }
  }

  Reply run_script(const Words& arguments) {
    try {
      return session_.try_run(commit_script(), arguments, extra_time_);
    } catch (const NoAnswer& error) {
      throw unknown(error.what());
    }
  }

  static OutcomeUnknown unknown(std::string_view why) {
    return OutcomeUnknown{fmt::format("{}; the change may or may not have been stored", why)};
  }

  [[noreturn]] void throw_unknown(ReplyView error) {
    session_.spoil();
    throw unknown(address_.name + ": " + printable(error.text()));
  }

  Session& session_;
  const Address& address_;
  const Commit& commit_;
  const std::vector<Step> steps_;
  Duration extra_time_;
  std::size_t queued_ = 0;
  std::string changes_at_new_watch_;
};

}  // namespace

bool commit_batch(Session& session, const Address& address, const Commit& commit) {
  // MULTI costs a round trip more.
  constexpr std::size_t fewest_for_multi = 200;
  const bool tries_multi = std::exchange(session.is_watching, false) && commit.guessed_records.empty() &&
                           !commit.guessed_time && commit.batch.changes.size() >= fewest_for_multi;
  ClaimedRecords claimed = std::exchange(session.claimed, {});
  Sender sender{session, address, commit};
  return (tries_multi && sender.try_as_multi(std::move(claimed))) || sender.send_as_script();
}

}  // namespace tickwork::redis
