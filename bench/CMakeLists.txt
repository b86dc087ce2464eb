file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tickwork_program(tickwork_bench SOURCES ${sources} LIBRARIES tickwork::tickwork fmt::fmt spdlog::spdlog)
target_include_directories(tickwork_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)

# The private servers are those of the tests.
foreach(server postgres redis)
  if(TARGET tickwork_test_${server})
    string(TOUPPER ${server} name)
    target_link_libraries(tickwork_bench PRIVATE tickwork_test_${server})
    target_compile_definitions(tickwork_bench PRIVATE TICKWORK_BENCH_${name})
  endif()
endforeach()

# Small runs, which check that every job ran once and time nothing.
if(BUILD_TESTING)
  foreach(workload schedule schedule-batch cancel drain restart operations)
    add_test(NAME Bench.${workload} COMMAND tickwork_bench sqlite ${workload} 100 rounds=1)
  endforeach()
  add_test(NAME Bench.idle COMMAND tickwork_bench sqlite idle 100 seconds=1)
  if(TARGET tickwork_cli)
    add_test(NAME Bench.command COMMAND tickwork_bench sqlite command 100 program=$<TARGET_FILE:tickwork_cli>)
  endif()
  add_test(NAME Bench.timer COMMAND tickwork_bench timer drain 1000 rounds=1)
endif()
