#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <thread>

#include "bench.hpp"

#ifdef TICKWORK_BENCH_POSTGRES
#include "support/postgres_server.hpp"
#endif
#ifdef TICKWORK_BENCH_REDIS
#include "support/redis_server.hpp"
#endif

namespace tickwork::bench {

std::size_t Request::number(const std::string& name, std::size_t fallback) const {
  return std::stoul(text(name, std::to_string(fallback)));
}

std::string Request::text(const std::string& name, const std::string& fallback) const {
  const auto given = options.find(name);
  return given == options.end() ? fallback : given->second;
}

FreshStore::FreshStore(const std::string& subject) {
  bytes = [this] {
    std::size_t sum = 0;
    for (const auto& file : std::filesystem::directory_iterator{folder.path()}) sum += file.file_size();
    return sum;
  };
  if (subject == "ram") url = "ram:";
  if (subject == "sqlite") url = "sqlite:" + (folder.path() / "jobs.db").string();
#ifdef TICKWORK_BENCH_POSTGRES
  if (subject == "postgres") {
    static PostgresServer server{true};
    url = server.url();
    bytes = [] { return std::stoul(server.sql("SELECT pg_database_size(current_database())")); };
  }
#endif
#ifdef TICKWORK_BENCH_REDIS
  if (subject == "redis") {
    static RedisServer server{{.durable = true}};
    url = server.url();
    bytes = [] {
      constexpr std::string_view label = "used_memory:";
      const std::string info = server.command({"INFO", "memory"});
      return std::stoul(info.substr(info.find(label) + label.size()));
    };
  }
#endif
  require(!url.empty(), "the subject \"" + subject + "\" is unknown, or was not built in");
}

std::uint64_t mix(std::uint64_t seed) {
  std::uint64_t bits = seed + 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

std::string make_key(std::size_t index) { return fmt::format("job-{:016x}", mix(index)); }

std::vector<std::string> make_keys(std::size_t count) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (std::size_t i = 0; i < count; ++i) keys.push_back(make_key(i));
  return keys;
}

Duration far_future(std::size_t index) {
  constexpr std::uint64_t thirty_days = std::chrono::milliseconds{30 * 24h}.count();
  return 24h + std::chrono::milliseconds{mix(~index) % thirty_days};
}

TimePoint wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

double seconds_of(const Request& request, const std::function<void()>& work) {
  if (request.text("clock", "wall") != "cpu") return seconds_of(work);
  const auto used = [] {
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    return cpu_seconds() + static_cast<double>(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
           static_cast<double>(children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
  };
  const double before = used();
  work();
  return used() - before;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::size_t resident_bytes() {
  std::size_t size = 0;
  std::size_t resident = 0;
  std::ifstream{"/proc/self/statm"} >> size >> resident;
  return resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

JobData rate(std::size_t count, double seconds, const char* unit) {
  return {{"value", static_cast<double>(count) / seconds}, {"unit", unit}};
}

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error{what};
}

std::string output_of(const std::vector<std::string>& command) {
  const TempDir folder;
  const std::string file = folder.path() / "output";
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, file.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  require(error == 0 && waitpid(child, &status, 0) == child && status == 0, command[0] + " failed");
  std::string line;
  std::getline(std::ifstream{file}, line);
  return line;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

TimePoint Countdown::wait() {
  auto done = done_.get_future();
  require(done.wait_for(20min) == std::future_status::ready, "jobs were lost");
  return done.get();
}

LatenessProbe::LatenessProbe(const Request& request, TimePoint start)
    : from_{start + std::chrono::seconds{request.number("warmup_s", 2)}},
      to_{from_ + std::chrono::seconds{request.number("seconds", 10)}},
      samples_(request.n * request.number("seconds", 10)) {}

void LatenessProbe::note(TimePoint scheduled, Duration lateness) {
  if (scheduled < from_ || scheduled >= to_) return;
  const std::size_t index = count_++;
  if (index < samples_.size()) samples_[index] = lateness;
}

void LatenessProbe::measure() {
  std::this_thread::sleep_until(from_);
  const double before = cpu_seconds();
  std::this_thread::sleep_until(to_);
  cpu_ = cpu_seconds() - before;
  std::this_thread::sleep_for(500ms);
}

JobData LatenessProbe::figures() {
  require(count_ == samples_.size(), fmt::format("{} runs, and not {}", count_.load(), samples_.size()));
  std::ranges::sort(samples_);
  require(samples_.front() >= Duration::zero(), "a job ran early");
  return {{"value", samples_[samples_.size() * 99 / 100].count()},
          {"unit", "us"},
          {"p50_us", samples_[samples_.size() / 2].count()},
          {"max_us", samples_.back().count()},
          {"cpu_s", cpu_}};
}

}  // namespace tickwork::bench
