#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

namespace tickwork {

inline std::string text_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

inline std::string put_text(const std::filesystem::path& file, const std::string& text) {
  std::ofstream{file, std::ios::binary} << text;
  return file;
}

inline std::string put_script(const std::filesystem::path& file, const std::string& body) {
  create_directories(file.parent_path());
  put_text(file, "#!/bin/sh\n" + body + "\n");
  permissions(file, std::filesystem::perms::owner_all);
  return file;
}

/// Waits for something that another process does, and that gives no signal. Throws if it never comes.
inline void await(const auto& has_happened) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!has_happened()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"what was awaited never happened"};
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

/// The first line of `file`, once it is there.
inline std::string awaited_line(const std::filesystem::path& file) {
  await([&] { return text_of(file).find('\n') != std::string::npos; });
  const std::string text = text_of(file);
  return text.substr(0, text.find('\n'));
}

inline bool process_has_ended(const std::string& pid) {
  const std::string status = text_of("/proc/" + pid + "/stat");
  return status.empty() || status.find(") Z ") != std::string::npos;
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess() << '"' << text << "\" has it";
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

}  // namespace tickwork
