#include "simulation/history.hpp"

#include <deque>

#include "engine/own_thread.hpp"
#include "simulation/client.hpp"

namespace tickwork::simulation {
namespace {

/// What the engine needs and the simulation does not use. The notifier's thread has ended, so it drops what it is told.
struct Props {
  Props() { notifier.finish(); }

  World world{0, nullptr};
  Scheduler scheduler{std::make_shared<SimulatedStore>(world, false)};
  detail::Engine engine{scheduler, scheduler.store(), {}};
  detail::Notifier notifier{engine};
};

class History {
 public:
  History(std::uint64_t seed, Tally& tally, std::ostream* trace, Props& props)
      : props_{props}, world_{seed, trace}, model_{world_, *stage_.store, lease, tally} {
    stage_.options.misfire_threshold = 4s;
    stage_.options.poll_interval = 2s;
    stage_.options.heartbeat = 2s;
    stage_.options.lease = lease;
    stage_.store->on_commit = [this](const Commit& commit) { model_.committed(commit); };
  }

  std::string play() {
    const std::size_t first_job = random_.below(7);
    const auto jobs = random_.pick<std::size_t>({1, 1, 2, 2, 3, 7});
    for (const char* name : {"client 1", "client 2"}) clients_.emplace_back(stage_, name, first_job, jobs);
    world_.spawn(clients_.front().process(), [this] {
      clients_.front().set_up();
      world_.spawn(fate_, [this] { direct(); });
    });
    world_.run([this](Fiber& fiber) {
      // The mark that a running job leaves on the thread must not outlast its turn.
      const detail::OwnThread restore{props_.engine};
      fiber.resume();
    });
    return world_.failure();
  }

 private:
  static constexpr Duration lease = 6s;

  void direct() {
    // Each history has its own mix, since a fault that is always there hides others.
    const auto odds = [&](std::size_t usual) { return random_.pick<std::size_t>({0, 0, usual, usual / 4}); };
    stage_.store->faults = {.delay = random_.pick<std::size_t>({2, 4, 16}),
                            .error = odds(400),
                            .crash = odds(400),
                            .freeze = odds(400),
                            .longest_delay = random_.pick<Duration>({20ms, 400ms, 400ms, 2s}),
                            .stall = odds(12),
                            .lost_reply = odds(24)};
    world_.note([&] { return stage_.store->has_presence() ? "with presence" : "with leases"; });
    for (int nodes = random_.between(1, 3); nodes > 0; --nodes) places_.push_back(&start_host());
    const auto pause = random_.pick<Duration>({100ms, 1s, 3s});
    for (Client& client : clients_) world_.spawn(client.process(), [this, &client, pause] { call(client, pause); });

    const bool has_mishaps = !random_.one_in(4);
    const bool has_bad_clock = random_.one_in(4);
    stage_.run_time = random_.pick<std::optional<Duration>>({{}, {}, {}, 2ms, 2ms, 4 * lease});
    stage_.jobs_crash = random_.one_in(12);
    const Duration shortest = stage_.jobs_crash || stage_.run_time > lease ? 4 * lease : 0s;
    while ((callers_ > 0 || world_.elapsed() < shortest) && !fate_.dead) {
      world_.sleep(random_.up_to(3s));
      Host*& host = places_[random_.below(places_.size())];
      if (!host->is_up()) host = &start_host();
      if (has_mishaps) befall(*host);
      if (has_bad_clock && random_.one_in(3)) upset_clock();
    }
    calm_down();
  }

  Host& start_host() {
    const bool knows_all_types = stage_.calm || !random_.one_in(3);
    world_.note([&] { return "node " + std::to_string(hosts_.size() + 1) + " starts"; });
    return hosts_.emplace_back(stage_, props_.scheduler, props_.notifier, hosts_.size() + 1, knows_all_types);
  }

  void call(Client& client, Duration longest_pause) {
    for (int calls = random_.between(4, 14); calls > 0 && !client.process().dead; --calls) {
      client.make_call();
      world_.sleep(random_.up_to(random_.one_in(3) ? 1ms : longest_pause));
    }
    --callers_;
  }

  void befall(Host& host) {
    Process& process = host.process();
    const Duration duration = random_.up_to(2 * lease);
    const Duration until = world_.elapsed() + duration;
    const auto note = [&](const char* what) {
      world_.note([&] { return process.name + what + " (" + format_duration(duration) + ")"; });
    };
    switch (random_.below(12)) {
      case 0:
      case 1:
        note(" is killed");
        process.dead = true;
        return;
      case 2:
        note(" freezes");
        process.frozen_until = std::max(process.frozen_until, until);
        return;
      case 3:
        note(" is suspended");
        if (process.frozen_until > world_.elapsed()) return;
        process.frozen_until = until;
        process.suspended += duration;
        return;
      case 4:
        note(" is cut off");
        process.cut_off_until = until;
        return;
      case 5:
        note(" and all others lose the store");
        stage_.store->down_until = until;
        return;
      case 6:
        note(" shuts down");
        return host.shut_down(random_.one_in(3) ? std::nullopt : std::optional{duration / 10});
      case 7:
        note(" stands by");
        return host.set_active(false);
      default:
        return host.set_active(true);
    }
  }

  void upset_clock() {
    if (mistake_ != 0s) return world_.step_clock(-std::exchange(mistake_, 0s));
    switch (random_.below(8)) {
      case 0:
        mistake_ = 4h;
        return world_.step_clock(mistake_);
      case 1:
        mistake_ = -std::chrono::years{40};
        return world_.step_clock(mistake_);
      case 2:
        return world_.step_clock(-4h);
      case 3:
        world_.note([] { return "everything is suspended"; });
        return world_.suspend_everything(random_.pick<Duration>({30s, 4h}));
      default:
        return world_.step_clock(random_.up_to(20s) - 10s);
    }
  }

  /// Ends the faults, and waits until all that was due by then has been done.
  void calm_down() {
    if (fate_.dead) return;
    world_.note([] { return "the faults stop"; });
    stage_.calm = true;
    stage_.store->faults = {};
    stage_.store->down_until = {};
    if (mistake_ < 0s) upset_clock();
    while (stage_.store->has_commits_in_flight() && !fate_.dead) world_.sleep(1s);
    for (Host& host : hosts_) host.set_active(true);
    start_host();
    try {
      clients_.front().scheduler().resume_all();
    } catch (const Error& error) {
      world_.fail(error.what());
    }

    const TimePoint since = world_.wall() + 1s;
    const Duration give_up_at = world_.elapsed() + 4min;
    std::string unfinished;
    do {
      world_.sleep(2s);
      unfinished = model_.find_unfinished(since);
    } while (!unfinished.empty() && world_.elapsed() < give_up_at && !fate_.dead);
    if (!unfinished.empty()) world_.fail("stuck: " + unfinished);
    world_.stop();
  }

  Props& props_;
  World world_;
  Random& random_ = world_.random;
  Stage stage_{world_, std::make_shared<SimulatedStore>(world_, random_.one_in(3)), model_, {}};
  Model model_;
  Process fate_{world_, "fate"};
  std::deque<Client> clients_;
  std::deque<Host> hosts_;
  /// The latest life of each node.
  std::vector<Host*> places_;
  int callers_ = 2;
  /// A step of the clock that is yet to be undone.
  Duration mistake_{};
};

}  // namespace

std::string play_history(std::uint64_t seed, Tally& tally, std::ostream* trace) {
  static Props props;
  return History{seed, tally, trace, props}.play();
}

}  // namespace tickwork::simulation
