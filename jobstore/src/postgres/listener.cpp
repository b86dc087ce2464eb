#include "postgres/listener.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace tickwork::postgres {
namespace {

/// Anything that to_payload did not write is news.
Hint from_payload(std::string_view payload) {
  const char* end = payload.data() + payload.size();
  std::uint64_t origin = 0;
  Duration::rep due = 0;
  const char* space = std::from_chars(payload.data(), end, origin).ptr;
  if (space == end || std::from_chars(space + 1, end, due).ec != std::errc{}) return {};
  return {origin, std::clamp(TimePoint{Duration{due}}, earliest_time, latest_time)};
}

}  // namespace

std::string to_payload(const Hint& hint) { return fmt::format("{} {}", hint.origin, to_bigint(hint.due)); }

Listener::Listener(const Database& database, std::function<void(const Hint&)> on_hint)
    : database_{database}, on_hint_{std::move(on_hint)}, interrupter_{::eventfd(0, EFD_CLOEXEC)} {
  if (interrupter_ < 0) {
    throw StoreUnavailable{database.settings().name + ": cannot listen: " + std::generic_category().message(errno)};
  }
  try_to_listen();
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

Listener::~Listener() {
  thread_.request_stop();
  ::eventfd_write(interrupter_, 1);
  thread_.join();
  ::close(interrupter_);
}

bool Listener::try_to_listen() {
  try {
    if (!connection_) connection_.emplace(database_.settings());
    const Statement listen{"LISTEN " + quote_schema(database_.channel())};
    if (!connection_->try_run({listen}, database_.settings().stall_limit()).failure) return true;
  } catch (const StoreError&) {
    // The scheduler's own calls report an outage.
  }
  connection_.reset();
  return false;
}

void Listener::pass_on_hints(const std::stop_token& stop) {
  try {
    while (connection_ && !stop.stop_requested()) {
      for (const std::string& payload : connection_->take_notifications()) on_hint_(from_payload(payload));
      // Only a question tells a quiet server from one that has gone.
      if (!connection_->await_input(interrupter_, database_.settings().timeout)) try_to_listen();
    }
  } catch (const StoreError&) {
    connection_.reset();
  }
}

void Listener::run(const std::stop_token& stop) {
  constexpr Milliseconds shortest_pause{50};
  constexpr Milliseconds longest_pause{2000};
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock{mutex};
  for (Milliseconds pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
    pass_on_hints(stop);
    if (stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) return;
    if (try_to_listen()) {
      on_hint_({});
      pause = shortest_pause;
    }
  }
}

}  // namespace tickwork::postgres
