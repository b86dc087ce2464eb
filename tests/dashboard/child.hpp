#pragma once

#include <sys/types.h>

#include <cstdio>
#include <string>
#include <vector>

namespace tickwork::test {

/// A program in a process group of its own, which is killed with this object.
class Child {
 public:
  /// Looks for the program on PATH, and throws if it is not there.
  explicit Child(std::vector<std::string> arguments);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Reads its output up to a line that holds `marker`, and gives the rest of that line. Throws at the end of it.
  std::string text_after(const std::string& marker);
  /// Gives what waitpid says.
  int wait();
  /// The same after a SIGTERM.
  int stop();

 private:
  pid_t pid_ = 0;
  std::FILE* output_ = nullptr;
};

}  // namespace tickwork::test
