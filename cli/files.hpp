#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <tickwork/crontab.hpp>

namespace tickwork::cli {

/// Throws Error: "`what` `path`: " and the text of errno.
[[noreturn]] void throw_file_error(std::string_view what, const std::filesystem::path& path);

/// A file to read, or standard input for "-".
class Input {
 public:
  /// Throws Error.
  explicit Input(const std::string& path);

  /// Unless it is a regular file, reads all of it into a nameless scratch file, so that stream() never waits for
  /// whoever writes it. Throws Error.
  void spool();

  std::istream& stream();
  /// For messages.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::ifstream file_;
  std::fstream spool_;
};

/// A new file that only the user can read. It is removed again unless it is kept.
class ScratchFile {
 public:
  /// Its name is `prefix` and six random characters.
  explicit ScratchFile(const std::filesystem::path& prefix);
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  const std::string& path() const { return path_; }
  void keep() { kept_ = true; }
  /// Puts it durably in the place of `target`.
  void move_to(const std::filesystem::path& target);

 private:
  std::string path_;
  bool kept_ = false;
};

/// A crontab file with a bad line.
class BadCrontab : public Error {
 public:
  using Error::Error;
};

/// Throws BadCrontab, or Error for a file that cannot be read.
Crontab read_crontab(const std::string& path);

/// The user's name, for whom commands run.
std::string user_name();

/// Throws InvalidArgument for any user but that one.
void check_user(const std::string& user);

}  // namespace tickwork::cli
