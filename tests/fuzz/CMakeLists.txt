add_library(fuzz_targets STATIC cron.cpp crontab.cpp import.cpp records.cpp times.cpp)
tickwork_compile_options(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC tickwork::jobstore PRIVATE tickwork::crontab fixture_contents spdlog::spdlog)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_targets PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

tickwork_tests(fuzz_tests SOURCES seeds_test.cpp LIBRARIES fuzz_targets)

# Every build compiles it, but only that of scripts/fuzz has a libFuzzer to link it to.
add_library(fuzz_entry OBJECT libfuzzer.cpp)
tickwork_compile_options(fuzz_entry)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  tickwork_program(fuzzer LIBRARIES fuzz_entry -fsanitize=fuzzer)
endif()
