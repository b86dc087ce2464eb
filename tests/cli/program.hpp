#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <tickwork/job_data.hpp>
#include <vector>

#include "crontab/shell_support.hpp"
#include "support/temp_dir.hpp"

namespace tickwork {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Ended {
  int status;
  std::string out;
  std::string err;
};

/// The real program, running. It is killed if it still does when this is destroyed.
class Program {
 public:
  /// With `on_terminal`, its standard output and error are a terminal, whose text wait() gives as `out`.
  Program(const std::filesystem::path& folder, const Variables& variables, const Words& words,
          bool on_terminal = false);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void signal(int number) const;
  Ended wait();
  /// Waits until it has printed `text`, to either stream.
  void await_text(const std::string& text) const;

 private:
  TempDir streams_;
  int terminal_ = -1;
  pid_t pid_ = 0;
};

/// A user with an empty home, in which the program runs, and a sendmail that only files what it is given.
class Cli : public testing::Test {
 protected:
  Cli();

  Ended run(const Words& words) { return Program{home, variables, words}.wait(); }
  /// Standard output. The test fails unless the program succeeds.
  std::string ok(const Words& words);
  JobData json(Words words);
  std::vector<JobData> items(const std::string& name, const Words& words);
  /// Whether it ends with `status`, prints nothing, and says `text` on standard error.
  testing::AssertionResult refused(int status, const Words& words, const std::string& text);

  /// Returns once it has started.
  std::unique_ptr<Program> start_daemon(Words options = {});
  /// The history, newest first, once it has `count` runs.
  std::vector<JobData> awaited_runs(std::size_t count);

  TempDir temp;
  const std::filesystem::path& home = temp.path();
  Variables variables;
};

inline std::string field(const JobData& data, const char* name) { return data.get<std::string>(name); }
inline std::string output_in(const JobData& run) { return field(run.get<JobData>("result"), "output"); }

}  // namespace tickwork
