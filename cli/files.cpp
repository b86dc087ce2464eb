#include "files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <system_error>

namespace tickwork::cli {
namespace {

void sync_to_disk(const std::filesystem::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = file >= 0 && ::fsync(file) == 0;
  if (file >= 0) ::close(file);
  if (!synced) throw_file_error("cannot write", path);
}

}  // namespace

void throw_file_error(std::string_view what, const std::filesystem::path& path) {
  throw Error{fmt::format("{} {}: {}", what, path.native(), std::generic_category().message(errno))};
}

Input::Input(const std::string& path) : name_{path == "-" ? "standard input" : path} {
  if (path == "-") return;
  file_.open(path, std::ios::binary);
  // A folder opens, and fails only when it is read.
  if (!file_ || (file_.peek(), file_.bad())) throw_file_error("cannot read", path);
  file_.clear();
}

void Input::spool() {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(file_.is_open() ? name_ : "/dev/stdin", ignored)) return;
  const std::filesystem::path folder = std::filesystem::temp_directory_path();
  std::fstream copy{ScratchFile{folder / "tickwork."}.path(), std::ios::in | std::ios::out | std::ios::binary};
  std::istream& source = stream();
  for (std::array<char, 65'536> part{}; copy && source;) {
    source.read(part.data(), std::ssize(part));
    if (source.bad()) throw_file_error("cannot read", name_);
    copy.write(part.data(), source.gcount());
  }
  if (!copy.flush().good() || !copy.seekg(0)) throw_file_error("cannot keep the input in", folder);
  spool_ = std::move(copy);
}

std::istream& Input::stream() {
  if (spool_.is_open()) return spool_;
  return file_.is_open() ? file_ : std::cin;
}

ScratchFile::ScratchFile(const std::filesystem::path& prefix) : path_{prefix.native() + "XXXXXX"} {
  const int file = ::mkstemp(path_.data());
  if (file < 0) throw_file_error("cannot make a file in", absolute(prefix).parent_path());
  ::close(file);
}

ScratchFile::~ScratchFile() {
  if (!kept_) ::unlink(path_.c_str());
}

void ScratchFile::move_to(const std::filesystem::path& target) {
  sync_to_disk(path_);
  if (::rename(path_.c_str(), target.c_str()) != 0) throw_file_error("cannot write", target);
  keep();
  sync_to_disk(absolute(target).parent_path());
}

Crontab read_crontab(const std::string& path) {
  Input input{path};
  std::string text(Crontab::max_bytes + 1, '\0');
  input.stream().read(text.data(), std::ssize(text));
  if (input.stream().bad()) throw_file_error("cannot read", input.name());
  text.resize(static_cast<std::size_t>(input.stream().gcount()));
  try {
    return Crontab{std::move(text), input.name()};
  } catch (const InvalidArgument& error) {
    throw BadCrontab{error.what()};
  }
}

std::string user_name() {
  const passwd* user = ::getpwuid(::geteuid());
  return user ? user->pw_name : std::to_string(::geteuid());
}

void check_user(const std::string& user) {
  if (user == user_name()) return;
  throw InvalidArgument{fmt::format(
      "-u cannot change the user: jobs run as the invoking user, {0}. For {1}'s, run: sudo -u {1} tickwork ...",
      user_name(), user)};
}

}  // namespace tickwork::cli
