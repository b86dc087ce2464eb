// libFuzzer's way into the target that TICKWORK_FUZZ names. Its seeds are put in the folder ./corpus.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "targets.hpp"

namespace {

const tickwork::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("TICKWORK_FUZZ");
  for (const auto* target : tickwork::fuzz::targets) {
    if (name && target->name == name) chosen = target;
  }
  if (!chosen) {
    std::cerr << "TICKWORK_FUZZ names no target\n";
    std::exit(2);
  }
  std::filesystem::create_directory("corpus");
  int number = 0;
  for (const std::string& seed : chosen->seeds()) std::ofstream{"corpus/seed-" + std::to_string(++number)} << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
