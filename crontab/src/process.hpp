#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <tickwork/time.hpp>
#include <vector>

namespace tickwork::detail {

using Environment = std::map<std::string, std::string, std::less<>>;

struct Launch {
  std::vector<std::string> arguments{};
  Environment environment{};
  std::string directory{};
  std::string input{};
  /// How much of the end of the output to keep.
  std::size_t output_bytes = 0;
  /// From SIGTERM to SIGKILL.
  Duration kill_after{};
  /// It is stopped after this long, as if by the stop token.
  std::optional<Duration> time_limit{};
};

struct Exit {
  /// Zero if it exited, and then `status` counts.
  int signal = 0;
  int status = 0;
  bool stopped = false;
  std::string output;
  /// Of all the output, kept or not.
  std::uint64_t output_size = 0;

  bool ok() const { return signal == 0 && status == 0 && !stopped; }
  /// "exited with status 3".
  std::string describe() const;
};

/// The first executable file `name` in the folders of `path`. Relative folders count from `directory`.
std::optional<std::filesystem::path> find_program(std::string_view name, std::string_view path,
                                                  const std::filesystem::path& directory = {});

/// Runs a program in a session of its own until it ends. Its process group is killed if this program dies first.
/// Throws Error if it cannot be started.
Exit run_process(const Launch& launch, const std::stop_token& stop);

}  // namespace tickwork::detail
